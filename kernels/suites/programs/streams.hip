// Two streams work on the halves of one buffer, and a third waits for both.
#include "check.h"

constexpr int HALF = 64;

__global__ void square(int* data) { data[threadIdx.x] *= data[threadIdx.x]; }

__global__ void sum(const int* data, int* total) {
  extern __shared__ int parts[];
  parts[threadIdx.x] = data[threadIdx.x];
  for (int stride = blockDim.x / 2; stride > 0; stride /= 2) {
    __syncthreads();
    if (threadIdx.x < stride) parts[threadIdx.x] += parts[threadIdx.x + stride];
  }
  if (threadIdx.x == 0) *total = parts[0];
}

// With the argument `unordered`, the third stream does not wait.
int main(int, char** arguments) {
  int *host, *data, *total;
  hipStream_t streams[3];
  hipEvent_t done;
  TRY(hipHostMalloc((void**)&host, 2 * HALF * sizeof(int)));
  TRY(hipMalloc(&data, 2 * HALF * sizeof(int)));
  TRY(hipMalloc(&total, sizeof(int)));
  TRY(hipEventCreateWithFlags(&done, hipEventDisableTiming));
  for (hipStream_t& stream : streams) TRY(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  for (int i = 0; i < 2 * HALF; i++) host[i] = i;

  for (int half = 0; half < 2; half++) {
    int start = half * HALF;
    TRY(hipMemcpyAsync(data + start, host + start, HALF * sizeof(int), hipMemcpyHostToDevice, streams[half]));
    square<<<1, HALF, 0, streams[half]>>>(data + start);
    TRY(hipEventRecord(done, streams[half]));
    if (strcmp(arguments[1], "unordered") != 0) TRY(hipStreamWaitEvent(streams[2], done, 0));
  }
  sum<<<1, 2 * HALF, 2 * HALF * sizeof(int), streams[2]>>>(data, total);
  TRY(hipMemcpyAsync(host, total, sizeof(int), hipMemcpyDeviceToHost, streams[2]));
  TRY(hipStreamSynchronize(streams[2]));
  printf("the sum is %d\n", host[0]);
}
