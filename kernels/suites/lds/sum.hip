// A tree reduction whose scratch array belongs to the device function.
template <class T, int BLOCK>
static __device__ __noinline__ T block_sum(T value) {
  __shared__ T partial[BLOCK];
  const unsigned t = threadIdx.x;
  partial[t] = value;
  __syncthreads();
  for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  return partial[0];
}

template <class T, int BLOCK>
__global__ void sum(const T* in, T* out, unsigned n) {
  const unsigned i = blockIdx.x * BLOCK + threadIdx.x;
  const T total = block_sum<T, BLOCK>(i < n ? in[i] : T(0));
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

template __global__ void sum<int, 64>(const int*, int*, unsigned);
template __global__ void sum<int, 256>(const int*, int*, unsigned);
template __global__ void sum<int, 1024>(const int*, int*, unsigned);
template __global__ void sum<float, 64>(const float*, float*, unsigned);
template __global__ void sum<float, 256>(const float*, float*, unsigned);
template __global__ void sum<float, 1024>(const float*, float*, unsigned);
