// A helper that reads LDS on the hot path and global memory once, so its loads start out generic.
constexpr unsigned THREADS = 256, WORDS = 1024;

static __device__ __noinline__ unsigned walk(const unsigned* table, unsigned at) {
#pragma unroll 8
  for (unsigned hop = 0; hop < HOPS; hop++) at = table[at];
  return at;
}

extern "C" __global__ void gather(const unsigned* next, unsigned* out) {
  __shared__ unsigned tile[WORDS];
  for (unsigned k = threadIdx.x; k < WORDS; k += THREADS) tile[k] = next[k];
  __syncthreads();
  const unsigned i = blockIdx.x * THREADS + threadIdx.x;
  out[i] = i == 0 ? walk(next, 0) : walk(tile, i % WORDS);
}
