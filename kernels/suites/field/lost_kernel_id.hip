// A function finds dynamic LDS through the kernel's number, which its callers pass on in s15. LLVM
// tells an indirectly called function to do so, but not the functions that it calls in turn.
static __device__ __attribute__((noinline)) void leaf() {
  extern __shared__ int rest[];
  rest[threadIdx.x] = -1;
}

static __device__ __attribute__((noinline)) void middle() {
  // Stands for any code that needs that many registers.
  asm volatile("s_mov_b32 s15, 1" ::: "s15");
  leaf();
}

static __device__ void outer() { middle(); }
__device__ void (*entry)() = outer;

extern "C" __global__ void lost_kernel_id(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  entry();
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

extern "C" __global__ void without_static_lds() { entry(); }
