//! HIP's side of the launch routine.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::ptr;

use device::{Code, DeviceInfo, DeviceType, Driver, Gpu, Launch, Runner};
use lowering::{KernelMetadata, Toolchain, kernel_metadata};
use results::{Cause, Finding};

use super::bindings::{
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, hipEvent_t, hipFunction_t, hipModule_t,
};
use super::runtime::{Runtime, call, query};
use crate::devices::gpu::{DriverError, DriverResult, c_string};

pub(crate) const TYPE: DeviceType =
    DeviceType { name: "hip", find, open: |device| Ok(Box::new(Runner::new(Hip::open(device)?))) };

/// The most stack that every runtime lets a thread have on every GPU, in whole units of 16 bytes.
const MOST_STACK: u64 = 128 * 1024 - 80;

/// `HIP_LAUNCH_PARAM_BUFFER_POINTER`, `HIP_LAUNCH_PARAM_BUFFER_SIZE` and `HIP_LAUNCH_PARAM_END`.
const EXTRA_KEYS: [usize; 3] = [1, 2, 3];

const NO_HOSTCALL: &str = ": the kernel asks for a hostcall buffer, as `printf`, `assert` and \
                           `malloc` do, and HIP has none on a host without PCIe atomics";

fn find(_: &Toolchain) -> Result<Vec<DeviceInfo>, String> {
    let runtime = Runtime::get()?;
    let count = call!(runtime, hipInit(0)).and_then(|()| query!(runtime, hipGetDeviceCount(0)));
    let no_gpu = format!("{} sees no GPU", runtime.path.display());
    let count = count.map_err(|why| format!("{no_gpu}: {why}"))?;
    let found: DriverResult<Vec<_>> =
        (0..count).map(|ordinal| describe(runtime, ordinal)).collect();
    Some(found.map_err(|why| why.to_string())?).filter(|found| !found.is_empty()).ok_or(no_gpu)
}

fn describe(runtime: &Runtime, ordinal: i32) -> DriverResult<DeviceInfo> {
    let version = query!(runtime, hipRuntimeGetVersion(0))?;
    let (major, minor) = (version / 10_000_000, version / 100_000 % 100);
    let mut name = [0u8; 256];
    call!(runtime, hipDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, ordinal))?;
    let id = runtime.target_id(ordinal)?;
    let gpu = Gpu {
        ordinal,
        model: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        architecture: id.split(':').next().unwrap_or_default().to_owned(),
        driver: format!("HIP {major}.{minor}"),
        code_object: match (major, minor) {
            // ROCm 6.0 loads version 5, but cannot launch a kernel that has `hidden_dynamic_lds_size`.
            (..6, _) | (6, 0) => Some(4),
            (6, ..3) => Some(5),
            _ => None,
        },
    };
    Ok(DeviceInfo {
        name: TYPE.name.to_owned(),
        targets: id.parse().or_else(|_| gpu.architecture.parse()).into_iter().collect(),
        gpu: Some(gpu),
    })
}

