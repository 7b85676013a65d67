// A reduction that halves by calling itself. Every level has to see the same array.
constexpr unsigned THREADS = 64;

static __device__ __noinline__ int fold(unsigned width, int value) {
  __shared__ int partial[THREADS];
  const unsigned t = threadIdx.x;
  if (width == THREADS) partial[t] = value;
  else if (t < width) partial[t] += partial[t + width];
  __syncthreads();
  if (width == 1) return 0;
  // Reading after the call keeps it from becoming a loop.
  const int deeper = fold(width / 2, value);
  return deeper + partial[0];
}

extern "C" __global__ void recursion(const int* in, int* out) {
  out[threadIdx.x] = fold(blockDim.x, in[threadIdx.x]);
}
