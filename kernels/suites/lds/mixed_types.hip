// Variables of four alignments and odd sizes, each in a function of its own. A layout that ignores
// alignment faults, and one that overlaps them gives wrong sums.
constexpr unsigned THREADS = 33;

struct __align__(16) Pair {
  long long low, high;
};

static __device__ __noinline__ char& flag(unsigned t) {
  __shared__ char flags[THREADS];
  return flags[t];
}

static __device__ __noinline__ short& count(unsigned t) {
  __shared__ short counts[THREADS];
  return counts[t];
}

static __device__ __noinline__ double& weight(unsigned t) {
  __shared__ double weights[THREADS];
  return weights[t];
}

static __device__ __noinline__ Pair& pair(unsigned t) {
  __shared__ Pair pairs[THREADS];
  return pairs[t];
}

extern "C" __global__ void mixed_types(double* out) {
  const unsigned t = threadIdx.x, next = (t + 1) % THREADS;
  flag(t) = t;
  count(t) = 100 * t;
  weight(t) = 0.5 * t;
  pair(t) = {10000ll * t, 1000000ll * t};
  __syncthreads();
  const Pair other = pair(next);
  out[t] = flag(next) + count(next) + weight(next) + other.low + other.high;
}
