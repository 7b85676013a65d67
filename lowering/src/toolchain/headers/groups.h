// Cooperative groups, as far as a workgroup and its tiles.
#ifndef __WAVECHECK_GROUPS
#define __WAVECHECK_GROUPS

namespace cooperative_groups {
struct thread_block {
  static __WAVECHECK_INLINE void sync() { __syncthreads(); }
  static __WAVECHECK_INLINE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __WAVECHECK_INLINE unsigned thread_rank() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
  static __WAVECHECK_INLINE dim3 group_index() { return blockIdx; }
  static __WAVECHECK_INLINE dim3 thread_index() { return threadIdx; }
  static __WAVECHECK_INLINE dim3 group_dim() { return blockDim; }
};

template <unsigned threads, class Parent = void> class thread_block_tile {
  static __WAVECHECK_INLINE unsigned long long lanes() {
    return ~0ull >> (64 - threads) << (thread_block::thread_rank() % warpSize & -threads);
  }

public:
  static __WAVECHECK_INLINE void sync() { __syncwarp(lanes()); }
  static __WAVECHECK_INLINE unsigned size() { return threads; }
  static __WAVECHECK_INLINE unsigned thread_rank() { return thread_block::thread_rank() % threads; }
  static __WAVECHECK_INLINE unsigned meta_group_rank() { return thread_block::thread_rank() / threads; }
  static __WAVECHECK_INLINE int any(int vote) { return __any_sync(lanes(), vote); }
  static __WAVECHECK_INLINE int all(int vote) { return __all_sync(lanes(), vote); }
  template <class T> static __WAVECHECK_INLINE T shfl(T value, int from) { return __shfl_sync(lanes(), value, from, threads); }
  template <class T> static __WAVECHECK_INLINE T shfl_up(T value, int by) { return __shfl_up_sync(lanes(), value, by, threads); }
  template <class T> static __WAVECHECK_INLINE T shfl_down(T value, int by) { return __shfl_down_sync(lanes(), value, by, threads); }
  template <class T> static __WAVECHECK_INLINE T shfl_xor(T value, int by) { return __shfl_xor_sync(lanes(), value, by, threads); }
};

__WAVECHECK_INLINE thread_block this_thread_block() { return {}; }
template <unsigned threads> __WAVECHECK_INLINE thread_block_tile<threads> tiled_partition(thread_block) { return {}; }
template <class Group> __WAVECHECK_INLINE void sync(const Group& group) { group.sync(); }
} // namespace cooperative_groups

#endif
