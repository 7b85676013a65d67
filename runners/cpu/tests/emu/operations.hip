// Every kernel reads three words for each thread and writes up to RESULTS words. All of it is
// defined behaviour with one right answer, so any two correct devices agree bit for bit.
#pragma clang fp contract(off)

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;
typedef _Float16 f16;
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

#define INLINE __device__ inline __attribute__((always_inline))
#define CALLED __device__ __attribute__((noinline))

template <class T> INLINE T as(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

struct Results {
  u64* next;
  template <class T> INLINE void operator()(T value) {
    // Which NaN comes out is the hardware's choice.
    if constexpr (__is_floating_point(T)) value = value != value ? T(-7) : value;
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    *next++ = bits;
  }
  template <class T, int N> INLINE void each(Vector<T, N> values) {
    for (int i = 0; i < N; i++) (*this)(T(values[i]));
  }
};

// `name` gives each thread operands of its own, and `name_uniform` keeps them in scalar registers.
#define OPERANDS(index) in[3 * (index)], in[3 * (index) + 1], in[3 * (index) + 2]
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define KERNEL(name, ...)                                                                          \
  extern "C" __global__ void name(const u64* __restrict__ in, u64* __restrict__ out, u64* work) {  \
    __VA_ARGS__(Results{out + RESULTS * THREAD}, OPERANDS(THREAD));                                \
  }
#define KERNELS(name, ...)                                                                         \
  KERNEL(name, __VA_ARGS__)                                                                        \
  extern "C" __global__ void name##_uniform(const u64* __restrict__ in, u64* __restrict__ out,     \
                                            u64* work) {                                           \
    __VA_ARGS__(Results{out + RESULTS * blockIdx.x}, OPERANDS(blockIdx.x));                        \
  }

#if PART == 0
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
  put(a < b | (a <= c) << 1 | (a == b) << 2 | (p < q) << 3 | (p >= r) << 4 | (q != 1000) << 5);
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

#elif PART == 1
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
  put(a < b | (a <= c) << 1 | (a == b) << 2 | (a != c) << 3 | !(a > b) << 4 | !(b >= c) << 5);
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
  if constexpr (sizeof(F) == 2) put(__builtin_ldexpf16(a, scale)), put(__builtin_frexpf16(a, &exponent));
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

#elif PART == 2
// The last value of a cell that many threads update does not depend on their order. The values
// that the operations return come from a cell that is the thread's own.
template <class U, class S> INLINE void atomics_at(Results& put, U* own, U* common, U a, U b) {
#define BOTH(T, operation, cell)                                                                   \
  put(__scoped_atomic_##operation((T*)own, T(a += b), __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE));   \
  __scoped_atomic_##operation((T*)common + cell, T(a), __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  BOTH(U, fetch_add, 0) BOTH(U, fetch_sub, 0) BOTH(U, fetch_and, 1) BOTH(U, fetch_or, 2)
  BOTH(U, fetch_xor, 3) BOTH(U, fetch_min, 4) BOTH(U, fetch_max, 5) BOTH(S, fetch_min, 6)
  BOTH(S, fetch_max, 7)
  put(atomicExch(own, a)), put(atomicCAS(own, b, a)), put(atomicCAS(own, a, b));
  put(__atomic_fetch_nand(own, a, __ATOMIC_SEQ_CST)), put(__atomic_load_n(own, __ATOMIC_ACQUIRE));
  if constexpr (sizeof(U) == 4) {
    put(__builtin_amdgcn_atomic_inc32(own, a, __ATOMIC_RELAXED, "agent"));
    put(__builtin_amdgcn_atomic_dec32(own, b, __ATOMIC_RELAXED, "agent"));
  }
  put(*own);
}

template <class F> INLINE void float_atomics_at(Results& put, F* own, F* common, u64 x, u64 y) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] {
    *own = i16(x);
    put(atomicAdd(own, F(i8(y)) / 8)), put(atomicMin(own, F(i16(y)))), put(atomicMax(own, F(i8(x))));
    put(atomicSub(own, F(3))), put(*own);
    atomicAdd(common, F(u8(x))), atomicMax(common + 1, F(i16(y)));
  }
}

template <class U, class S, class F> INLINE void atomics_in(Results& put, u64* cells, u64 x, u64 y) {
  atomics_at<U, S>(put, (U*)(cells + 16 + threadIdx.x), (U*)cells, x, y);
  if constexpr (sizeof(U) == sizeof(F))
    float_atomics_at(put, (F*)(cells + 16 + threadIdx.x), (F*)(cells + 8), x, y);
}
template <class U, class S, class F> CALLED void flat_atomics(Results& put, u64* cells, u64 x, u64 y) {
  atomics_in<U, S, F>(put, cells, x, y);
}

template <class U, class S, class F> INLINE void atomics(u64* work, Results put, u64 x, u64 y, u64 z) {
  __shared__ u64 cells[256];
  work += 256 * blockIdx.x;
  for (u32 i = threadIdx.x; i < 256; i += blockDim.x) cells[i] = work[i] = 0;
  __syncthreads();
  atomics_in<U, S, F>(put, cells, x, y);
  atomics_in<U, S, F>(put, work, y, z);
  flat_atomics<U, S, F>(put, z & 1 ? cells : work, z, x);
  __syncthreads();
  put(cells[threadIdx.x % 16]), put(work[threadIdx.x % 16]);
}
#define WITH_WORK(...) [&](auto... operands) { __VA_ARGS__(work, operands...); }
KERNEL(atomics16, WITH_WORK(atomics<u16, i16, float>))
KERNEL(atomics32, WITH_WORK(atomics<u32, i32, float>))
KERNEL(atomics64, WITH_WORK(atomics<u64, i64, double>))

