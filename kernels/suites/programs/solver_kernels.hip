#include <hip/hip_runtime.h>

// Each direction has a tile of its own. They are never live together, so they can share their bytes.
template <int DIRECTION> __device__ __attribute__((noinline)) int add_neighbour(int value) {
  __shared__ int tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  value += tile[(threadIdx.x + DIRECTION) % 64];
  __syncthreads();
  return value;
}

__global__ void binomial(int* row) { row[threadIdx.x] = add_neighbour<63>(add_neighbour<1>(row[threadIdx.x])); }

void smooth(int* row, int rounds) {
  while (rounds--) binomial<<<1, 64>>>(row);
}
