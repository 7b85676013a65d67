// Two overrides of an abstract method, each with an array of its own.
constexpr unsigned THREADS = 64;

struct Permutation {
  __device__ virtual int apply(int value) const = 0;
};

struct Mirror : Permutation {
  __device__ __noinline__ int apply(int value) const override {
    __shared__ int mirrored[THREADS];
    mirrored[threadIdx.x] = value;
    __syncthreads();
    return mirrored[THREADS - 1 - threadIdx.x];
  }
};

struct Rotation : Permutation {
  __device__ __noinline__ int apply(int value) const override {
    __shared__ int rotated[THREADS];
    rotated[threadIdx.x] = value;
    __syncthreads();
    return rotated[(threadIdx.x + 1) % THREADS];
  }
};

extern "C" __global__ void virtual_call(int* out) {
  const Mirror mirror;
  const Rotation rotation;
  const Permutation* const all[] = {&mirror, &rotation};
  out[blockIdx.x * THREADS + threadIdx.x] = all[blockIdx.x]->apply(threadIdx.x);
}
