// A row's RMS norm as inference engines write it: 16-bit floats in wide loads, and a sum by shuffles.
struct alignas(16) Pack {
  ELEMENT at[8];
};

static __device__ float block_sum(float value) {
  __shared__ float of_wave[8];
  for (int by = warpSize / 2; by > 0; by /= 2) value += __shfl_xor(value, by);
  if (threadIdx.x % warpSize == 0) of_wave[threadIdx.x / warpSize] = value;
  __syncthreads();
  value = 0;
  for (unsigned wave = 0; wave < blockDim.x / warpSize; wave++) value += of_wave[wave];
  return value;
}

__global__ void normalise(const Pack* in, Pack* out) {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  Pack pack = in[at];
  float squares = 0;
  for (float x : pack.at) squares += x * x;
  const float scale = 1 / __builtin_sqrtf(block_sum(squares) / (8 * blockDim.x));
  for (auto& x : pack.at) x = (float)x * scale;
  out[at] = pack;
}
