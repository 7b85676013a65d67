// Floats of every width, and short vectors.
#include "operations.h"

template <class I, class F> INLINE I truncated(F value) {
  constexpr double limit = 1ull << (8 * sizeof(I) - 1);
  return value < limit && value > (I(-1) < 0 ? -limit : -1) ? I(value) : 0;
}

template <class F> INLINE void floats(Results put, u64 x, u64 y, u64 z) {
  F a = as<F>(x), b = as<F>(y), c = as<F>(z);
  put(F(a + b)), put(F(a - b)), put(F(a * b)), put(F(a / b)), put(F(F(1) / a)), put(F(F(3) - a));
  put(F(a * F(0.5))), put(F(a * F(1.7))), put(F(-__builtin_elementwise_abs(a) * b));
  put(__builtin_elementwise_sqrt(a)), put(__builtin_elementwise_fma(a, b, c));
  put(__builtin_elementwise_fma(a, F(1.3), b)), put(__builtin_elementwise_fma(-a, b, F(9.5)));
  put(__builtin_elementwise_floor(a)), put(__builtin_elementwise_ceil(a));
  put(__builtin_elementwise_trunc(a)), put(__builtin_elementwise_roundeven(a));
  put(__builtin_elementwise_round(a)), put(__builtin_elementwise_copysign(F(2), F(i32(y))));
  // A sum is never a signalling NaN, and adding zero afterwards settles the sign of a zero.
  F s = a + c, t = b + c;
  put(F(__builtin_elementwise_min(s, t) + F(0))), put(F(__builtin_elementwise_max(s, t) + F(0)));
  put(F(__builtin_elementwise_min(__builtin_elementwise_max(s, F(0)), F(1)) + F(0)));
  put(F(__builtin_elementwise_min(__builtin_elementwise_max(s, F(2)), F(4))));
  put(F(__builtin_elementwise_max(__builtin_elementwise_max(s, t), F(a * b)) + F(0)));
  put(__builtin_elementwise_minimum(a, b)), put(__builtin_elementwise_maximum(a, b));
  put((a < b) | (a <= c) << 1 | (a == b) << 2 | (a != c) << 3 | !(a > b) << 4 | !(b >= c) << 5);
  put(__builtin_isunordered(a, b) | __builtin_islessgreater(a, b) << 1), put(a < b ? -c : a);
  put(__builtin_isinf(a) | __builtin_isnormal(a) << 1 | __builtin_isfpclass(a, 0x90) << 2);
  put(f16(a)), put(float(a)), put(double(a)), put(float(a) * float(as<f16>(y)));
  put(__builtin_elementwise_fma(float(as<f16>(x)), float(as<f16>(y >> 16)), float(c)));
  put(F(i32(x))), put(F(u32(x))), put(F(i16(x))), put(F(u16(x))), put(F(u8(x >> 8))), put(F(i8(x)));
  if constexpr (sizeof(F) > 2) put(F(i64(x))), put(F(x));
  put(truncated<i32>(a)), put(truncated<u32>(a)), put(truncated<i64>(a)), put(truncated<u64>(a));
  put(truncated<i16>(a)), put(truncated<u16>(a)), put(truncated<u8>(a));
  int exponent = 0, scale = i8(y);
  if (!__builtin_isfinite(a)) return;
#ifdef __NVPTX__
  // LLVM gets larger scales wrong: see `nv-half-ldexp` in the field suite.
  if constexpr (sizeof(F) == 2) scale %= 15;
#endif
  if constexpr (sizeof(F) == 2) put(F(__builtin_ldexpf16(a, scale))), put(F(__builtin_frexpf16(a, &exponent)));
  if constexpr (sizeof(F) == 4) put(__builtin_ldexpf(a, scale)), put(__builtin_frexpf(a, &exponent));
  if constexpr (sizeof(F) == 8) put(__builtin_ldexp(a, 9 * scale)), put(__builtin_frexp(a, &exponent));
  put(exponent), put(float(__bf16(float(a))));
}
KERNELS(floats16, floats<f16>)
KERNELS(floats32, floats<float>)
KERNELS(floats64, floats<double>)

INLINE void vectors(Results put, u64 x, u64 y, u64 z) {
  auto a = as<Vector<u16, 2>>(x), b = as<Vector<u16, 2>>(y), c = as<Vector<u16, 2>>(z);
  auto p = as<Vector<i16, 2>>(x), q = as<Vector<i16, 2>>(y);
  put(a + b.yx), put(a - b), put(a * b + c), put(a.xx * u16(3)), put(a + u16(1000)), put(a - u16(5));
  put(a << (b & u16(15))), put(a >> u16(3)), put(p >> (q & i16(15)));
  put(__builtin_elementwise_min(a, b)), put(__builtin_elementwise_max(p, q));
  put(__builtin_elementwise_add_sat(a, b)), put(__builtin_elementwise_sub_sat(p, q));
  put(Vector<u16, 2>{a.y, b.x}), put(Vector<u16, 2>{a.y, b.y}), put(Vector<u16, 2>{a.x, b.y});
  auto h = as<Vector<f16, 2>>(x), k = as<Vector<f16, 2>>(y), l = as<Vector<f16, 2>>(z);
  put.each(h + k.yx), put.each(h * -k), put.each(h * f16(2)), put.each(h - f16(3.5));
  put.each(__builtin_elementwise_fma(h, k.xx, -l)), put.each(h / k);
  auto f = as<Vector<float, 2>>(x), g = as<Vector<float, 2>>(y), e = as<Vector<float, 2>>(z);
  put.each(f + g.yx), put.each(f * -g), put.each(f * 2.0f), put.each(f - 3.5f);
  put.each(__builtin_elementwise_fma(f, g.xx, e)), put.each(__builtin_convertvector(f, Vector<f16, 2>));
  auto m = as<Vector<u8, 4>>(x), n = as<Vector<u8, 4>>(y);
  put(m + n), put(m * n.wzyx), put(m.zxwy), put(m[z & 3]);
  put(m.x * n.x + m.y * n.y + m.z * n.z + m.w * n.w + u32(z));
  Vector<u32, 16> wide;
  for (int i = 0; i < 16; i++) wide[i] = u32(x >> i) * u32(y);
  wide[y & 15] = z;
  put(wide[z & 15]), put(wide[x & 15]);
}
KERNELS(vectors, vectors)
