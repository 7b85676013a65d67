// The operations that half and bfloat16 share. Arithmetic goes through float, which rounds as the
// hardware does.
#ifndef __WAVECHECK_NARROW
#pragma clang system_header

// Each type names itself as `one`, and its `pair`. Each pair names itself as `two`, and its `element`.
template <class T> struct __wavecheck_narrow {};
#define __WAVECHECK_NARROW_TYPES(One, Two)                                                         \
  struct alignas(4) Two {                                                                          \
    One x, y;                                                                                      \
    Two() = default;                                                                               \
    __WAVECHECK_ANYWHERE Two(One x, One y) : x(x), y(y) {}                                         \
  };                                                                                               \
  template <> struct __wavecheck_narrow<One> { typedef One one; typedef Two pair; };               \
  template <> struct __wavecheck_narrow<Two> { typedef Two two; typedef One element; };

// Templates, so that a float on one side takes the built-in operator without ambiguity.
#define __WAVECHECK_NARROW(kind, result)                                                           \
  template <class T, class Traits = __wavecheck_narrow<T>, class = typename Traits::kind>          \
  __WAVECHECK_ANYWHERE result
#define __WAVECHECK_NARROW_OPERATOR(op, name, name2)                                               \
  __WAVECHECK_NARROW(one, T) operator op(T a, T b) { return (float)a op (float)b; }                \
  __WAVECHECK_NARROW(one, T&) operator op##=(T& a, typename Traits::one b) { return a = a op b; }  \
  __WAVECHECK_NARROW(one, T) name(T a, typename Traits::one b) { return a op b; }                  \
  __WAVECHECK_NARROW(two, T) name2(T a, T b) { return {a.x op b.x, a.y op b.y}; }                  \
  __WAVECHECK_NARROW(two, typename Traits::two) operator op(T a, T b) { return name2(a, b); }      \
  __WAVECHECK_NARROW(two, T&) operator op##=(T& a, typename Traits::two b) { return a = a op b; }
__WAVECHECK_NARROW_OPERATOR(+, __hadd, __hadd2)
__WAVECHECK_NARROW_OPERATOR(-, __hsub, __hsub2)
__WAVECHECK_NARROW_OPERATOR(*, __hmul, __hmul2)
__WAVECHECK_NARROW_OPERATOR(/, __hdiv, __h2div)
__WAVECHECK_NARROW(one, T) operator-(T a) { return -(float)a; }
__WAVECHECK_NARROW(two, typename Traits::two) operator-(T a) { return {-a.x, -a.y}; }

#define __WAVECHECK_NARROW_UNARY(name, name2, result)                                              \
  __WAVECHECK_NARROW(one, T) name(T a) { const float x = a; return result; }                       \
  __WAVECHECK_NARROW(two, T) name2(T a) { return {name(a.x), name(a.y)}; }
#define __WAVECHECK_NARROW_MATHS(name) __WAVECHECK_NARROW_UNARY(h##name, h2##name, name##f(x))
__WAVECHECK_NARROW_UNARY(__hneg, __hneg2, -x)
__WAVECHECK_NARROW_UNARY(__habs, __habs2, __builtin_fabsf(x))
__WAVECHECK_NARROW_UNARY(hrcp, h2rcp, 1 / x)
__WAVECHECK_NARROW_MATHS(ceil) __WAVECHECK_NARROW_MATHS(floor) __WAVECHECK_NARROW_MATHS(rint)
__WAVECHECK_NARROW_MATHS(trunc) __WAVECHECK_NARROW_MATHS(sqrt) __WAVECHECK_NARROW_MATHS(rsqrt)
__WAVECHECK_NARROW_MATHS(exp) __WAVECHECK_NARROW_MATHS(exp2) __WAVECHECK_NARROW_MATHS(exp10)
__WAVECHECK_NARROW_MATHS(log) __WAVECHECK_NARROW_MATHS(log2) __WAVECHECK_NARROW_MATHS(log10)
__WAVECHECK_NARROW_MATHS(sin) __WAVECHECK_NARROW_MATHS(cos)

