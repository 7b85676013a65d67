// Each block counts in LDS with atomics, then adds its counts to the global ones.
constexpr unsigned BINS = 32;

__shared__ unsigned bins[BINS];

static __device__ __noinline__ void count(unsigned char value) { atomicAdd(&bins[value % BINS], 1); }

static __device__ __noinline__ void flush(unsigned* counts) {
  if (threadIdx.x < BINS) atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

extern "C" __global__ void histogram(const unsigned char* in, unsigned* counts, unsigned n) {
  if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) count(in[i]);
  __syncthreads();
  flush(counts);
}
