// A weak function cannot be copied for each kernel, so it has to look its arrays up.
constexpr unsigned THREADS = 64;

extern __shared__ int dynamic[];

__device__ __noinline__ __attribute__((weak)) int mirror_twice(int value) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = value;
  dynamic[threadIdx.x] = 100 * value;
  __syncthreads();
  return tile[THREADS - 1 - threadIdx.x] + dynamic[THREADS - 1 - threadIdx.x];
}

extern "C" __global__ void alone(int* out) { out[threadIdx.x] = mirror_twice(threadIdx.x); }

extern "C" __global__ void with_own(int* out) {
  __shared__ long own[THREADS];
  own[threadIdx.x] = threadIdx.x;
  const int mirrored = mirror_twice(1);
  out[threadIdx.x] = mirrored + own[THREADS - 1 - threadIdx.x];
}
