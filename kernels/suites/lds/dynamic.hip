// Dynamic LDS, seen through two extern arrays, behind static LDS whose size differs by kernel.
constexpr unsigned THREADS = 64;

static __device__ __noinline__ void fill(unsigned words) {
  extern __shared__ unsigned filled[];
  for (unsigned i = threadIdx.x; i < words; i += THREADS) filled[i] = i;
}

static __device__ __noinline__ unsigned from_the_end(unsigned words) {
  extern __shared__ __align__(16) unsigned read[];
  return read[words - 1 - threadIdx.x];
}

extern "C" __global__ void dynamic_only(unsigned* out, unsigned words) {
  fill(words);
  __syncthreads();
  out[threadIdx.x] = from_the_end(words);
}

extern "C" __global__ void dynamic_behind_static(unsigned* out, unsigned words) {
  __shared__ unsigned char tags[THREADS + 3];
  tags[threadIdx.x + 3] = threadIdx.x;
  fill(words);
  __syncthreads();
  out[threadIdx.x] = from_the_end(words) + 100000 * tags[THREADS + 2 - threadIdx.x];
}
