// D = A B' for tiles of 16 rows, on the target's matrix instructions. A target without one for the
// type takes a loop.
//
// A and B have one layout, so a lane may hold any columns of a row, provided that they are the same
// in both. Only the place of each result has to be as the manual says.
template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));
constexpr int ROWS = 16, DEPTH = 32;

template <class T> struct Tile {
  alignas(32) T at[ROWS][DEPTH];
  template <class Piece> __device__ Piece piece(int row, int column) const {
    Piece piece;
    __builtin_memcpy(&piece, __builtin_assume_aligned(&at[row][column], sizeof piece), sizeof piece);
    return piece;
  }
};

template <class T, class Sum> __device__ void multiply(const Tile<T>& a, const Tile<T>& b, Sum* d) {
  for (int i = threadIdx.x; i < ROWS * ROWS; i += warpSize) {
    Sum sum = 0;
    for (int k = 0; k < DEPTH; k++) sum += (Sum)a.at[i / ROWS][k] * (Sum)b.at[i % ROWS][k];
    d[i] = sum;
  }
}

// AMD: `groups` of 16 lanes take turns along a row, and a lane's sums are `step` rows apart.
#define AMD_PRODUCT(T, Sum, count, Piece, groups, first_row, step, instruction)                    \
  __device__ void multiply(const Tile<T>& a, const Tile<T>& b, Sum* d) {                           \
    constexpr int width = sizeof(Piece) / sizeof(T);                                               \
    const int row = threadIdx.x % 16, group = threadIdx.x / 16;                                    \
    Vector<Sum, count> sum = 0;                                                                    \
    for (int first = 0; first < DEPTH; first += groups * width) {                                  \
      const int k = first + group % groups * width;                                                \
      const Piece x = a.piece<Piece>(row, k), y = b.piece<Piece>(row, k);                          \
      sum = instruction;                                                                           \
    }                                                                                              \
    for (int i = 0; i < count; i++) d[(first_row * group + step * i) * ROWS + row] = sum[i];       \
  }
#define MFMA(T, Sum, Piece, name) AMD_PRODUCT(T, Sum, 4, Piece, 4, 4, 1, __builtin_amdgcn_mfma_##name(x, y, sum, 0, 0, 0))