#define __WAVECHECK_NARROW_BINARY(name, Result, result)                                            \
  __WAVECHECK_NARROW(one, Result) name(T a, typename Traits::one b) { const float x = a, y = b; return result; } \
  __WAVECHECK_NARROW(two, T) name##2(T a, T b) { return {(float)name(a.x, b.x), (float)name(a.y, b.y)}; }
#define __WAVECHECK_NARROW_TEST(name, op)                                                          \
  __WAVECHECK_NARROW_BINARY(__h##name, bool, x op y && !__builtin_isunordered(x, y))               \
  __WAVECHECK_NARROW_BINARY(__h##name##u, bool, x op y || __builtin_isunordered(x, y))             \
  __WAVECHECK_NARROW(two, bool) __hb##name##2(T a, T b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
__WAVECHECK_NARROW_BINARY(__hmax, T, __builtin_fmaxf(x, y))
__WAVECHECK_NARROW_BINARY(__hmin, T, __builtin_fminf(x, y))
__WAVECHECK_NARROW_TEST(eq, ==) __WAVECHECK_NARROW_TEST(ne, !=) __WAVECHECK_NARROW_TEST(lt, <)
__WAVECHECK_NARROW_TEST(le, <=) __WAVECHECK_NARROW_TEST(gt, >) __WAVECHECK_NARROW_TEST(ge, >=)
__WAVECHECK_NARROW(one, bool) __hisnan(T a) { return __builtin_isnan((float)a); }
__WAVECHECK_NARROW(one, int) __hisinf(T a) { return __builtin_isinf_sign((float)a); }
__WAVECHECK_NARROW(two, T) __hfma2(T a, T b, T c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
__WAVECHECK_NARROW(two, T) __lowhigh2highlow(T pair) { return {pair.y, pair.x}; }
__WAVECHECK_NARROW(two, float) __low2float(T pair) { return pair.x; }
__WAVECHECK_NARROW(two, float) __high2float(T pair) { return pair.y; }

// The conversions, whose names hold the type's.
#define __WAVECHECK_NARROW_CONVERSIONS(One, Two, name)                                             \
  __WAVECHECK_ANYWHERE One __float2##name(float x) { return x; }                                   \
  __WAVECHECK_ANYWHERE One __float2##name##_rn(float x) { return x; }                              \
  __WAVECHECK_ANYWHERE One __double2##name(double x) { return x; }                                 \
  __WAVECHECK_ANYWHERE float __##name##2float(One x) { return x; }                                 \
  __WAVECHECK_ANYWHERE Two __float2##name##2_rn(float both) { return {both, both}; }               \
  __WAVECHECK_ANYWHERE Two __floats2##name##2_rn(float x, float y) { return {x, y}; }              \
  __WAVECHECK_ANYWHERE Two __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }         \
  __WAVECHECK_ANYWHERE float2 __##name##22float2(Two pair) { return make_float2(pair.x, pair.y); } \
  __WAVECHECK_ANYWHERE Two __##name##2##name##2(One both) { return {both, both}; }                 \
  __WAVECHECK_ANYWHERE Two __halves2##name##2(One x, One y) { return {x, y}; }                     \
  __WAVECHECK_ANYWHERE One __low2##name(Two pair) { return pair.x; }                               \
  __WAVECHECK_ANYWHERE One __high2##name(Two pair) { return pair.y; }                              \
  __WAVECHECK_ANYWHERE Two __low2##name##2(Two pair) { return {pair.x, pair.x}; }                  \
  __WAVECHECK_ANYWHERE Two __high2##name##2(Two pair) { return {pair.y, pair.y}; }                 \
  __WAVECHECK_ANYWHERE Two __lows2##name##2(Two a, Two b) { return {a.x, b.x}; }                   \
  __WAVECHECK_ANYWHERE Two __highs2##name##2(Two a, Two b) { return {a.y, b.y}; }                  \
  __WAVECHECK_ANYWHERE short __##name##_as_short(One x) { return __builtin_bit_cast(short, x); }   \
  __WAVECHECK_ANYWHERE unsigned short __##name##_as_ushort(One x) { return __##name##_as_short(x); } \
  __WAVECHECK_ANYWHERE One __short_as_##name(short x) { return __builtin_bit_cast(One, x); }       \
  __WAVECHECK_ANYWHERE One __ushort_as_##name(unsigned short x) { return __short_as_##name(x); }

#endif
