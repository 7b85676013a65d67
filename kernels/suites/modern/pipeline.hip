// Two tiles of LDS, one of which is filled while the other is read. From sm_80 on, the copies are
// asynchronous, and a thread learns of them by waiting or through an mbarrier.
constexpr int BLOCK = 64, TILES = 4;

enum class Wait { ForGroup, OnBarrier };

#if __CUDA_ARCH__ >= 800
static __device__ unsigned offset_of(void* shared) {
  return (unsigned long)(__attribute__((address_space(3))) void*)shared;
}

static __device__ void fetch(int* to, const int* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(offset_of(to)), "l"(from) : "memory");
}

static __device__ void prepare(long* gate) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(offset_of(gate)), "n"(BLOCK) : "memory");
}

template <Wait wait> static __device__ void finish_fetches(long* gate) {
  if (wait == Wait::ForGroup) {
    asm volatile("cp.async.commit_group; cp.async.wait_group 0;" ::: "memory");
    return __syncthreads();
  }
  long phase;
  asm volatile("cp.async.mbarrier.arrive.shared.b64 [%1]; mbarrier.arrive.shared.b64 %0, [%1];"
               : "=l"(phase) : "r"(offset_of(gate)) : "memory");
  for (int is_open = 0; !is_open;) {
    asm volatile("{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                 : "=r"(is_open) : "r"(offset_of(gate)), "l"(phase) : "memory");
  }
}
#else
static __device__ void fetch(int* to, const int* from) { *to = __builtin_nontemporal_load(from); }
static __device__ void prepare(long*) {}
template <Wait> static __device__ void finish_fetches(long*) { __syncthreads(); }
#endif

template <Wait wait> __global__ void mirror_and_add(const int* in, int* out) {
  __shared__ int tiles[2][BLOCK];
  __shared__ long gate;
  const unsigned t = threadIdx.x;
  if (t == 0) prepare(&gate);
  __syncthreads();
  fetch(&tiles[0][t], in + t);
  int sum = 0;
  for (int tile = 0; tile < TILES; tile++) {
    finish_fetches<wait>(&gate);
    if (tile + 1 < TILES) fetch(&tiles[~tile & 1][t], in + (tile + 1) * BLOCK + t);
    sum += tiles[tile & 1][BLOCK - 1 - t];
  }
  out[t] = sum;
}
