// Each kernel depends on an undefined value when FAULT is 1. When it is 0, most still load one.
constexpr int THREADS = 128;

// Undefined for thread 0.
static __device__ int from_below() {
  __shared__ volatile int tile[THREADS + 1];
  tile[threadIdx.x + 1] = threadIdx.x + 1;
  __syncthreads();
  const int below = tile[threadIdx.x];
  return FAULT || threadIdx.x > 0 ? below : 0;
}

extern "C" __global__ void result(int* out) { out[threadIdx.x] = from_below(); }

extern "C" __global__ void branch(int* out) {
  out[threadIdx.x] = threadIdx.x;
  if (from_below() == 1000) __trap();
}

extern "C" __global__ void address(int* out) { out[from_below()] = threadIdx.x; }

extern "C" __global__ void stack(int* out) {
  volatile int numbers[THREADS];
  for (int n = FAULT; n < THREADS; n++) numbers[n] = n;
  out[threadIdx.x] = numbers[threadIdx.x];
}

extern "C" __global__ void unwritten(int* out) {
  if (threadIdx.x < THREADS - FAULT) out[threadIdx.x] = threadIdx.x;
}

extern "C" __global__ void bit_field(int* out) {
  struct Packed { unsigned set : 7, unset : 25; };
  __shared__ Packed packed[THREADS];
  packed[THREADS - 1 - threadIdx.x].set = THREADS - 1 - threadIdx.x;
  __syncthreads();
  const Packed copy = packed[threadIdx.x];
  out[threadIdx.x] = FAULT ? copy.unset : copy.set;
}
