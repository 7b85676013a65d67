// Each kernel runs as one workgroup of 256 threads, for `passes` times 256 rounds.
using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 THREADS = 256, ROUNDS = 256;

// Keeps the compiler from merging or moving the rounds, and costs nothing to run.
template <class T> __device__ __forceinline__ void keep(T& value) {
#ifdef __AMDGCN__
  asm volatile("" : "+v"(value) : : "memory");
#else
  if constexpr (__is_same(T, float)) asm volatile("" : "+f"(value) : : "memory");
  else if constexpr (__is_same(T, double)) asm volatile("" : "+d"(value) : : "memory");
  else if constexpr (sizeof(T) == 8) asm volatile("" : "+l"(value) : : "memory");
  else asm volatile("" : "+r"(value) : : "memory");
#endif
}

#define KEEP(value) keep(value)
#define ATOMIC_ADD atomicAdd
#define LOCAL(index) local[index]
#ifdef __AMDGCN__
#define FAST_EXP2 __builtin_amdgcn_exp2f
#define SHUFFLE(value, lane) __builtin_amdgcn_ds_bpermute((lane) * 4, value)
#else
#define FAST_EXP2 __nvvm_ex2_approx_f
#define SHUFFLE(value, lane) __nvvm_shfl_sync_idx_i32(~0u, value, lane, 31)
#endif

#define OPERATION(name, T, ...)                                                   \
  extern "C" __global__ void name(u32* global, u32* out, u32 passes) {            \
    __shared__ u32 lds[THREADS];                                                  \
    const u32 t = threadIdx.x;                                                    \
    u32 local[32] = {};                                                           \
    lds[t] = t;                                                                   \
    __syncthreads();                                                              \
    T x = t + 1, y = t + 3;                                                       \
    keep(y);                                                                      \
    for (u32 pass = 0; pass < passes; pass++) {                                   \
      _Pragma("unroll 32") for (u32 round = 0; round < ROUNDS; round++) {         \
        const u32 r = round;                                                      \
        __VA_ARGS__;                                                              \
        keep(x);                                                                  \
      }                                                                           \
    }                                                                             \
    __syncthreads();                                                              \
    out[t] = (x == 5) + lds[t] + local[passes % 32];                              \
  }
#include "operations.inc"

// The distance from each point to its nearest neighbour, through tiles in LDS.
extern "C" __global__ void nearest_neighbour(const float* points, float* out, u32 passes) {
  __shared__ float xs[THREADS], ys[THREADS], zs[THREADS];
  const u32 t = threadIdx.x;
  const float x = t, y = 2 * t, z = 3 * t;
  float least = 1e30f;
  for (u32 pass = 0; pass < passes; pass++) {
    xs[t] = points[t], ys[t] = points[THREADS + t], zs[t] = points[2 * THREADS + t];
    __syncthreads();
    for (u32 other = 0; other < THREADS; other++) {
      const float dx = x - xs[other], dy = y - ys[other], dz = z - zs[other];
      least = fminf(least, dx * dx + dy * dy + dz * dz);
    }
    __syncthreads();
  }
  out[t] = least;
}
