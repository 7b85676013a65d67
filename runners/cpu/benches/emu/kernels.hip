// Each kernel takes 256 threads to a workgroup, and two buffers with a word for every thread.
#define KERNEL(name) extern "C" __global__ void name(const unsigned* in, unsigned* out)
#define THREAD (blockIdx.x * 256 + threadIdx.x)

// Integer arithmetic in registers.
KERNEL(hash) {
  unsigned x = in[THREAD];
  for (unsigned round = 0; round < 64; round++) x = (x ^ x >> 15) * 0x2c1b3c6d + round;
  out[THREAD] = x;
}

// Barriers, divergent branches and a call that owns LDS.
__device__ __attribute__((noinline)) unsigned block_scan(unsigned value) {
  __shared__ unsigned sums[256];
  sums[threadIdx.x] = value;
  for (unsigned step = 1; step < 256; step *= 2) {
    __syncthreads();
    if (threadIdx.x >= step) value += sums[threadIdx.x - step];
    __syncthreads();
    sums[threadIdx.x] = value;
  }
  return value;
}
KERNEL(scan) { out[THREAD] = block_scan(in[THREAD]); }

// LDS reads and fused multiply-adds, in 16 by 16 tiles.
KERNEL(matmul) {
  __shared__ float left[16][16], right[16][16];
  unsigned row = threadIdx.x / 16, column = threadIdx.x % 16;
  float sum = 0;
  for (unsigned tile = 0; tile < 8; tile++) {
    left[row][column] = in[THREAD ^ tile * 256];
    right[row][column] = in[tile * 256 + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[row][k] * right[k][column];
    __syncthreads();
  }
  out[THREAD] = sum;
}

// Global memory and little else.
KERNEL(copy) { out[THREAD] = in[THREAD] + 1; }