// NVIDIA: four lanes share two rows of A and one of B, and one instruction gives half of the columns.
#define MMA(T, Sum, constraint, name)                                                              \
  __device__ void multiply(const Tile<T>& a, const Tile<T>& b, Sum* d) {                           \
    constexpr int width = 16 / sizeof(T);                                                          \
    const int lane = threadIdx.x;                                                                  \
    for (int column = 0; column < ROWS; column += 8) {                                             \
      Sum sum[4] = {};                                                                             \
      for (int k = 0; k < DEPTH; k += 2 * width) {                                                 \
        unsigned x[4], y[2];                                                                       \
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"                   \
                     : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])                              \
                     : "l"(&a.at[lane % 16][k + lane / 16 * width]) : "memory");                   \
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0, %1}, [%2];" : "=r"(y[0]), "=r"(y[1])  \
                     : "l"(&b.at[column + lane % 8][k + lane / 8 % 2 * width]) : "memory");        \
        asm volatile("mma.sync.aligned." name " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                     : constraint(sum[0]), constraint(sum[1]), constraint(sum[2]), constraint(sum[3]) \
                     : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));          \
      }                                                                                            \
      for (int i = 0; i < 4; i++) d[(lane / 4 + i / 2 * 8) * ROWS + column + lane % 4 * 2 + i % 2] = sum[i]; \
    }                                                                                              \
  }

typedef _Float16 f16;
typedef signed char i8;
typedef float f32;
typedef Vector<f16, 4> Halves4;
typedef Vector<f16, 8> Halves8;
typedef Vector<f16, 16> Halves16;
typedef Vector<int, 2> Words2;
typedef Vector<int, 4> Words4;

#if __gfx908__ || __gfx90a__ || __gfx942__ || __gfx950__
MFMA(f16, float, Halves4, f32_16x16x16f16)
MFMA(f32, float, float, f32_16x16x4f32)
#endif
#if __gfx908__ || __gfx90a__
MFMA(i8, int, int, i32_16x16x16i8)
#elif __gfx942__ || __gfx950__
MFMA(i8, int, long, i32_16x16x32_i8)
#elif __GFX11__ && __WAVECHECK_WAVE_SIZE == 32
AMD_PRODUCT(f16, float, 8, Halves16, 1, 1, 2, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, sum))
AMD_PRODUCT(i8, int, 8, Words4, 1, 1, 2, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, x, true, y, sum, false))
#elif __GFX12__ && __WAVECHECK_WAVE_SIZE == 32
AMD_PRODUCT(f16, float, 8, Halves8, 2, 8, 1, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, sum))
AMD_PRODUCT(i8, int, 8, Words2, 2, 8, 1, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, x, true, y, sum, false))
#elif __CUDA_ARCH__ >= 800
MMA(f16, float, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
MMA(f32, float, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32")
MMA(i8, int, "+r", "m16n8k32.row.col.s32.s8.s8.s32")
#endif

// Floats of 8 bits, in whichever E4M3 the target has. The loop needs no more than their values.
#if __gfx942__ || __gfx950__
struct f8 {
  i8 bits;
  f8() = default;
  __device__ f8(float wide) : bits(__builtin_amdgcn_cvt_pk_fp8_f32(wide, wide, 0, false)) {}
};
MFMA(f8, float, long, f32_16x16x32_fp8_fp8)
#elif __CUDA_ARCH__ >= 890 && NEEDS_CUDA_12_4
struct f8 {
  i8 bits;
  f8() = default;
  __device__ f8(float wide) {
    unsigned short pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(wide));
    bits = pair;
  }
};
MMA(f8, float, "+f", "m16n8k32.row.col.f32.e4m3.e4m3.f32")
#else
typedef i8 f8;
#endif

// The whole block fetches the tiles, and its first wave multiplies them.
template <class T, class Sum> __device__ void product_of(const int* a, const int* b, float* d) {
  __shared__ Tile<T> left, right;
  __shared__ Sum sums[ROWS * ROWS];
  for (int i = threadIdx.x; i < ROWS * DEPTH; i += blockDim.x) {
    left.at[i / DEPTH][i % DEPTH] = T(a[i]);
    right.at[i / DEPTH][i % DEPTH] = T(b[i]);
  }
  __syncthreads();
  if (threadIdx.x < warpSize) multiply(left, right, sums);
  __syncthreads();
  for (int i = threadIdx.x; i < ROWS * ROWS; i += blockDim.x) d[i] = sums[i];
}

extern "C" __global__ void product_f16(const int* a, const int* b, float* d) { product_of<f16, float>(a, b, d); }
extern "C" __global__ void product_f32(const int* a, const int* b, float* d) { product_of<f32, float>(a, b, d); }
extern "C" __global__ void product_f8(const int* a, const int* b, float* d) { product_of<f8, float>(a, b, d); }
extern "C" __global__ void product_i8(const int* a, const int* b, float* d) { product_of<i8, int>(a, b, d); }

#ifdef __NVPTX__
// What `nvcuda::wmma` comes to, whose layouts are not published.
extern "C" __global__ void product_wmma(const int* a, const int* b, float* d) {
  int x[8], y[8];
  float sum[8] = {};
  for (int word = 0; word < DEPTH / 2; word += 8) {
    __hmma_m16n16k16_ld_a(x, a + word, DEPTH, 0);
    __hmma_m16n16k16_ld_b(y, b + word, DEPTH, 1);
    __hmma_m16n16k16_mma_f32f32(sum, x, y, sum, 1, 0);
  }
  __hmma_m16n16k16_st_c_f32(d, sum, ROWS, 0);
}
#endif
