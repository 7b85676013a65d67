// Makes the mistake that its argument names. A GPU would let most of them pass.
#include "check.h"

__global__ void increment(int* data) { data[threadIdx.x]++; }

int main(int, char** arguments) {
  auto is = [&](const char* name) { return strcmp(arguments[1], name) == 0; };
  int host[65] = {}, *data;
  TRY(hipMalloc(&data, 64 * sizeof(int)));
  if (!is("unset")) TRY(hipMemcpy(data, host, (is("long-copy") ? 65 : 64) * sizeof(int), hipMemcpyHostToDevice));
  if (is("freed")) TRY(hipFree(data));
  increment<<<is("racy") ? 2 : 1, 64>>>(data);
  TRY(hipMemcpy(host, data, 64 * sizeof(int), hipMemcpyDeviceToHost));
  if (is("crash")) abort();
  CHECK(host[0] == (is("wrong") ? 2 : 1));
}
