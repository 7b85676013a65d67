// IEEE's 16-bit float.
#pragma once
#pragma clang system_header

struct __half {
  _Float16 value;
  __half() = default;
  __WAVECHECK_ANYWHERE __half(float wide) : value(wide) {}
  // Through float, a double would be rounded twice.
  template <class T, class = char[__is_same(T, double) ? 1 : -1]> __WAVECHECK_ANYWHERE __half(T wide) : value(wide) {}
  __WAVECHECK_ANYWHERE operator float() const { return value; }
};
__WAVECHECK_NARROW_TYPES(__half, __half2)
__WAVECHECK_NARROW_CONVERSIONS(__half, __half2, half)
__WAVECHECK_INLINE __half __hfma(__half a, __half b, __half c) { return __builtin_fmaf16(a.value, b.value, c.value); }
__WAVECHECK_ANYWHERE __half2 make_half2(__half x, __half y) { return {x, y}; }

typedef __half half;
typedef __half2 half2;
