// For NVPTX, LLVM 22's infer-address-spaces leaves broken IR where a constant address is masked.
extern "C" __global__ void mask_of_constant(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = ((int*)__builtin_align_down((char*)tile + 3, 4))[63 - threadIdx.x];
}
