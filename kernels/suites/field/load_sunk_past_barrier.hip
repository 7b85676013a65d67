// LLVM 22's machine-sink moves the load into the branch that uses it, and so below the second barrier.
#define KERNEL extern "C" __global__ void

static __device__ __attribute__((always_inline)) void exchange(int* out, int is_wanted, int* early, int* late) {
  early[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int value = early[127 - threadIdx.x];
  __syncthreads();
  if (is_wanted) {
    late[threadIdx.x] = 1000 + value;
    __syncthreads();
    out[threadIdx.x] = late[127 - threadIdx.x];
  }
}

KERNEL one_array(int* out, int is_wanted) {
  __shared__ int both[128];
  exchange(out, is_wanted, both, both);
}

// Here the move does no harm, until the two share their bytes.
KERNEL two_arrays(int* out, int is_wanted) {
  __shared__ int early[128], late[128];
  exchange(out, is_wanted, early, late);
}
