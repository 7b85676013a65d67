// The device functions of linked_kernels.hip.
__device__ int mirror(int value) {
  __shared__ int tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[63 - threadIdx.x];
}

__device__ int rotate(int value) {
  __shared__ int ring[128];
  ring[threadIdx.x] = ring[threadIdx.x + 64] = value;
  __syncthreads();
  return ring[threadIdx.x + 5];
}
