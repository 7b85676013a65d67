// What a HIP or CUDA kernel expects from its SDK, for sources that include none.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))

// Inlined at every level and absent from line tables, so findings point at the caller.
#define __WAVECHECK_INLINE __device__ inline __attribute__((always_inline, nodebug))

typedef __SIZE_TYPE__ size_t;

#ifdef __AMDGCN__
#define __launch_bounds__(threads, ...)                                                            \
  __attribute__((amdgpu_flat_work_group_size(1, threads) __VA_OPT__(, amdgpu_waves_per_eu(__VA_ARGS__))))
#define __WAVECHECK_THREAD(axis) __builtin_amdgcn_workitem_id_##axis()
#define __WAVECHECK_BLOCK(axis) __builtin_amdgcn_workgroup_id_##axis()
#define __WAVECHECK_BLOCK_SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define __WAVECHECK_GRID_SIZE(axis) (__builtin_amdgcn_grid_size_##axis() / __WAVECHECK_BLOCK_SIZE(axis))
#else
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __WAVECHECK_THREAD(axis) __nvvm_read_ptx_sreg_tid_##axis()
#define __WAVECHECK_BLOCK(axis) __nvvm_read_ptx_sreg_ctaid_##axis()
#define __WAVECHECK_BLOCK_SIZE(axis) __nvvm_read_ptx_sreg_ntid_##axis()
#define __WAVECHECK_GRID_SIZE(axis) __nvvm_read_ptx_sreg_nctaid_##axis()
#endif

#define __WAVECHECK_AXIS(read, axis)                                                               \
  static __WAVECHECK_INLINE unsigned __get_##axis() { return read(axis); }                         \
  __declspec(property(get = __get_##axis)) unsigned axis;
#define __WAVECHECK_INDEX(name, read)                                                              \
  struct __wavecheck_##name {                                                                      \
    __WAVECHECK_AXIS(read, x) __WAVECHECK_AXIS(read, y) __WAVECHECK_AXIS(read, z)                  \
  };                                                                                               \
  static constexpr __wavecheck_##name name{};

__WAVECHECK_INDEX(threadIdx, __WAVECHECK_THREAD)
__WAVECHECK_INDEX(blockIdx, __WAVECHECK_BLOCK)
__WAVECHECK_INDEX(blockDim, __WAVECHECK_BLOCK_SIZE)
__WAVECHECK_INDEX(gridDim, __WAVECHECK_GRID_SIZE)

// Barriers and fences. For NVPTX, clang has __syncthreads built in.
#ifdef __AMDGCN__
__WAVECHECK_INLINE void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__WAVECHECK_INLINE void __syncwarp(unsigned long long = ~0ull) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
__WAVECHECK_INLINE void __threadfence_block() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__WAVECHECK_INLINE void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__WAVECHECK_INLINE void __threadfence_system() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }
#else
__WAVECHECK_INLINE void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
__WAVECHECK_INLINE void __threadfence_block() { __nvvm_membar_cta(); }
__WAVECHECK_INLINE void __threadfence() { __nvvm_membar_gl(); }
__WAVECHECK_INLINE void __threadfence_system() { __nvvm_membar_sys(); }
#endif
__WAVECHECK_INLINE void __trap() { __builtin_trap(); }

// The vtable of an abstract class names these, and no device library is linked.
extern "C" __device__ inline void __cxa_pure_virtual() { __builtin_trap(); }
extern "C" __device__ inline void __cxa_deleted_virtual() { __builtin_trap(); }

// Atomics: relaxed, and visible to the whole device.
template <class T> struct __wavecheck_same { typedef T type; };
#define __WAVECHECK_ATOMIC(name, builtin)                                                          \
  template <class T> __WAVECHECK_INLINE T name(T* address, typename __wavecheck_same<T>::type value) { \
    return builtin(address, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);                       \
  }
