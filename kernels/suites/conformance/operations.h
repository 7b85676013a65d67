// Every kernel reads three words for each thread and writes up to RESULTS words. All of it is
// defined behaviour with one right answer, so any two correct devices agree bit for bit.
#pragma once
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

constexpr int RESULTS = 128;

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
#define WITH_WORK(...) [&](auto... operands) { __VA_ARGS__(work, operands...); }

// Turns random words into ones that are awkward as integers, or as floats. A thread's three
// operands are floats of the same width.
extern "C" __global__ void make_awkward(u64* words, const u64* dice) {
  const u32 width = 16 << THREAD / 3 % 3;
  const u64 word = words[THREAD], die = dice[THREAD];
  const u32 kind = die & 7, shift = die >> 8 & 63, choice = die >> 16 & 3;
  const u32 fraction = width == 16 ? 10 : width == 32 ? 23 : 52;
  const u64 top = (1ull << (width - fraction - 1)) - 1;
  const u64 extreme = choice < 2 ? choice : top - (choice & 1);
  const u64 exponent = kind == 4 ? extreme : top / 2 + shift % 12 - 3;
  // Fractions of three digits, or of none, make exact results and ties.
  const u32 zeros = (die >> 24 & 3) < 2 ? 0 : die >> 24 & 1 ? fraction - 3 : fraction;
  const u64 digits = (die >> 32 ^ word) % (1ull << fraction) >> zeros << zeros;
  words[THREAD] = kind == 0   ? word
                  : kind == 1 ? word >> shift
                  : kind == 2 ? (1ull << shift) + choice - 2
                  : kind == 3 ? word % 73 - 3
                              : word >> (width - 1) << (width - 1) | exponent << fraction | digits;
}
