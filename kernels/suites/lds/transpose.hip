// A tiled transpose of a matrix whose sides are no multiple of the tile's.
constexpr unsigned TILE = 16;

static __device__ __noinline__ float flip(float value) {
  __shared__ float tile[TILE][TILE + 1];
  tile[threadIdx.y][threadIdx.x] = value;
  __syncthreads();
  return tile[threadIdx.x][threadIdx.y];
}

extern "C" __global__ void transpose(const float* in, float* out, unsigned rows, unsigned columns) {
  unsigned row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  const float value = flip(row < rows && column < columns ? in[row * columns + column] : 0);
  row = blockIdx.y * TILE + threadIdx.x;
  column = blockIdx.x * TILE + threadIdx.y;
  if (row < rows && column < columns) out[column * rows + row] = value;
}
