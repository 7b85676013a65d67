// Two ways lead from each kernel to the function that owns the array: by name, or through pointers
// that the compiler cannot see through. Both ways must end at the same bytes.
constexpr unsigned THREADS = 64;

static __device__ __noinline__ int& cell(unsigned t) {
  __shared__ int cells[THREADS];
  return cells[t];
}

static __device__ __noinline__ int put(int value) { return cell(threadIdx.x) = value; }

static __device__ __noinline__ int get(int scale) { return scale * cell(THREADS - 1 - threadIdx.x); }

__device__ int (*steps[2])(int) = {put, get};

extern "C" __global__ void direct(int* out) {
  put(threadIdx.x + 1);
  __syncthreads();
  out[threadIdx.x] = get(2);
}

extern "C" __global__ void indirect(int* out) {
  steps[0](threadIdx.x + 1);
  __syncthreads();
  out[threadIdx.x] = steps[1](3);
}
