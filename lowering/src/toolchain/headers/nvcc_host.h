// What nvcc offers to host code, and clang only to device code.
#pragma once
#pragma clang system_header

#define __WAVECHECK_HOST_ORDER(least, most, A, B)                                                  \
  __host__ inline decltype((A)0 + (B)0) least(A a, B b) { return b < a || a != a ? b : a; }        \
  __host__ inline decltype((A)0 + (B)0) most(A a, B b) { return a < b || a != a ? b : a; }
#define __WAVECHECK_HOST_ORDERS(A, B)                                                              \
  __WAVECHECK_HOST_ORDER(min, max, A, A) __WAVECHECK_HOST_ORDER(min, max, A, B)                    \
  __WAVECHECK_HOST_ORDER(min, max, B, A) __WAVECHECK_HOST_ORDER(min, max, B, B)
__WAVECHECK_HOST_ORDERS(int, unsigned)
__WAVECHECK_HOST_ORDERS(long, unsigned long)
__WAVECHECK_HOST_ORDERS(long long, unsigned long long)
__WAVECHECK_HOST_ORDERS(float, double)
__WAVECHECK_HOST_ORDER(umin, umax, unsigned, unsigned)
__WAVECHECK_HOST_ORDER(llmin, llmax, long long, long long)
__WAVECHECK_HOST_ORDER(ullmin, ullmax, unsigned long long, unsigned long long)
__host__ inline void sincos(float x, float* sine, float* cosine) { *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x); }
