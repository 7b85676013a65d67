// Four stages with a tile each, which chase indices through global memory. Only other workgroups can
// hide that latency, and LDS decides how many of them fit.
constexpr unsigned THREADS = 64, ROW = 44;

template <unsigned STAGE>
static __device__ __noinline__ unsigned stage(const unsigned* next, unsigned at) {
  __shared__ unsigned tile[THREADS * ROW];
#pragma unroll 1
  for (unsigned hop = 0; hop < HOPS; hop++) at = next[at];
  tile[threadIdx.x * ROW + STAGE] = at;
  __syncthreads();
  at = tile[(threadIdx.x ^ 1) * ROW + STAGE];
  __syncthreads();
  return at;
}

extern "C" __global__ void stages(const unsigned* next, unsigned* out) {
  const unsigned i = blockIdx.x * THREADS + threadIdx.x;
  out[i] = stage<3>(next, stage<2>(next, stage<1>(next, stage<0>(next, i))));
}
