// Common maths, without the vendors' device libraries.
//
// What LLVM compiles for both vendors is a builtin. The rest is a series in double precision, so a
// float result is within 1 ULP, and a double within a few, which grow with the size of pow's result
// and of an angle past a million.
#pragma once
#pragma clang system_header

// Static, so that they overload the host's functions of the same names.
#define __WAVECHECK_MATHS static __WAVECHECK_INLINE
// Shared by every caller, which keeps unoptimised code small.
#define __WAVECHECK_SERIES static __device__ inline __attribute__((nodebug))

namespace __wavecheck {
constexpr double ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33, ln2 = ln2_high + ln2_low;
constexpr double ln10 = 2.302585092994046, half_pi = 0x1.921fb54442d18p0, half_pi_low = 0x1.1a62633145c07p-54;
constexpr double infinity = __builtin_inf(), not_a_number = __builtin_nan("");

__WAVECHECK_MATHS double power_of_two(int exponent) { return __builtin_bit_cast(double, (exponent + 1023ll) << 52); }

// e^x - 1, for x up to about a half.
__WAVECHECK_SERIES double expm1_near_zero(double x) {
  double sum = 1;
  for (int n = 16; n > 1; n--) sum = 1 + sum * x / n;
  return sum * x;
}

__WAVECHECK_SERIES double exp(double x) {
  if (!(__builtin_fabs(x) < 746)) return x > 0 ? infinity : x < 0 ? 0 : x;
  const int twos = __builtin_rint(x / ln2);
  const double rest = x - twos * ln2_high - twos * ln2_low;
  return (1 + expm1_near_zero(rest)) * power_of_two(twos / 2) * power_of_two(twos - twos / 2);
}

// Splits x into 2^twos * m with m near 1, and returns ln m, which is 2 atanh((m - 1) / (m + 1)).
__WAVECHECK_SERIES double log_mantissa(double x, int& twos) {
  twos = 0;
  if (!(x > 0 && x < infinity)) return x == 0 ? -infinity : x < 0 ? not_a_number : x;
  if (x < 0x1p-1000) x *= 0x1p100, twos = -100;
  const long long bits = __builtin_bit_cast(long long, x);
  const long long excess = (bits - __builtin_bit_cast(long long, 0.7071067811865476)) >> 52;
  const double m = __builtin_bit_cast(double, bits - excess * (1ll << 52)), s = (m - 1) / (m + 1);
  double sum = 0;
  for (int n = 23; n > 0; n -= 2) sum = 1.0 / n + sum * s * s;
  twos += excess;
  return 2 * s * sum;
}

__WAVECHECK_SERIES double log(double x) {
  int twos;
  const double rest = log_mantissa(x, twos);
  return twos * ln2_high + (rest + twos * ln2_low);
}

__WAVECHECK_SERIES double log2(double x) {
  int twos;
  const double rest = log_mantissa(x, twos);
  return twos + rest / ln2;
}

__WAVECHECK_SERIES double exp2(double x) {
  if (!(__builtin_fabs(x) < 1100)) return exp(x);
  const int twos = __builtin_rint(x);
  return exp((x - twos) * ln2) * power_of_two(twos / 2) * power_of_two(twos - twos / 2);
}

__WAVECHECK_SERIES double pow(double x, double y) {
  const bool is_whole = y == __builtin_trunc(y), is_odd = is_whole && y / 2 != __builtin_trunc(y / 2);
  if (y == 0 || x == 1) return 1;
  if (x < 0 && x > -infinity && !is_whole) return not_a_number;
  if (is_whole && y > 0 && y <= 64) {
    double product = 1;
    for (int n = y; n; n /= 2, x *= x) product *= n % 2 ? x : 1;
    return product;
  }
  const double size = x == -1 ? 1 : exp2(y * log2(__builtin_fabs(x)));
  return is_odd ? __builtin_copysign(size, x) : size;
}

// sin(x + quarters * pi / 2)
__WAVECHECK_SERIES double sine(double x, int quarters) {
  const double turns = __builtin_rint(x / half_pi);
  const double rest = __builtin_fma(-turns, half_pi_low, __builtin_fma(-turns, half_pi, x));
  if (rest != rest) return rest;
  quarters += (int)(turns - 4 * __builtin_floor(turns / 4));
  double sum = 1;
  for (int n = 19 - quarters % 2; n > 1; n -= 2) sum = 1 - sum * rest * rest / (n * (n - 1));
  return (quarters % 2 ? sum : sum * rest) * (quarters & 2 ? -1 : 1);
}

__WAVECHECK_SERIES double atan(double x) {
  const bool is_steep = __builtin_fabs(x) > 1;
  double t = is_steep ? 1 / x : x, sum = 0;
  // Halving the angle twice brings it to where the series is quick.
  for (int halvings = 0; halvings < 2; halvings++) t /= 1 + __builtin_sqrt(1 + t * t);
  for (int n = 23; n > 0; n -= 2) sum = 1.0 / n - sum * t * t;
  return is_steep ? __builtin_copysign(half_pi, x) - 4 * t * sum : 4 * t * sum;
}

__WAVECHECK_SERIES double atan2(double y, double x) {
  const bool is_left = __builtin_copysign(1.0, x) < 0, is_diagonal = __builtin_fabs(x) == __builtin_fabs(y);
  const double angle = atan(is_diagonal ? y != 0 : __builtin_fabs(y / x));
  return __builtin_copysign(is_left ? 2 * half_pi - angle : angle, y);
}

__WAVECHECK_SERIES double expm1(double x) { return __builtin_fabs(x) < 0.5 ? expm1_near_zero(x) : exp(x) - 1; }

__WAVECHECK_SERIES double log1p(double x) {
  const double sum = 1 + x;
  return sum == 1 || sum == infinity ? x : log(sum) * (x / (sum - 1));
}

__WAVECHECK_SERIES double tanh(double x) {
  if (__builtin_fabs(x) > 20) return __builtin_copysign(1.0, x);
  const double grown = expm1(2 * x);
  return grown / (grown + 2);
}

__WAVECHECK_SERIES double erf(double x) {
  if (__builtin_fabs(x) > 6) return __builtin_copysign(1.0, x);
  double term = x, sum = x;
  for (int n = 3; __builtin_fabs(term) > 0x1p-54 * __builtin_fabs(sum); n += 2) sum += term *= 2 * x * x / n;
  return sum * exp(-x * x) / __builtin_sqrt(half_pi / 2);
}

// Long division in base 2, which is exact.
__WAVECHECK_SERIES double fmod(double x, double y) {
  double rest = __builtin_fabs(x), step = y = __builtin_fabs(y);
  if (!(rest < infinity && y > 0)) return not_a_number;
  while (2 * step <= rest) step *= 2;
  for (; step >= y && rest >= y; step /= 2) rest -= rest >= step ? step : 0;
  return __builtin_copysign(rest, x);
}
} // namespace __wavecheck

