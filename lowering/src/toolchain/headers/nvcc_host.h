// What nvcc gives host code without being asked, and clang does not.
#pragma once
#pragma clang system_header

#define __WAVECHECK_HOST_ORDER(T) __host__ T min(T, T); __host__ T max(T, T);
__WAVECHECK_HOST_ORDER(int)
__WAVECHECK_HOST_ORDER(unsigned)
__WAVECHECK_HOST_ORDER(long)
__WAVECHECK_HOST_ORDER(unsigned long)
__WAVECHECK_HOST_ORDER(float)
__WAVECHECK_HOST_ORDER(double)
