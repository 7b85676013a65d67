// One array and no calls: there is nothing to gain here, and no lowering may lose anything.
constexpr unsigned THREADS = 256;

extern "C" __global__ void reduce(const unsigned* in, unsigned* out) {
  __shared__ unsigned partial[THREADS];
  partial[threadIdx.x] = in[blockIdx.x * THREADS + threadIdx.x];
  __syncthreads();
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}
