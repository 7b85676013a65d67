// What nvcc gives every source beside the SDK's headers, and clang does not.
#pragma once
#pragma clang system_header

#include <assert.h>
#include <math.h>
#include <new>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#define __CUDACC_VER_MAJOR__ (CUDA_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDA_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0

// Clang would ignore these two as the SDK spells them.
#undef __managed__
#define __managed__ __device__
#if __has_attribute(cluster_dims)
#undef __cluster_dims__
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#endif

// The loads and stores with cache hints. Clang has some of them, which differ by version, and an
// overload with `enable_if` wins over any that it has.
#define __ldg __wavecheck_ldg
#define __funnelshift_l __wavecheck_funnelshift_l
#define __funnelshift_lc __wavecheck_funnelshift_lc
#define __funnelshift_r __wavecheck_funnelshift_r
#define __funnelshift_rc __wavecheck_funnelshift_rc
#pragma push_macro("__inline__")
#define __inline__ inline __attribute__((enable_if(true, ""), always_inline, nodebug))
#undef __SM_32_INTRINSICS_HPP__
#include <sm_32_intrinsics.hpp>
#pragma pop_macro("__inline__")
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

// nvcc has these built in.
#define __WAVECHECK_BUILT_IN __device__ inline __attribute__((always_inline, nodebug))
#if CUDA_VERSION >= 12080
extern "C" {
__WAVECHECK_BUILT_IN unsigned short __nv_bswap16_impl(unsigned short x) { return __builtin_bswap16(x); }
__WAVECHECK_BUILT_IN unsigned __nv_bswap32_impl(unsigned x) { return __builtin_bswap32(x); }
__WAVECHECK_BUILT_IN unsigned long long __nv_bswap64_impl(unsigned long long x) { return __builtin_bswap64(x); }
}
#endif
template <class = void> __WAVECHECK_BUILT_IN float __tanhf(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}
#define __WAVECHECK_PAIRWISE(rounding)                                                             \
  template <class = void> __WAVECHECK_BUILT_IN float2 __fadd2_##rounding(float2 a, float2 b) {     \
    return {__fadd_##rounding(a.x, b.x), __fadd_##rounding(a.y, b.y)};                             \
  }                                                                                                \
  template <class = void> __WAVECHECK_BUILT_IN float2 __fmul2_##rounding(float2 a, float2 b) {     \
    return {__fmul_##rounding(a.x, b.x), __fmul_##rounding(a.y, b.y)};                             \
  }                                                                                                \
  template <class = void> __WAVECHECK_BUILT_IN float2 __ffma2_##rounding(float2 a, float2 b, float2 c) { \
    return {__fmaf_##rounding(a.x, b.x, c.x), __fmaf_##rounding(a.y, b.y, c.y)};                   \
  }
__WAVECHECK_PAIRWISE(rn)
__WAVECHECK_PAIRWISE(rz)
__WAVECHECK_PAIRWISE(rd)
__WAVECHECK_PAIRWISE(ru)
