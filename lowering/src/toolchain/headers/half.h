// 16-bit floats. Arithmetic goes through float, which rounds as the hardware does.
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

struct __hip_bfloat16 {
  unsigned short bits;
  __hip_bfloat16() = default;
  __WAVECHECK_ANYWHERE __hip_bfloat16(float wide) {
    const unsigned all = __builtin_bit_cast(unsigned, wide), to_even = 0x7fff + (all >> 16 & 1);
    bits = wide != wide ? 0x7fff : (all + to_even) >> 16;
  }
  __WAVECHECK_ANYWHERE operator float() const { return __builtin_bit_cast(float, (unsigned)bits << 16); }
};

struct alignas(4) __half2 {
  __half x, y;
};
template <> struct __wavecheck_vector<__half2> { typedef __half element; };

typedef __half half;
typedef __half2 half2;
typedef __hip_bfloat16 __nv_bfloat16, nv_bfloat16;

// Templates, so that a float on one side takes the built-in operator without ambiguity.
template <class T> struct __wavecheck_narrow {};
template <> struct __wavecheck_narrow<__half> { typedef __half type; };
template <> struct __wavecheck_narrow<__hip_bfloat16> { typedef __hip_bfloat16 type; };
#define __WAVECHECK_NARROW template <class T> __WAVECHECK_ANYWHERE typename __wavecheck_narrow<T>::type
#define __WAVECHECK_NARROW_OPERATOR(op, name)                                                      \
  __WAVECHECK_NARROW operator op(T a, T b) { return (float)a op (float)b; }                        \
  __WAVECHECK_NARROW& operator op##=(T& a, typename __wavecheck_narrow<T>::type b) { return a = a op b; } \
  __WAVECHECK_NARROW name(T a, T b) { return a op b; }                                             \
  __WAVECHECK_ANYWHERE __half2 name##2(__half2 a, __half2 b) { return {a.x op b.x, a.y op b.y}; }
__WAVECHECK_NARROW_OPERATOR(+, __hadd)
__WAVECHECK_NARROW_OPERATOR(-, __hsub)
__WAVECHECK_NARROW_OPERATOR(*, __hmul)
__WAVECHECK_NARROW_OPERATOR(/, __hdiv)
__WAVECHECK_NARROW operator-(T a) { return -(float)a; }
__WAVECHECK_NARROW __hmax(T a, T b) { return __builtin_fmaxf(a, b); }
__WAVECHECK_NARROW __hmin(T a, T b) { return __builtin_fminf(a, b); }

__WAVECHECK_INLINE __half __hfma(__half a, __half b, __half c) { return __builtin_fmaf16(a.value, b.value, c.value); }
__WAVECHECK_INLINE __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
__WAVECHECK_ANYWHERE __half __float2half(float x) { return x; }
__WAVECHECK_ANYWHERE __half __float2half_rn(float x) { return x; }
__WAVECHECK_ANYWHERE float __half2float(__half x) { return x; }
__WAVECHECK_ANYWHERE __hip_bfloat16 __float2bfloat16(float x) { return x; }
__WAVECHECK_ANYWHERE float __bfloat162float(__hip_bfloat16 x) { return x; }
__WAVECHECK_ANYWHERE __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__WAVECHECK_ANYWHERE __half2 __float2half2_rn(float both) { return {both, both}; }
__WAVECHECK_ANYWHERE __half2 __halves2half2(__half x, __half y) { return {x, y}; }
__WAVECHECK_ANYWHERE float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
__WAVECHECK_ANYWHERE float __low2float(__half2 pair) { return pair.x; }
__WAVECHECK_ANYWHERE float __high2float(__half2 pair) { return pair.y; }
