// Each kernel races when FAULT is 1, and is correct when it is 0.
constexpr int THREADS = 128;

// Keeps the compiler from moving accesses, and orders nothing between threads.
static __device__ void no_barrier() { asm volatile("" ::: "memory"); }

extern "C" __global__ void read_after_write(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  FAULT ? no_barrier() : __syncthreads();
  out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

extern "C" __global__ void write_after_read(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int opposite = tile[THREADS - 1 - threadIdx.x];
  FAULT ? no_barrier() : __syncthreads();
  tile[threadIdx.x] = opposite;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x];
}

// Lanes that run in lockstep would get this right.
extern "C" __global__ void within_a_wave(int* out) {
  __shared__ int tile[THREADS];
  tile[threadIdx.x] = threadIdx.x;
  FAULT ? no_barrier() : __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

// Workgroups may all store the same values, but not different ones.
extern "C" __global__ void between_workgroups(int* out) {
  out[threadIdx.x] = threadIdx.x + (FAULT ? blockIdx.x : 0);
}

extern "C" __global__ void counter(int* total) {
  if (FAULT && threadIdx.x == 77) *total += 1;
  else atomicAdd(total, 1);
}

extern "C" __global__ void message(int* flag, int* mailbox, int* out) {
  if (blockIdx.x == 0) {
    *mailbox = 42;
    FAULT ? no_barrier() : __threadfence();
    atomicExch(flag, 1);
  } else {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence();
    *out = *mailbox;
  }
}

// Every thread reads while thread 0 writes. Only with the fault does another use what it read.
extern "C" __global__ void speculated_read(int* out) {
  __shared__ volatile int cell;
  if (threadIdx.x == 0) cell = 1;
  const int seen = cell;
  out[threadIdx.x] = threadIdx.x == (FAULT ? 70 : 0) ? seen : 1;
}
