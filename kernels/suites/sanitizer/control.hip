// Each kernel hangs or faults when FAULT is 1, and is correct when it is 0.

// Without the fault, the threads that miss the barrier have exited.
extern "C" __global__ void skipped_barrier(const int* in, int* out) {
  out[threadIdx.x] = in[threadIdx.x];
  if (!FAULT && threadIdx.x >= 16) return;
  if (threadIdx.x < 16) __syncthreads();
  out[threadIdx.x] = threadIdx.x;
}

template <int SIDE> static __device__ __attribute__((noinline)) int meet(int value) {
  __syncthreads();
  return value + SIDE;
}

// Whole waves may wait at different barriers; parts of one may not.
extern "C" __global__ void two_barriers(const int* in, int* out) {
  const int value = in[threadIdx.x];
  out[threadIdx.x] = threadIdx.x < (FAULT ? 16 : 64) ? meet<0>(value) : meet<1>(value - 1);
}

extern "C" __global__ void trap(const int* in, int* out) {
  if (in[threadIdx.x] + FAULT >= 128) __trap();
  out[threadIdx.x] = in[threadIdx.x];
}

static __device__ __attribute__((noinline)) int count_down(int n) {
  volatile int step = 1;
  return n == 0 ? 0 : count_down(n - 1) + step;
}

extern "C" __global__ void deep_recursion(const int* in, int* out) {
  out[threadIdx.x] = in[threadIdx.x] - 4 + count_down(in[4] - 5 * FAULT);
}

extern "C" __global__ void endless_wait(int* in, int* out) {
  while (atomicAdd(&in[threadIdx.x], 0) != threadIdx.x + FAULT) {}
  out[threadIdx.x] = threadIdx.x;
}
