// With linked_library.hip: the LDS is in another file than the kernels, and only the link shows
// which of them reaches it.
__device__ int mirror(int value);
__device__ int rotate(int value);

__global__ void mirrors(int* data) { data[threadIdx.x] = mirror(data[threadIdx.x]); }
__global__ void does_both(int* data) { data[threadIdx.x] = rotate(mirror(data[threadIdx.x])); }
__global__ void does_neither(int* data) { data[threadIdx.x]++; }
