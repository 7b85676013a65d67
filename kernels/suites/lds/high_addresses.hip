// An over-aligned array behind one of more than 32 KiB, whose size leaves a gap. Its address needs
// all 16 bits of a slot, and a second kernel has it without the large one.
constexpr unsigned THREADS = 64;

static __device__ __noinline__ unsigned& large(unsigned t) {
  __shared__ __align__(128) unsigned cells[128 * THREADS + 3];
  return cells[128 * t];
}

static __device__ __noinline__ unsigned& small(unsigned t) {
  __shared__ __align__(64) unsigned cells[THREADS];
  return cells[t];
}

extern "C" __global__ void both(unsigned* out) {
  const unsigned t = threadIdx.x, far = THREADS - 1 - t;
  large(t) = t;
  small(t) = 1000 * t;
  __syncthreads();
  const volatile size_t address = (size_t)&small(0);
  out[t] = large(far) + small(far) + address % 64;
}

extern "C" __global__ void small_only(unsigned* out) {
  small(threadIdx.x) = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = small(THREADS - 1 - threadIdx.x);
}