// Each function as `name` for doubles, and as `namef` and an overload for floats.
#define __WAVECHECK_UNARY(name, of_double, of_float)                                               \
  __WAVECHECK_MATHS double name(double x) { return of_double; }                                    \
  __WAVECHECK_MATHS float name##f(float x) { return of_float; }                                    \
  __WAVECHECK_MATHS float name(float x) { return of_float; }                                       \
  template <class T, class = decltype(T() % 1)> __WAVECHECK_MATHS double name(T x) { return name((double)x); } \
  namespace std { using ::name; using ::name##f; }
#define __WAVECHECK_BINARY(name, of_double, of_float)                                              \
  __WAVECHECK_MATHS double name(double x, double y) { return of_double; }                          \
  __WAVECHECK_MATHS float name##f(float x, float y) { return of_float; }                           \
  __WAVECHECK_MATHS float name(float x, float y) { return of_float; }                              \
  namespace std { using ::name; using ::name##f; }
#define __WAVECHECK_NATIVE(name) __WAVECHECK_UNARY(name, __builtin_##name(x), __builtin_##name##f(x))
#define __WAVECHECK_NATIVE_2(name) __WAVECHECK_BINARY(name, __builtin_##name(x, y), __builtin_##name##f(x, y))
#define __WAVECHECK_WIDENED(name, value) __WAVECHECK_UNARY(name, value, name((double)x))
#define __WAVECHECK_WIDENED_2(name, value) __WAVECHECK_BINARY(name, value, name((double)x, (double)y))

__WAVECHECK_NATIVE(fabs)
__WAVECHECK_NATIVE(sqrt)
__WAVECHECK_NATIVE(floor)
__WAVECHECK_NATIVE(ceil)
__WAVECHECK_NATIVE(trunc)
__WAVECHECK_NATIVE(round)
__WAVECHECK_NATIVE(rint)
__WAVECHECK_NATIVE_2(fmin)
__WAVECHECK_NATIVE_2(fmax)
__WAVECHECK_NATIVE_2(copysign)
__WAVECHECK_UNARY(rsqrt, 1 / __builtin_sqrt(x), 1 / __builtin_sqrtf(x))
__WAVECHECK_WIDENED(exp, __wavecheck::exp(x))
__WAVECHECK_WIDENED(exp2, __wavecheck::exp2(x))
__WAVECHECK_WIDENED(exp10, __wavecheck::pow(10, x))
__WAVECHECK_WIDENED(expm1, __wavecheck::expm1(x))
__WAVECHECK_WIDENED(log, __wavecheck::log(x))
__WAVECHECK_WIDENED(log2, __wavecheck::log2(x))
__WAVECHECK_WIDENED(log10, __wavecheck::log(x) / __wavecheck::ln10)
__WAVECHECK_WIDENED(log1p, __wavecheck::log1p(x))
__WAVECHECK_WIDENED(sin, __wavecheck::sine(x, 0))
__WAVECHECK_WIDENED(cos, __wavecheck::sine(x, 1))
__WAVECHECK_WIDENED(tan, sin(x) / cos(x))
__WAVECHECK_WIDENED(atan, __wavecheck::atan(x))
__WAVECHECK_WIDENED(asin, __wavecheck::atan2(x, sqrt((1 - x) * (1 + x))))
__WAVECHECK_WIDENED(acos, __wavecheck::atan2(sqrt((1 - x) * (1 + x)), x))
__WAVECHECK_WIDENED(sinh, (expm1(x) - expm1(-x)) / 2)
__WAVECHECK_WIDENED(cosh, (exp(x) + exp(-x)) / 2)
__WAVECHECK_WIDENED(tanh, __wavecheck::tanh(x))
__WAVECHECK_WIDENED(erf, __wavecheck::erf(x))
__WAVECHECK_WIDENED_2(pow, __wavecheck::pow(x, y))
__WAVECHECK_WIDENED_2(atan2, __wavecheck::atan2(x, y))
__WAVECHECK_WIDENED_2(fmod, __wavecheck::fmod(x, y))

__WAVECHECK_MATHS double pow(double x, int y) { return pow(x, (double)y); }
__WAVECHECK_MATHS float pow(float x, int y) { return pow((double)x, y); }
__WAVECHECK_MATHS double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
__WAVECHECK_MATHS float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
__WAVECHECK_MATHS float fma(float x, float y, float z) { return fmaf(x, y, z); }
__WAVECHECK_MATHS void sincos(double x, double* sine, double* cosine) { *sine = sin(x), *cosine = cos(x); }
__WAVECHECK_MATHS void sincosf(float x, float* sine, float* cosine) { *sine = sin(x), *cosine = cos(x); }
#define __WAVECHECK_CLASSIFY(T)                                                                    \
  __WAVECHECK_MATHS bool isnan(T x) { return __builtin_isnan(x); }                                 \
  __WAVECHECK_MATHS bool isinf(T x) { return __builtin_isinf(x); }                                 \
  __WAVECHECK_MATHS bool isfinite(T x) { return __builtin_isfinite(x); }                           \
  __WAVECHECK_MATHS T abs(T x) { return fabs(x); }
__WAVECHECK_CLASSIFY(float)
__WAVECHECK_CLASSIFY(double)
__WAVECHECK_MATHS int abs(int x) { return x < 0 ? -x : x; }
__WAVECHECK_MATHS long abs(long x) { return x < 0 ? -x : x; }
__WAVECHECK_MATHS long long abs(long long x) { return x < 0 ? -x : x; }
namespace std { using ::abs, ::fma, ::isfinite, ::isinf, ::isnan, ::pow; }

// The SDKs' quick forms, which here are as exact as the others.
__WAVECHECK_MATHS float __expf(float x) { return expf(x); }
__WAVECHECK_MATHS float __logf(float x) { return logf(x); }
__WAVECHECK_MATHS float __log2f(float x) { return log2f(x); }
__WAVECHECK_MATHS float __sinf(float x) { return sinf(x); }
__WAVECHECK_MATHS float __cosf(float x) { return cosf(x); }
__WAVECHECK_MATHS float __powf(float x, float y) { return powf(x, y); }
__WAVECHECK_MATHS float __fdividef(float x, float y) { return x / y; }
__WAVECHECK_MATHS float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__WAVECHECK_MATHS int __float2int_rn(float x) { return x != x ? 0 : fmin(fmax((double)rintf(x), -0x1p31), 0x1p31 - 1); }
__WAVECHECK_MATHS int __mul24(int a, int b) { return (unsigned)(a << 8 >> 8) * (b << 8 >> 8); }
__WAVECHECK_MATHS unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