__WAVECHECK_ATOMIC(atomicAdd, __scoped_atomic_fetch_add)
__WAVECHECK_ATOMIC(atomicSub, __scoped_atomic_fetch_sub)
__WAVECHECK_ATOMIC(atomicMin, __scoped_atomic_fetch_min)
__WAVECHECK_ATOMIC(atomicMax, __scoped_atomic_fetch_max)
__WAVECHECK_ATOMIC(atomicAnd, __scoped_atomic_fetch_and)
__WAVECHECK_ATOMIC(atomicOr, __scoped_atomic_fetch_or)
__WAVECHECK_ATOMIC(atomicXor, __scoped_atomic_fetch_xor)
__WAVECHECK_ATOMIC(atomicExch, __scoped_atomic_exchange_n)

template <class T>
__WAVECHECK_INLINE T atomicCAS(T* address, typename __wavecheck_same<T>::type expected,
                               typename __wavecheck_same<T>::type value) {
  __scoped_atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  return expected;
}

// Of floats, these are fmin and fmax, which drop a NaN.
#define __WAVECHECK_ORDER(name, second_wins)                                                       \
  template <class A, class B> __WAVECHECK_INLINE auto name(A a, B b) -> decltype(a + b) {          \
    typedef decltype(a + b) T;                                                                     \
    if constexpr (__is_same(T, float)) return __builtin_f##name##f(a, b);                          \
    else if constexpr (__is_same(T, double)) return __builtin_f##name(a, b);                       \
    else return second_wins ? b : a;                                                               \
  }
__WAVECHECK_ORDER(min, b < a)
__WAVECHECK_ORDER(max, a < b)

// Bits.
__WAVECHECK_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
__WAVECHECK_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__WAVECHECK_INLINE int __clz(int x) { return __builtin_clzg((unsigned)x, 32); }
__WAVECHECK_INLINE int __clzll(long long x) { return __builtin_clzg((unsigned long long)x, 64); }
__WAVECHECK_INLINE int __ffs(int x) { return __builtin_ffs(x); }
__WAVECHECK_INLINE int __ffsll(long long x) { return __builtin_ffsll(x); }
__WAVECHECK_INLINE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__WAVECHECK_INLINE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__WAVECHECK_INLINE int __mulhi(int a, int b) { return (long long)a * b >> 32; }
__WAVECHECK_INLINE unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
#define __WAVECHECK_BIT_CAST(name, From, To)                                                       \
  __WAVECHECK_INLINE To name(From x) { return __builtin_bit_cast(To, x); }
__WAVECHECK_BIT_CAST(__float_as_int, float, int)
__WAVECHECK_BIT_CAST(__float_as_uint, float, unsigned)
__WAVECHECK_BIT_CAST(__int_as_float, int, float)
__WAVECHECK_BIT_CAST(__uint_as_float, unsigned, float)
__WAVECHECK_BIT_CAST(__double_as_longlong, double, long long)
__WAVECHECK_BIT_CAST(__longlong_as_double, long long, double)

// Votes and shuffles. A mask has one bit for each lane of a wave.
constexpr int warpSize = __WAVECHECK_WAVE_SIZE;
enum __wavecheck_shuffle { __wavecheck_up, __wavecheck_down, __wavecheck_xor, __wavecheck_index };

#ifdef __AMDGCN__
typedef unsigned long long __wavecheck_mask;
__WAVECHECK_INLINE unsigned __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
__WAVECHECK_INLINE __wavecheck_mask __ballot_sync(__wavecheck_mask mask, int vote) {
  return mask & __builtin_amdgcn_ballot_w64(vote);
}
__WAVECHECK_INLINE __wavecheck_mask __activemask() { return __ballot_sync(~0ull, 1); }
template <__wavecheck_shuffle mode>
__WAVECHECK_INLINE int __wavecheck_shuffle_word(__wavecheck_mask, int word, int by, int width) {
  const int lane = __lane_id(), first = lane & -width;
  const int source = mode == __wavecheck_up     ? lane - by
                     : mode == __wavecheck_down ? lane + by
                     : mode == __wavecheck_xor  ? lane ^ by
                                                : first + (by & (width - 1));
  const bool in_range = mode == __wavecheck_up ? source >= first : source < first + width;
  return __builtin_amdgcn_ds_bpermute(4 * (in_range ? source : lane), word);
}
#else
typedef unsigned __wavecheck_mask;
__WAVECHECK_INLINE unsigned __lane_id() { return __nvvm_read_ptx_sreg_laneid(); }
__WAVECHECK_INLINE __wavecheck_mask __ballot_sync(__wavecheck_mask mask, int vote) { return __nvvm_vote_ballot_sync(mask, vote); }
__WAVECHECK_INLINE __wavecheck_mask __activemask() { return __nvvm_activemask(); }
template <__wavecheck_shuffle mode>
__WAVECHECK_INLINE int __wavecheck_shuffle_word(__wavecheck_mask mask, int word, int by, int width) {
  const int segment = (warpSize - width) << 8;
  if constexpr (mode == __wavecheck_up) return __nvvm_shfl_sync_up_i32(mask, word, by, segment);
  if constexpr (mode == __wavecheck_down) return __nvvm_shfl_sync_down_i32(mask, word, by, segment | 31);
  if constexpr (mode == __wavecheck_xor) return __nvvm_shfl_sync_bfly_i32(mask, word, by, segment | 31);
  return __nvvm_shfl_sync_idx_i32(mask, word, by, segment | 31);
}
#endif

