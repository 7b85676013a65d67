// A cooperative launch as large as the GPU holds, whose workgroups read each other's values.
#include "check.h"
#ifdef __HIP__
#include <hip/hip_cooperative_groups.h>
#else
#include <cooperative_groups.h>
#endif

__global__ void reverse(int* data) {
  int own = blockIdx.x * blockDim.x + threadIdx.x, value = data[gridDim.x * blockDim.x - 1 - own];
  cooperative_groups::this_grid().sync();
  data[own] = value;
  if (own == 0) printf("reversed by %s\n", "all");
}

int main() {
  int units, *data;
  TRY(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0));
  int len = units * 64;
  TRY(hipMallocManaged((void**)&data, len * sizeof(int)));
  for (int i = 0; i < len; i++) data[i] = i;
  void* arguments[] = {&data};
  TRY(hipLaunchCooperativeKernel((void*)reverse, dim3(units), dim3(64), arguments, 0, 0));
  TRY(hipDeviceSynchronize());
  for (int i = 0; i < len; i++) CHECK(data[i] == len - 1 - i);
}
