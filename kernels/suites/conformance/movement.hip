// Shuffles, calls, and loads and stores in every memory.
#include "operations.h"

INLINE void shuffles(Results put, u64 x, u64 y, u64 z) {
  const u64 all = ~0ull >> (64 - warpSize);
  put(__lane_id()), put(__ballot_sync(all, x & 1)), put(__any_sync(all, x % 37 == 0));
  put(__shfl_sync(all, x, y & 31)), put(__shfl_xor_sync(all, u32(x), 5));
  put(__shfl_up_sync(all, u32(y), 3, 8)), put(__shfl_down_sync(all, u32(z), 2, 16));
#ifdef __AMDGCN__
  put(__builtin_amdgcn_readfirstlane(u32(x))), put(__builtin_amdgcn_readlane(u32(y), 17));
  put(__builtin_amdgcn_readlane(u32(z), __builtin_amdgcn_readfirstlane(u32(x)) & 31));
#else
  put(__nvvm_match_any_sync_i32(all, x & 3)), put(__nvvm_vote_uni_sync(all, x % 37 == 0));
#endif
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
KERNEL(memory, WITH_WORK(memory))
