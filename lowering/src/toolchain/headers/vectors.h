// The vector types, with HIP's element-wise arithmetic, and dim3.
#pragma once
#pragma clang system_header

#define __WAVECHECK_ANYWHERE __host__ __WAVECHECK_INLINE

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#ifdef __AMDGCN__
#define __WAVECHECK_ALIGN_4(T) 4 * sizeof(T)
#else
#define __WAVECHECK_ALIGN_4(T) sizeof(T) < 8 ? 4 * sizeof(T) : 16
#endif

#define __WAVECHECK_VECTORS(name, T)                                                               \
  struct name##1 { T x; };                                                                         \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                               \
  struct name##3 { T x, y, z; };                                                                   \
  struct alignas(__WAVECHECK_ALIGN_4(T)) name##4 { T x, y, z, w; };                                \
  __WAVECHECK_ANYWHERE name##1 make_##name##1(T x) { return {x}; }                                 \
  __WAVECHECK_ANYWHERE name##2 make_##name##2(T x, T y) { return {x, y}; }                         \
  __WAVECHECK_ANYWHERE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                 \
  __WAVECHECK_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }         \
  template <> struct __wavecheck_vector<name##2> { typedef T element; };                           \
  template <> struct __wavecheck_vector<name##3> { typedef T element; };                           \
  template <> struct __wavecheck_vector<name##4> { typedef T element; };

template <class V> struct __wavecheck_vector {};
__WAVECHECK_VECTORS(char, signed char)
__WAVECHECK_VECTORS(uchar, unsigned char)
__WAVECHECK_VECTORS(short, short)
__WAVECHECK_VECTORS(ushort, unsigned short)
__WAVECHECK_VECTORS(int, int)
__WAVECHECK_VECTORS(uint, unsigned)
__WAVECHECK_VECTORS(long, long)
__WAVECHECK_VECTORS(ulong, unsigned long)
__WAVECHECK_VECTORS(longlong, long long)
__WAVECHECK_VECTORS(ulonglong, unsigned long long)
__WAVECHECK_VECTORS(float, float)
__WAVECHECK_VECTORS(double, double)

// Templates, so that the operators which CUDA sources define for themselves win.
#define __WAVECHECK_VECTOR_OPERATOR(op)                                                            \
  template <class V, class T = typename __wavecheck_vector<V>::element>                            \
  __WAVECHECK_ANYWHERE V& operator op##=(V& a, V b) {                                              \
    a.x op## = b.x, a.y op## = b.y;                                                                \
    if constexpr (sizeof(V) > 2 * sizeof(T)) a.z op## = b.z;                                       \
    if constexpr (sizeof(V) > 3 * sizeof(T)) a.w op## = b.w;                                       \
    return a;                                                                                      \
  }                                                                                                \
  template <class V> __WAVECHECK_ANYWHERE V& operator op##=(V& a, typename __wavecheck_vector<V>::element b) { \
    return a op## = __wavecheck_splat<V>(b);                                                       \
  }                                                                                                \
  template <class V, class = typename __wavecheck_vector<V>::element>                              \
  __WAVECHECK_ANYWHERE V operator op(V a, V b) { return a op## = b; }                              \
  template <class V> __WAVECHECK_ANYWHERE V operator op(V a, typename __wavecheck_vector<V>::element b) { \
    return a op## = b;                                                                             \
  }                                                                                                \
  template <class V> __WAVECHECK_ANYWHERE V operator op(typename __wavecheck_vector<V>::element a, V b) { \
    return __wavecheck_splat<V>(a) op b;                                                           \
  }

template <class V, class T> __WAVECHECK_ANYWHERE V __wavecheck_splat(T value) {
  V all{value, value};
  if constexpr (sizeof(V) > 2 * sizeof(T)) all.z = value;
  if constexpr (sizeof(V) > 3 * sizeof(T)) all.w = value;
  return all;
}
__WAVECHECK_VECTOR_OPERATOR(+)
__WAVECHECK_VECTOR_OPERATOR(-)
__WAVECHECK_VECTOR_OPERATOR(*)
__WAVECHECK_VECTOR_OPERATOR(/)

struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  // From uint3, and from threadIdx and its kin.
  template <class Index, class = decltype(Index().z)>
  __host__ __device__ constexpr dim3(Index index) : dim3(index.x, index.y, index.z) {}
};
