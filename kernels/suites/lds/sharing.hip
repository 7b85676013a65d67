// Kernels that share one function but have different LDS of their own, so its array is not at the
// same place in each. One kernel reaches no LDS, and one has no arguments.
constexpr unsigned THREADS = 64;

static __device__ __noinline__ int rotate(int value) {
  __shared__ int ring[THREADS];
  ring[threadIdx.x] = value;
  __syncthreads();
  return ring[(threadIdx.x + 1) % THREADS];
}

static __device__ __noinline__ int twice(int value) { return 2 * value; }

extern "C" __global__ void narrow(int* out) { out[threadIdx.x] = rotate(threadIdx.x); }

extern "C" __global__ void wide(int* out) {
  __shared__ long long own[THREADS];
  own[threadIdx.x] = 1000 * threadIdx.x;
  const int rotated = rotate(threadIdx.x);
  out[threadIdx.x] = rotated + own[THREADS - 1 - threadIdx.x];
}

extern "C" __global__ void without_lds(int* out) { out[threadIdx.x] = twice(threadIdx.x); }

__device__ int total = 7;

extern "C" __global__ void without_arguments() { atomicAdd(&total, rotate(threadIdx.x)); }
