// The rest of what the SDKs' runtime headers declare, under both vendors' names.
//
// Host code is checked and never compiled, so the host API needs no more than its names.
#pragma once
#pragma clang system_header

// NVIDIA's samples look for these before they define their helpers.
#define __DRIVER_TYPES_H__
#define __CUDA_RUNTIME_H__

#define __managed__ __device__
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#define hipLaunchKernelGGL(kernel, grid, block, lds, stream, ...) kernel<<<grid, block, lds, stream>>>(__VA_ARGS__)
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

typedef __hip_bfloat16 __nv_bfloat16, nv_bfloat16;
typedef __hip_bfloat162 __nv_bfloat162, nv_bfloat162;

// The hints to the cache are dropped.
#define __WAVECHECK_LOAD(name) template <class T> __WAVECHECK_INLINE T name(const T* address) { return *address; }
#define __WAVECHECK_STORE(name)                                                                    \
  template <class T> __WAVECHECK_INLINE void name(T* address, typename __wavecheck_same<T>::type value) { *address = value; }
__WAVECHECK_LOAD(__ldg) __WAVECHECK_LOAD(__ldca) __WAVECHECK_LOAD(__ldcg) __WAVECHECK_LOAD(__ldcs) __WAVECHECK_LOAD(__ldlu)
__WAVECHECK_STORE(__stwb) __WAVECHECK_STORE(__stcg) __WAVECHECK_STORE(__stcs) __WAVECHECK_STORE(__stwt)

__WAVECHECK_INLINE unsigned atomicInc(unsigned* address, unsigned limit) {
#ifdef __AMDGCN__
  return __builtin_amdgcn_atomic_inc32(address, limit, __ATOMIC_RELAXED, "agent");
#else
  return __nvvm_atom_inc_gen_ui(address, limit);
#endif
}

struct __wavecheck_properties {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, sharedMemPerBlock, totalConstMem;
  int major, minor, warpSize, multiProcessorCount, clockRate, regsPerBlock, l2CacheSize;
  int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};

#define __WAVECHECK_RUNTIME(api)                                                                   \
  typedef enum api##Error { api##Success, api##ErrorInvalidValue, api##ErrorNotReady } api##Error_t; \
  enum api##MemcpyKind {                                                                           \
    api##MemcpyHostToHost, api##MemcpyHostToDevice, api##MemcpyDeviceToHost,                       \
    api##MemcpyDeviceToDevice, api##MemcpyDefault                                                  \
  };                                                                                               \
  typedef struct __wavecheck_stream* api##Stream_t;                                                \
  typedef struct __wavecheck_event* api##Event_t;                                                  \
  const char *api##GetErrorString(api##Error_t), *api##GetErrorName(api##Error_t);                 \
  int api##ConfigureCall(dim3, dim3, size_t = 0, api##Stream_t = 0);                               \
  int __##api##PushCallConfiguration(dim3, dim3, size_t = 0, api##Stream_t = 0);                   \
  api##Error_t api##Malloc(...), api##MallocManaged(...), api##MallocHost(...), api##MallocPitch(...), \
      api##HostMalloc(...), api##HostAlloc(...), api##Free(...), api##FreeHost(...), api##HostFree(...), \
      api##Memcpy(...), api##MemcpyAsync(...), api##Memcpy2D(...), api##MemcpyToSymbol(...),       \
      api##MemcpyFromSymbol(...), api##Memset(...), api##MemsetAsync(...), api##MemGetInfo(...),   \
      api##GetDevice(...), api##SetDevice(...), api##GetDeviceCount(...), api##GetDeviceProperties(...), \
      api##DeviceSynchronize(...), api##DeviceReset(...), api##GetLastError(...), api##PeekAtLastError(...), \
      api##StreamCreate(...), api##StreamCreateWithFlags(...), api##StreamDestroy(...),            \
      api##StreamSynchronize(...), api##EventCreate(...), api##EventDestroy(...), api##EventRecord(...), \
      api##EventSynchronize(...), api##EventElapsedTime(...), api##LaunchKernel(...), \
      api##DeviceGetAttribute(...);
__WAVECHECK_RUNTIME(hip)
__WAVECHECK_RUNTIME(cuda)
enum { cudaDevAttrComputeMode, cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor };
enum { cudaDevAttrMultiProcessorCount, cudaDevAttrClockRate, cudaDevAttrIntegrated, cudaComputeModeProhibited };
typedef __wavecheck_properties hipDeviceProp_t, cudaDeviceProp;

// The SDKs' headers bring these with them, and sources rely on it.
#if __has_include(<cmath>)
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#endif
