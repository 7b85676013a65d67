// LLVM 22 drops the wait between the loop's store and the barrier at the top of the next round.
extern "C" __global__ __launch_bounds__(256) void rotate(const int* in, int* out, int rounds) {
  __shared__ int halves[2][256];
  const int t = threadIdx.x;
  halves[0][t] = in[t];
  __syncthreads();
  int round = 0;
#pragma nounroll
  do {
    __syncthreads();
    halves[~round & 1][t] = halves[round & 1][(t + 64) % 256] + 1;
  } while (++round < rounds);
  __syncthreads();
  out[t] = halves[round & 1][t];
}
