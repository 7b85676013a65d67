// A three-dimensional array in a three-dimensional block, with variable and constant indices.
constexpr int X = 8, Y = 4, Z = 3;

static __device__ __noinline__ int mirror(int value) {
  __shared__ int cube[Z][Y][X + 1];
  cube[threadIdx.z][threadIdx.y][threadIdx.x] = value;
  __syncthreads();
  return cube[Z - 1 - threadIdx.z][Y - 1 - threadIdx.y][X - 1 - threadIdx.x] + 1000 * cube[2][1][5];
}

extern "C" __global__ void cube(int* out) {
  const int i = (threadIdx.z * Y + threadIdx.y) * X + threadIdx.x;
  out[i] = mirror(i);
}