#else
INLINE void shuffles(Results put, u64 x, u64 y, u64 z) {
  u32 lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  put(lane), put(__builtin_amdgcn_ds_bpermute(4 * (y & 31), x));
  put(__builtin_amdgcn_ds_bpermute(4 * (lane ^ 5), x)), put(__builtin_amdgcn_ballot_w64(x & 1));
  put(__builtin_amdgcn_readfirstlane(u32(x))), put(__builtin_amdgcn_readlane(u32(y), 17));
  put(__builtin_amdgcn_readlane(u32(z), __builtin_amdgcn_readfirstlane(u32(x)) & 31));
}
KERNEL(shuffles, shuffles)

struct Shape {
  __device__ virtual u64 area(u64 side) const { return 0; }
};
struct Square : Shape {
  __device__ u64 area(u64 side) const override { return side * side; }
};
struct Strip : Shape {
  u64 width;
  __device__ Strip(u64 width) : width(width) {}
  __device__ u64 area(u64 side) const override { return side * width; }
};
struct Big {
  u32 words[40];
};
CALLED u64 measure(const Shape* shape, u64 side) { return shape->area(side); }
CALLED u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
CALLED Big reversed(Big big) {
  Big result;
  for (int i = 0; i < 40; i++) result.words[39 - i] = big.words[i];
  return result;
}
CALLED u64 twice(u64 x) { return 2 * x; }
CALLED u64 flipped(u64 x) { return ~x; }
__device__ u64 (*functions[])(u64) = {twice, flipped};
__constant__ i16 primes[] = {2, -3, 5, -7, 11, -13, 17, -19};

INLINE void calls(Results put, u64 x, u64 y, u64 z) {
  Square square;
  Strip strip(y);
  put(measure(x & 1 ? (Shape*)&square : &strip, z)), put(fibonacci(y % 7));
  put(functions[z & 1](x)), put(primes[x & 7]);
  Big big;
  for (int i = 0; i < 40; i++) big.words[i] = x >> i;
  put(reversed(big).words[y % 40]);
  u32 steps = 0;
  for (u32 n = x % 50 + 1; n != 1 && steps < y % 32; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  switch (steps % 5) {
    case 0: put(x); break;
    case 1: put(y); break;
    case 3: put(z); break;
    default: put(steps);
  }
}
KERNELS(calls, calls)

template <class T> INLINE void move(Results& put, u8* bytes, u64 x, u64 y) {
  typedef T __attribute__((may_alias)) Element;
  Element* elements = (Element*)bytes;
  constexpr int count = 32 / sizeof(T);
  put(i64(elements[y % count]));
  elements[x % count] = T(y);
  put(Vector<i16, 2>{i16(x), i16(elements[y / 8 % count])});
  put(Vector<i16, 2>{i16(elements[x / 8 % count]), i16(y)});
  elements[y % count] = T(u32(x) >> 16);
}
INLINE void moves(Results& put, u8* bytes, u64 x, u64 y) {
  u64 start[] = {x + y, x * y, x - y, x ^ y};
  __builtin_memcpy(bytes, start, 32);
  move<u8>(put, bytes, x, y), move<i8>(put, bytes, y, x), move<u16>(put, bytes, x, y);
  move<i16>(put, bytes, y, x), move<u32>(put, bytes, x, y), move<u64>(put, bytes, y, x);
  typedef Vector<u32, 4> __attribute__((may_alias)) Quad;
  Quad* quads = (Quad*)bytes;
  quads[x & 1] += quads[y & 1].wzyx;
  __builtin_memmove(bytes + (x & 7), bytes + 16 + (y & 3), 12);
  put.each(quads[0]), put.each(quads[1]);
}
CALLED void flat_moves(Results& put, u8* bytes, u64 x, u64 y) { moves(put, bytes, x, y); }

INLINE void memory(u64* work, Results put, u64 x, u64 y, u64 z) {
  extern __shared__ __align__(16) u8 dynamic[];
  __shared__ u32 columns[4][256];
  __align__(16) u8 stack[32];
  u8 *lds = dynamic + 32 * threadIdx.x, *global = (u8*)(work + 4 * THREAD);
  moves(put, stack, x, y), moves(put, lds, y, z), moves(put, global, z, x);
  flat_moves(put, z % 3 == 0 ? stack : z % 3 == 1 ? lds : global, x, z);
  for (int row = 0; row < 4; row++) columns[row][threadIdx.x] = x >> row;
  __syncthreads();
  u32 other = y % blockDim.x;
  put(columns[0][other] + columns[1][other] * columns[2][other] - columns[3][other]);
}
#define WITH_WORK(...) [&](auto... operands) { __VA_ARGS__(work, operands...); }
KERNEL(memory, WITH_WORK(memory))
#endif
