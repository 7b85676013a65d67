// Atomics, in LDS and global memory and through generic pointers.
#include "operations.h"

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
#ifdef __AMDGCN__
    put(__builtin_amdgcn_atomic_inc32(own, a, __ATOMIC_RELAXED, "agent"));
    put(__builtin_amdgcn_atomic_dec32(own, b, __ATOMIC_RELAXED, "agent"));
#else
    put(__nvvm_atom_inc_gen_ui(own, a)), put(__nvvm_atom_dec_gen_ui(own, b));
#endif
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
KERNEL(atomics16, WITH_WORK(atomics<u16, i16, float>))
KERNEL(atomics32, WITH_WORK(atomics<u32, i32, float>))
KERNEL(atomics64, WITH_WORK(atomics<u64, i64, double>))
