// Each workgroup calls one of three functions through a table, and so needs only one tile.
constexpr unsigned THREADS = 64;

template <unsigned ROW>
static __device__ __noinline__ unsigned variant(const unsigned* next, unsigned at) {
  __shared__ unsigned tile[THREADS * ROW];
#pragma unroll 1
  for (unsigned hop = 0; hop < HOPS; hop++) at = next[at];
  tile[threadIdx.x * ROW] = at;
  __syncthreads();
  return tile[(threadIdx.x ^ 1) * ROW];
}

using Variant = unsigned (*)(const unsigned*, unsigned);
static __device__ const Variant variants[] = {variant<53>, variant<57>, variant<61>};

extern "C" __global__ void choice(const unsigned* next, unsigned* out) {
  const unsigned i = blockIdx.x * THREADS + threadIdx.x;
  out[i] = variants[blockIdx.x % 3](next, i);
}
