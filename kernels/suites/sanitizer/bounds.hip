// Each kernel leaves its memory when FAULT is 1, and is correct when it is 0.
constexpr int THREADS = 128;

extern "C" __global__ void lds_neighbour(int* out) {
  __shared__ int first[THREADS], second[THREADS];
  first[threadIdx.x] = second[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = first[threadIdx.x + FAULT] + second[THREADS - 1 - threadIdx.x];
}

extern "C" __global__ void dynamic_lds(int* out) {
  extern __shared__ int tile[];
  tile[threadIdx.x + FAULT] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x + FAULT];
}

extern "C" __global__ void buffer(const int* in, int* out) { out[threadIdx.x] = in[threadIdx.x + FAULT]; }

extern "C" __global__ void stack_slot(const int* in, int* out) {
  volatile int squares[THREADS];
  for (int n = 0; n < THREADS; n++) squares[n] = n * n;
  out[threadIdx.x] = squares[in[threadIdx.x] + FAULT];
}

extern "C" __global__ void misaligned(const int* in, int* out) {
  out[threadIdx.x] = *(const int*)((const char*)in + (FAULT ? 2 : 4) * threadIdx.x);
}
