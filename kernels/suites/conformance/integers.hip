// Integer arithmetic, at every width.
#include "operations.h"

template <class U, class S> INLINE void integers(Results put, u64 x, u64 y, u64 z) {
  constexpr int bits = 8 * sizeof(U);
  U a = x, b = y, c = z, n = b & (bits - 1), divisor = b ? b : 3;
  S p = a, q = b, r = c, signed_divisor = q == 0 || q == -1 ? 3 : q;
  put(U(a + b)), put(U(a - b)), put(U(u64(a) * b)), put(U(u64(a) * b + c)), put(U(a + b + c));
  put(U(a / divisor)), put(U(a % divisor)), put(S(p / signed_divisor)), put(S(p % signed_divisor));
  put(U(a / 7)), put(S(p / 10)), put(S(p % 8)), put(U(100 - a));
  put(U(a & ~b)), put(U(a | ~b)), put(U(~(a ^ b))), put(U((a & b) | (~a & c))), put(U(a ^ b ^ c));
  put(U(a | b | c)), put(U((a & b) | c)), put(U((a ^ b) + c)), put(U(~(a & b))), put(U(~(a | b)));
  put(U(u64(a) << n)), put(U(a >> n)), put(S(p >> n)), put(U((u64(a) << 3) + b));
  put(U(u64(a + b) << 2)), put(U((u64(a) << 4) | c)), put(U(a >> 3 & 15)), put(S(S(a << 2) >> 5));
  put(U(a & ((u64(1) << n) - 1))), put(U(a | u64(1) << n)), put(U(a & ~(u64(1) << n)));
  put(U(__builtin_elementwise_fshl(a, b, c))), put(U(__builtin_elementwise_fshr(a, b, c)));
  put(U(min(a, b))), put(U(max(a, b))), put(S(min(p, q))), put(S(max(p, q)));
  put(U(min(min(a, b), c))), put(S(max(max(p, q), r))), put(S(min(max(p, S(-9)), S(77))));
  put(U(max(min(a, b), c))), put(U(p < 0 ? U(0) - a : a)), put(U(a > b ? a - b : b - a));
  put((a < b) | (a <= c) << 1 | (a == b) << 2 | (p < q) << 3 | (p >= r) << 4 | (q != 1000) << 5);
  put(a < c && p > q ? b : c), put(a >> n & 1 ? b : c);
  put(__builtin_popcountg(a)), put(__builtin_clzg(a, bits)), put(__builtin_ctzg(a, bits));
  put(U(__builtin_elementwise_bitreverse(a))), put(__builtin_bswap32(x)), put(__builtin_bswap16(y));
  put(U(__builtin_elementwise_add_sat(a, b))), put(U(__builtin_elementwise_sub_sat(a, b)));
  put(S(__builtin_elementwise_add_sat(p, q))), put(S(__builtin_elementwise_sub_sat(p, q)));
  put(__builtin_add_overflow(a, b, &c)), put(__builtin_sub_overflow(a, b, &c));
  put(__builtin_mul_overflow(a, b, &c)), put(__builtin_add_overflow(p, q, &r));
  put(__builtin_mul_overflow(p, q, &r)), put(i64(p)), put(u64(a) * b + z), put(u64(p) * u64(q) + z);
  put(u64((unsigned __int128)a * b >> bits)), put(i64((__int128)p * q >> bits));
  put(u32(x & 0xffffff) * u32(y & 0xffffff) + u32(z)), put(i64(i32(x << 8) >> 8) * (i32(y << 8) >> 8));
  put(u32(x >> 8 & 255) + u32(y >> 16 & 0xffff)), put(i8(x >> 16) * i16(y >> 16));
}
KERNELS(integers8, integers<u8, i8>)
KERNELS(integers16, integers<u16, i16>)
KERNELS(integers32, integers<u32, i32>)
KERNELS(integers64, integers<u64, i64>)
