// What the headers of HIP 5 expect from a compiler and from device libraries of their own age.
#pragma once
#pragma clang system_header
#include <hip/hip_version.h>

#ifndef __AMDGCN_WAVEFRONT_SIZE
#define __AMDGCN_WAVEFRONT_SIZE __WAVECHECK_WAVE_SIZE
#endif

#if HIP_VERSION_MAJOR < 6
// hip_fp16.h leaves these to clang.
extern "C" __attribute__((device, const)) _Float16 __llvm_amdgcn_rcp_f16(_Float16) asm("llvm.amdgcn.rcp.f16");
static __attribute__((device, always_inline, nodebug)) inline __2f16 __llvm_amdgcn_rcp_2f16(__2f16 x) {
  return {__llvm_amdgcn_rcp_f16(x.x), __llvm_amdgcn_rcp_f16(x.y)};
}

#define __WAVECHECK_FENCE(scope)                                                                   \
  (order == __ATOMIC_ACQUIRE   ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope)                   \
   : order == __ATOMIC_RELEASE ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope)                   \
                               : __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope))

// The headers declare this with enums of their own, so only the symbol can be shared.
extern "C" __attribute__((device)) void __wavecheck_fence(unsigned, int, int) asm("__atomic_work_item_fence");
extern "C" __attribute__((device, weak, always_inline, nodebug)) void __wavecheck_fence(unsigned, int order, int scope) {
  if (scope == __OPENCL_MEMORY_SCOPE_SUB_GROUP) __WAVECHECK_FENCE("wavefront");
  if (scope == __OPENCL_MEMORY_SCOPE_WORK_GROUP) __WAVECHECK_FENCE("workgroup");
  if (scope == __OPENCL_MEMORY_SCOPE_DEVICE) __WAVECHECK_FENCE("agent");
  if (scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES) __WAVECHECK_FENCE("");
}
#endif
