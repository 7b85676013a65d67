// Every kind of memory, and copies and fills in one to three dimensions.
#include "check.h"

__constant__ int step;
__device__ int launches = 40;

__global__ void add(int* data) {
  data[threadIdx.x] += step;
  if (threadIdx.x == 0) launches++;
}

static void kinds() {
  int *pinned, *managed, *seen, own[4] = {}, five = 5, counted = 0;
  TRY(hipMemcpyToSymbol(HIP_SYMBOL(step), &five, sizeof five));
  TRY(hipHostMalloc((void**)&pinned, sizeof own));
  TRY(hipMallocManaged((void**)&managed, sizeof own));
  TRY(hipHostRegister(own, sizeof own, hipHostRegisterMapped));
  TRY(hipHostGetDevicePointer((void**)&seen, own, 0));
  for (int i = 0; i < 4; i++) pinned[i] = i, managed[i] = 10 * i, own[i] = 100 * i;
  add<<<1, 4>>>(pinned);
  add<<<1, 4>>>(managed);
  add<<<1, 4>>>(seen);
  TRY(hipDeviceSynchronize());
  CHECK(pinned[3] == 8 && managed[3] == 35 && own[3] == 305);
  TRY(hipMemcpyFromSymbol(&counted, HIP_SYMBOL(launches), sizeof counted));
  CHECK(counted == 43);
  TRY(hipHostUnregister(own));
  TRY(hipFree(managed));
  TRY(hipHostFree(pinned));
}

static void rows() {
  char in[3][4] = {"abc", "def", "ghi"}, out[3][5], *device;
  size_t pitch;
  TRY(hipMallocPitch((void**)&device, &pitch, 5, 3));
  TRY(hipMemset2D(device, pitch, '.', 5, 3));
  TRY(hipMemcpy2D(device + 1, pitch, in, 4, 3, 3, hipMemcpyHostToDevice));
  TRY(hipMemcpy2D(out, 5, device, pitch, 5, 3, hipMemcpyDeviceToHost));
  CHECK(memcmp(out, ".abc..def..ghi.", sizeof out) == 0);
  TRY(hipFree(device));
}

static void volume() {
  char in[] = "abcd", out[3][2][2];
  hipPitchedPtr device;
  TRY(hipMalloc3D(&device, make_hipExtent(2, 2, 3)));
  TRY(hipMemset3D(device, '.', make_hipExtent(2, 2, 3)));
  hipMemcpy3DParms copy = {};
  copy.srcPtr = make_hipPitchedPtr(in, 1, 1, 2), copy.dstPtr = device, copy.dstPos = make_hipPos(1, 0, 1);
  copy.extent = make_hipExtent(1, 2, 2), copy.kind = hipMemcpyHostToDevice;
  TRY(hipMemcpy3D(&copy));
  copy.srcPtr = device, copy.dstPtr = make_hipPitchedPtr(out, 2, 2, 2), copy.dstPos = make_hipPos(0, 0, 0);
  copy.extent = make_hipExtent(2, 2, 3), copy.kind = hipMemcpyDeviceToHost;
  TRY(hipMemcpy3D(&copy));
  CHECK(memcmp(out, ".....a.b.c.d", sizeof out) == 0);
  TRY(hipFree(device.ptr));
}

static void refusals() {
  void* huge;
  CHECK(hipMalloc(&huge, size_t(1) << 50) == hipErrorOutOfMemory);
  CHECK(hipGetLastError() == hipErrorOutOfMemory && hipGetLastError() == hipSuccess);
  CHECK(hipSetDevice(999) == hipErrorInvalidDevice);
  add<<<1, 2048>>>(nullptr);
  CHECK(hipGetLastError() != hipSuccess);
}

int main() {
  kinds();
  rows();
  volume();
  refusals();
  puts("PASS");
}
