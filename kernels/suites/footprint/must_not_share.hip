// Two arrays that look as if they were used one after the other, and are not.
#define KERNEL extern "C" __global__ void

constexpr unsigned THREADS = 128;

__shared__ int a[THREADS], b[THREADS];

static __device__ unsigned own() { return blockIdx.x * THREADS + threadIdx.x; }
static __device__ unsigned far() { return THREADS - 1 - threadIdx.x; }

// Nothing separates the last read of `b` from the next round's write of `a`.
KERNEL back_edge(const int* in, int* out) {
  int value = in[own()];
#pragma unroll 1
  for (int round = 0; round < 3; round++) {
    a[threadIdx.x] = value;
    __syncthreads();
    value += a[far()];
    __syncthreads();
    b[threadIdx.x] = value;
    __syncthreads();
    value ^= 3 * b[far()];
  }
  out[own()] = value;
}

// Barriers separate everything, but `a` carries a sum from round to round.
KERNEL carried_between_rounds(const int* in, int* out) {
  int value = in[own()];
#pragma unroll 1
  for (int round = 0; round < 3; round++) {
    value = a[threadIdx.x] = value + (round > 0 ? a[threadIdx.x] : 0);
    __syncthreads();
    b[threadIdx.x] = 7 * value;
    __syncthreads();
    value = b[far()] % 1000;
    __syncthreads();
  }
  out[own()] = value;
}

static __device__ __noinline__ int through_a(int value) {
  volatile int& cell = a[threadIdx.x % 64];
  cell = value;
  return cell + 1;
}

static __device__ __noinline__ int through_b(int value) {
  volatile int& cell = b[threadIdx.x % 64];
  cell = 2 * value;
  return cell + 2;
}

// No thread uses both, but the two halves of the workgroup run at the same time.
KERNEL divergent_arms(const int* in, int* out) {
  out[own()] = threadIdx.x < 64 ? through_a(in[own()]) : through_b(in[own()]);
}

// All threads choose alike, but they choose again, and find what they left.
KERNEL choice_in_a_loop(const int* in, int* out) {
  int value = in[own()];
#pragma unroll 1
  for (int round = 0; round < 4; round++) {
    if (round % 2) value = a[threadIdx.x] = value + (round > 1 ? a[threadIdx.x] : 1);
    else value = b[far()] = value * 3 + (round > 1 ? b[far()] : 2);
    __syncthreads();
  }
  out[own()] = value;
}

// The choice comes from memory, which gives the two halves different answers.
KERNEL choice_from_memory(const int* in, int* out) {
  out[own()] = in[threadIdx.x / 64] ? through_a(in[own()]) : through_b(in[own()]);
}

// Only one of the workgroups takes the barrier in the middle.
KERNEL conditional_barrier(const int* in, int* out) {
  a[threadIdx.x] = in[own()];
  __syncthreads();
  const int value = a[far()];
  if (blockIdx.x == 0) __syncthreads();
  b[threadIdx.x] = value + 1;
  __syncthreads();
  out[own()] = b[(threadIdx.x + 1) % THREADS];
}

static __device__ __noinline__ void wait_unless(bool is_hurried) {
  if (is_hurried) return;
  __syncthreads();
}

// The same, with the barrier in a function that may return first.
KERNEL barrier_in_callee(const int* in, int* out) {
  a[threadIdx.x] = in[own()];
  __syncthreads();
  const int value = a[far()];
  wait_unless(blockIdx.x == 1);
  b[threadIdx.x] = value + 1;
  __syncthreads();
  out[own()] = b[(threadIdx.x + 1) % THREADS];
}

// `a` is last named in the first phase, but is read in the last through a pointer kept in memory.
KERNEL stored_address(const int* in, int* out) {
  int* volatile kept[2];
  kept[0] = a;
  kept[1] = a + 1;
  a[threadIdx.x] = in[own()];
  __syncthreads();
  b[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int value = b[far()];
  __syncthreads();
  out[own()] = 1000 * value + kept[threadIdx.x % 2][far() / 2];
}

// One instruction uses both.
KERNEL copied_across(const int* in, int* out) {
  a[threadIdx.x] = in[own()];
  __syncthreads();
  if (threadIdx.x < 2) __builtin_memcpy(b + 64 * threadIdx.x, a + 64 * (1 - threadIdx.x), 64 * sizeof(int));
  __syncthreads();
  out[own()] = b[threadIdx.x];
}

// A wave's barrier says nothing of the other waves.
KERNEL wave_barrier_only(const int* in, int* out) {
  a[threadIdx.x] = in[own()];
  __syncthreads();
  const int value = a[far()];
  __syncwarp();
  b[threadIdx.x] = value + 1;
  __syncthreads();
  out[own()] = b[(threadIdx.x + 1) % THREADS];
}
