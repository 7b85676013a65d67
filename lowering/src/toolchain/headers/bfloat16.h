// bfloat16, for the prelude, and as <hip/hip_bf16.h> for a HIP so old that it has none.
#ifndef __WAVECHECK_BFLOAT16
#define __WAVECHECK_BFLOAT16
#pragma clang system_header

#ifndef __WAVECHECK_ANYWHERE
#include <hip/hip_runtime.h>
#define __WAVECHECK_ANYWHERE __host__ __device__ inline __attribute__((always_inline, nodebug))
#endif
#include "narrow.h"

struct __hip_bfloat16 {
  unsigned short data;
  __hip_bfloat16() = default;
  __WAVECHECK_ANYWHERE __hip_bfloat16(float wide) {
    const unsigned all = __builtin_bit_cast(unsigned, wide), to_even = 0x7fff + (all >> 16 & 1);
    data = wide != wide ? 0x7fff : (all + to_even) >> 16;
  }
  // The odd one of the floats around a double keeps the second rounding from seeing a tie.
  template <class T, class = char[__is_same(T, double) ? 1 : -1]> __WAVECHECK_ANYWHERE __hip_bfloat16(T wide) {
    const float near = wide;
    const unsigned toward_zero = __builtin_bit_cast(unsigned, near) - (__builtin_fabs(near) > __builtin_fabs(wide));
    *this = __builtin_bit_cast(float, toward_zero | (near != wide));
  }
  __WAVECHECK_ANYWHERE operator float() const { return __builtin_bit_cast(float, (unsigned)data << 16); }
};
__WAVECHECK_NARROW_TYPES(__hip_bfloat16, __hip_bfloat162)
__WAVECHECK_NARROW_CONVERSIONS(__hip_bfloat16, __hip_bfloat162, bfloat16)
__WAVECHECK_ANYWHERE __hip_bfloat16 __hfma(__hip_bfloat16 a, __hip_bfloat16 b, __hip_bfloat16 c) {
  return __builtin_fmaf(a, b, c);
}

#endif