__WAVECHECK_INLINE int __any_sync(__wavecheck_mask mask, int vote) { return __ballot_sync(mask, vote) != 0; }
__WAVECHECK_INLINE int __all_sync(__wavecheck_mask mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
__WAVECHECK_INLINE __wavecheck_mask __ballot(int vote) { return __ballot_sync(__activemask(), vote); }
__WAVECHECK_INLINE int __any(int vote) { return __any_sync(__activemask(), vote); }
__WAVECHECK_INLINE int __all(int vote) { return __all_sync(__activemask(), vote); }

template <__wavecheck_shuffle mode, class T>
__WAVECHECK_INLINE T __wavecheck_shuffle_value(__wavecheck_mask mask, T value, int by, int width) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  if constexpr (sizeof(T) == 1) {
    return (T)__wavecheck_shuffle_word<mode>(mask, value, by, width);
  } else if constexpr (sizeof(T) == 2) {
    return __builtin_bit_cast(T, (short)__wavecheck_shuffle_word<mode>(mask, __builtin_bit_cast(short, value), by, width));
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(T, __wavecheck_shuffle_word<mode>(mask, __builtin_bit_cast(int, value), by, width));
  } else {
    const auto bits = __builtin_bit_cast(unsigned long long, value);
    const unsigned long long low = (unsigned)__wavecheck_shuffle_word<mode>(mask, bits, by, width);
    const unsigned long long high = (unsigned)__wavecheck_shuffle_word<mode>(mask, bits >> 32, by, width);
    return __builtin_bit_cast(T, high << 32 | low);
  }
}
#define __WAVECHECK_SHUFFLE(name, mode)                                                            \
  template <class T> __WAVECHECK_INLINE T name##_sync(__wavecheck_mask mask, T value, int by, int width = warpSize) { \
    return __wavecheck_shuffle_value<mode>(mask, value, by, width);                                \
  }                                                                                                \
  template <class T> __WAVECHECK_INLINE T name(T value, int by, int width = warpSize) {            \
    return name##_sync(__activemask(), value, by, width);                                          \
  }
__WAVECHECK_SHUFFLE(__shfl, __wavecheck_index)
__WAVECHECK_SHUFFLE(__shfl_up, __wavecheck_up)
__WAVECHECK_SHUFFLE(__shfl_down, __wavecheck_down)
__WAVECHECK_SHUFFLE(__shfl_xor, __wavecheck_xor)

// Barriers that vote. AMD has no instruction for them, and they take the 256 bytes of LDS that
// its device library does.
#ifdef __AMDGCN__
__WAVECHECK_INLINE int __syncthreads_count(int vote) {
  __shared__ long long of_wave[32];
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const int ours = __popcll(__ballot(vote));
  if (thread % warpSize == 0) of_wave[thread / warpSize] = ours;
  __syncthreads();
  int all = 0;
  for (unsigned wave = 0; wave * warpSize < blockDim.x * blockDim.y * blockDim.z; wave++) all += of_wave[wave];
  __syncthreads();
  return all;
}
#else
__WAVECHECK_INLINE int __syncthreads_count(int vote) { return __nvvm_bar0_popc(vote); }
#endif
__WAVECHECK_INLINE int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
__WAVECHECK_INLINE int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
