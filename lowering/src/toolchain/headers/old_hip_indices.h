// Stands in front of HIP's amd_hip_runtime.h. In HIP 5.2, `threadIdx.x` is an object that converts to
// a number, which `printf` cannot take. Later versions make it a number, and so does this.
#pragma once
#pragma clang system_header
#include <hip/hip_version.h>

#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR > 502
#include_next <hip/amd_detail/amd_hip_runtime.h>
#else

#define threadIdx __old_threadIdx
#define blockIdx __old_blockIdx
#define blockDim __old_blockDim
#define gridDim __old_gridDim
#include_next <hip/amd_detail/amd_hip_runtime.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim

template <class Read> struct __wavecheck_indices {
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;
  static __device__ __forceinline__ unsigned get_x() { return Read{}(0); }
  static __device__ __forceinline__ unsigned get_y() { return Read{}(1); }
  static __device__ __forceinline__ unsigned get_z() { return Read{}(2); }
  __device__ operator dim3() const { return dim3(get_x(), get_y(), get_z()); }
};
static constexpr __wavecheck_indices<__HIP_ThreadIdx> threadIdx{};
static constexpr __wavecheck_indices<__HIP_BlockIdx> blockIdx{};
static constexpr __wavecheck_indices<__HIP_BlockDim> blockDim{};
static constexpr __wavecheck_indices<__HIP_GridDim> gridDim{};

#endif
