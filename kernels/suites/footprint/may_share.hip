// Two arrays that are used one after the other, in ways that are easy to lose sight of.
#define KERNEL extern "C" __global__ void

constexpr unsigned THREADS = 128;

__shared__ int a[THREADS];
__shared__ float b[THREADS];

static __device__ unsigned own() { return blockIdx.x * THREADS + threadIdx.x; }
static __device__ unsigned far() { return THREADS - 1 - threadIdx.x; }

static __device__ __noinline__ int mirror(void* scratch, int value) {
  __builtin_memcpy((int*)scratch + threadIdx.x, &value, sizeof value);
  __syncthreads();
  __builtin_memcpy(&value, (int*)scratch + far(), sizeof value);
  return value + threadIdx.x;
}

// One helper works on each in turn.
KERNEL lent_to_one_helper(const int* in, int* out, int) {
  const int value = mirror(a, in[own()]);
  __syncthreads();
  out[own()] = mirror(b, 3 * value);
}

// Once the two share bytes, these promises are false, and the back end must not act on them.
static __device__ __noinline__ int in_turn(const int* __restrict__ first, float* __restrict__ second) {
  const int value = first[far()];
  __syncthreads();
  second[threadIdx.x] = threadIdx.x;
  __syncthreads();
  return 1000 * value + (int)second[(threadIdx.x + 1) % THREADS];
}

KERNEL restrict_parameters(const int* in, int* out, int) {
  a[threadIdx.x] = in[own()];
  __syncthreads();
  out[own()] = in_turn(a, b);
}

__device__ __noinline__ int through_a(int value) {
  a[threadIdx.x] = value;
  __syncthreads();
  value = a[far()];
  __syncthreads();
  return value + threadIdx.x;
}

__device__ __noinline__ int through_b(int value) {
  b[threadIdx.x] = 2 * value;
  __syncthreads();
  value = b[far()];
  __syncthreads();
  return value;
}

// The module has both orders, but each kernel has only one.
KERNEL one_order(const int* in, int* out, int) { out[own()] = through_b(through_a(in[own()])); }
KERNEL other_order(const int* in, int* out, int) { out[own()] = through_a(through_b(in[own()])); }

KERNEL chosen_by_argument(const int* in, int* out, int mode) {
  out[own()] = (mode + blockIdx.x) % 2 ? through_a(in[own()]) : through_b(in[own()]);
}
