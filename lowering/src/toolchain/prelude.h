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
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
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

template <class A, class B> __WAVECHECK_INLINE auto min(A a, B b) -> decltype(a + b) { return b < a ? b : a; }
template <class A, class B> __WAVECHECK_INLINE auto max(A a, B b) -> decltype(a + b) { return a < b ? b : a; }
