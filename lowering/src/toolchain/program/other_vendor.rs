//! The other vendor's runtime header, so that one program can be built for every target.

use crate::toolchain::tool::Scratch;
use crate::{Error, Vendor};

/// What both runtimes have after their prefix, with the same meaning.
const SAME: &str = "Success Error_t ErrorInvalidValue ErrorInvalidConfiguration ErrorInvalidDevice \
    ErrorInvalidSymbol ErrorInvalidResourceHandle ErrorMemoryAllocation ErrorNotReady ErrorNoDevice \
    GetLastError PeekAtLastError GetErrorName GetErrorString GetDevice SetDevice GetDeviceCount \
    GetDeviceProperties DeviceGetAttribute DeviceSynchronize DeviceReset DeviceSetLimit DeviceGetLimit \
    LimitStackSize LimitMallocHeapSize RuntimeGetVersion DriverGetVersion Malloc MallocPitch Malloc3D \
    MallocManaged MallocAsync Free FreeAsync HostRegister HostUnregister HostRegisterDefault \
    HostRegisterMapped HostGetDevicePointer MemGetInfo MemAdvise MemPrefetchAsync MemAttachGlobal \
    CpuDeviceId Memcpy MemcpyAsync Memcpy2D Memcpy2DAsync Memcpy3D Memcpy3DAsync Memcpy3DParms \
    MemcpyToSymbol MemcpyToSymbolAsync MemcpyFromSymbol MemcpyFromSymbolAsync MemcpyKind \
    MemcpyHostToHost MemcpyHostToDevice MemcpyDeviceToHost MemcpyDeviceToDevice MemcpyDefault Memset \
    MemsetAsync Memset2D Memset2DAsync Memset3D Memset3DAsync Extent Pos PitchedPtr GetSymbolAddress \
    GetSymbolSize Stream_t StreamCreate StreamCreateWithFlags StreamCreateWithPriority StreamDestroy \
    StreamSynchronize StreamQuery StreamWaitEvent StreamAddCallback StreamDefault StreamNonBlocking \
    StreamPerThread LaunchHostFunc Event_t EventCreate EventCreateWithFlags EventDestroy EventRecord \
    EventSynchronize EventQuery EventElapsedTime EventDefault EventBlockingSync EventDisableTiming \
    LaunchKernel LaunchCooperativeKernel FuncAttributes FuncGetAttributes FuncSetAttribute \
    FuncAttributeMaxDynamicSharedMemorySize OccupancyMaxActiveBlocksPerMultiprocessor \
    OccupancyMaxPotentialBlockSize";

/// HIP's name and CUDA's, where they differ in more.
const DIFFERENT: [[&str; 2]; 15] = [
    ["hipDeviceProp_t", "cudaDeviceProp"],
    ["hipHostMalloc", "cudaMallocHost"],
    ["hipHostMalloc", "cudaHostAlloc"],
    ["hipHostFree", "cudaFreeHost"],
    ["hipHostMallocDefault", "cudaHostAllocDefault"],
    ["hipHostMallocMapped", "cudaHostAllocMapped"],
    ["hipHostMallocPortable", "cudaHostAllocPortable"],
    ["hipErrorOutOfMemory", "cudaErrorMemoryAllocation"],
    ["hipDeviceAttributeWarpSize", "cudaDevAttrWarpSize"],
    ["hipDeviceAttributeMaxThreadsPerBlock", "cudaDevAttrMaxThreadsPerBlock"],
    ["hipDeviceAttributeMultiprocessorCount", "cudaDevAttrMultiProcessorCount"],
    ["hipDeviceAttributeMaxSharedMemoryPerBlock", "cudaDevAttrMaxSharedMemoryPerBlock"],
    ["make_hipExtent", "make_cudaExtent"],
    ["make_hipPos", "make_cudaPos"],
    ["make_hipPitchedPtr", "make_cudaPitchedPtr"],
];

/// What HIP's language has and CUDA's lacks. `cuda_fp16.h` declares shuffles of those names.
const HIP_ON_CUDA: &str = "#include <cuda_runtime.h>
#include <cuda_fp16.h>
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#define hipLaunchKernelGGL(kernel, grid, block, lds, stream, ...) kernel<<<grid, block, lds, stream>>>(__VA_ARGS__)
#define __shfl(...) __shfl_sync(~0u, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0u, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0u, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0u, __VA_ARGS__)
";

/// Writes the other vendor's headers in terms of this one's, into a folder of `scratch`.
pub(in crate::toolchain) fn write(
    vendor: Vendor,
    scratch: &Scratch,
    folder: &str,
) -> Result<(), Error> {
    let same = SAME.split(' ').map(|rest| [format!("hip{rest}"), format!("cuda{rest}")]);
    let pairs = same.chain(DIFFERENT.map(|pair| pair.map(str::to_owned)));
    let (mut text, files, aliases): (String, &[&str], Vec<_>) = match vendor {
        Vendor::Amd => (
            "#include <hip/hip_runtime.h>\n".to_owned(),
            &["cuda.h", "cuda_runtime.h", "cuda_runtime_api.h"],
            pairs.map(|[hip, cuda]| [cuda, hip]).collect(),
        ),
        Vendor::Nvidia => {
            let indices = itertools::iproduct!(
                ["ThreadIdx", "BlockIdx", "BlockDim", "GridDim"],
                ["x", "y", "z"]
            );
            let indices = indices.map(|(name, axis)| {
                [
                    format!("hip{name}_{axis}"),
                    format!("{}{}.{axis}", name[..1].to_lowercase(), &name[1..]),
                ]
            });
            (
                HIP_ON_CUDA.to_owned(),
                &["hip/hip_runtime.h", "hip/hip_runtime_api.h"],
                pairs.chain(indices).collect(),
            )
        }
    };
    for [alias, name] in aliases {
        text += &format!("#ifndef {alias}\n#define {alias} {name}\n#endif\n");
    }
    files
        .iter()
        .try_for_each(|file| scratch.write(&format!("{folder}/{file}"), text.as_bytes()).map(drop))
}