struct Hip(&'static Runtime);

struct Module {
    runtime: &'static Runtime,
    raw: hipModule_t,
    kernels: Vec<KernelMetadata>,
    /// The runtime may go back to the code object for as long as the module is loaded.
    _image: Vec<u8>,
}

struct Kernel {
    raw: hipFunction_t,
    metadata: KernelMetadata,
}

struct Event(&'static Runtime, hipEvent_t);

impl Hip {
    fn open(device: &DeviceInfo) -> Result<Self, Finding> {
        let runtime = Runtime::get().map_err(|why| Cause::Fault.because(why))?;
        call!(runtime, hipInit(0))?;
        call!(runtime, hipSetDevice(device.gpu.as_ref().map_or(0, |gpu| gpu.ordinal)))?;
        Ok(Self(runtime))
    }
}

fn device_pointer(address: u64) -> *mut c_void {
    ptr::without_provenance_mut(address as usize)
}

impl Driver for Hip {
    type Module = Module;
    type Kernel = Kernel;
    type Error = DriverError;

    fn load(&mut self, code: &Code) -> DriverResult<Module> {
        let image = code.binary.clone().unwrap_or_default();
        let kernels = kernel_metadata(&image).map_err(|why| DriverError {
            call: "loading the code object",
            error: why.to_string(),
        })?;
        let raw = query!(self.0, hipModuleLoadData(ptr::null_mut(), image.as_ptr().cast()))?;
        Ok(Module { runtime: self.0, raw, kernels, _image: image })
    }

    fn kernel(&mut self, module: &Module, symbol: &str) -> DriverResult<Kernel> {
        let metadata = module.kernels.iter().find(|kernel| kernel.name == symbol).cloned();
        let metadata = metadata.ok_or_else(|| DriverError {
            call: "loading the code object",
            error: format!("no metadata for `{symbol}`"),
        })?;
        let symbol = c_string(symbol)?;
        Ok(Kernel {
            raw: query!(
                self.0,
                hipModuleGetFunction(ptr::null_mut(), module.raw, symbol.as_ptr())
            )?,
            metadata,
        })
    }

    fn lds(&self, kernel: &Kernel) -> DriverResult<Option<u64>> {
        let lds = query!(
            self.0,
            hipFuncGetAttribute(0, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel.raw)
        )?;
        Ok(Some(lds.unsigned_abs().into()))
    }

    fn variable(&self, module: &Module, symbol: &str) -> DriverResult<Range<u64>> {
        let (symbol, mut size) = (c_string(symbol)?, 0);
        query!(
            self.0,
            hipModuleGetGlobal(ptr::null_mut(), &raw mut size, module.raw, symbol.as_ptr())
        )
        .map(|address| address.addr() as u64..(address.addr() + size) as u64)
    }

    fn allocate(&mut self, bytes: usize) -> DriverResult<u64> {
        query!(self.0, hipMalloc(ptr::null_mut(), bytes)).map(|address| address.addr() as u64)
    }

    fn free(&mut self, address: u64) -> DriverResult {
        call!(self.0, hipFree(device_pointer(address)))
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> DriverResult {
        call!(
            self.0,
            hipMemcpyHtoD(device_pointer(address), bytes.as_ptr().cast_mut().cast(), bytes.len())
        )
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> DriverResult {
        call!(
            self.0,
            hipMemcpyDtoH(bytes.as_mut_ptr().cast(), device_pointer(address), bytes.len())
        )
    }

    fn launch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> DriverResult {
        let &Launch { grid: [x, y, z], block: [width, height, depth], dynamic_lds, .. } = launch;
        let stack = (kernel.metadata.stack_bytes + u64::from(launch.stack)).min(MOST_STACK);
        if kernel.metadata.has_dynamic_stack {
            self.0.set_stack(stack as usize)?;
        }
        // The runtime copies each explicit argument from the offset that the metadata gives it.
        let mut packed = kernel
            .metadata
            .pack_arguments(arguments)
            .map_err(|why| DriverError { call: "packing the arguments", error: why.to_string() })?;
        let (mut size, [pointer_key, size_key, end]) =
            (packed.len(), EXTRA_KEYS.map(ptr::without_provenance_mut::<c_void>));
        let mut extra =
            [pointer_key, packed.as_mut_ptr().cast(), size_key, (&raw mut size).cast(), end];
        // ROCm 7 refuses a buffer for a kernel that has only hidden arguments.
        let extra = if arguments.is_empty() { ptr::null_mut() } else { extra.as_mut_ptr() };
        call!(
            self.0,
            hipModuleLaunchKernel(
                kernel.raw,
                x,
                y,
                z,
                width,
                height,
                depth,
                dynamic_lds,
                ptr::null_mut(),
                ptr::null_mut(),
                extra
            )
        )
        .map_err(|mut failed| {
            if kernel.metadata.takes("hidden_hostcall_buffer")
                && failed.error.ends_with("IllegalState")
            {
                failed.error += NO_HOSTCALL;
            }
            failed
        })
    }

    fn synchronize(&mut self) -> DriverResult {
        call!(self.0, hipDeviceSynchronize())
    }

    fn time(&mut self, queue: impl FnOnce(&mut Self) -> DriverResult) -> DriverResult<f32> {
        let event =
            || query!(self.0, hipEventCreate(ptr::null_mut())).map(|raw| Event(self.0, raw));
        let (start, end) = (event()?, event()?);
        call!(self.0, hipEventRecord(start.1, ptr::null_mut()))?;
        queue(self)?;
        call!(self.0, hipEventRecord(end.1, ptr::null_mut()))?;
        call!(self.0, hipEventSynchronize(end.1))?;
        query!(self.0, hipEventElapsedTime(0.0, start.1, end.1))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        _ = call!(self.runtime, hipModuleUnload(self.raw));
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        _ = call!(self.0, hipEventDestroy(self.1));
    }
}
