// An inclusive scan in three launches: each block, then the blocks' totals, then the carries.
static __device__ __noinline__ int block_scan(int value) {
  __shared__ int sums[2][BLOCK];
  const unsigned t = threadIdx.x;
  unsigned side = 0;
  sums[side][t] = value;
  __syncthreads();
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    sums[1 - side][t] = sums[side][t] + (t >= step ? sums[side][t - step] : 0);
    side = 1 - side;
    __syncthreads();
  }
  return sums[side][t];
}

extern "C" __global__ void scan(int* data, int* totals) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = block_scan(data[i]);
  if (totals && threadIdx.x == blockDim.x - 1) totals[blockIdx.x] = data[i];
}

extern "C" __global__ void carry(int* data, const int* totals) {
  if (blockIdx.x > 0) data[blockIdx.x * blockDim.x + threadIdx.x] += totals[blockIdx.x - 1];
}
