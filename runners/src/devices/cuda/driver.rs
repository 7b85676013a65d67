//! CUDA's side of the launch routine.

use std::ffi::{CStr, c_uint, c_void};
use std::ops::Range;
use std::ptr;

use device::{Code, DeviceInfo, DeviceType, Driver, Gpu, Launch, Runner};
use lowering::{PtxFunctions, Target, Tool, Toolchain};
use results::{Cause, Finding};

use super::compatibility::{can_load, ptx_for_driver};
use super::library::{Handle, Library, call, query};
use crate::devices::gpu::{DriverError, DriverResult, c_string};

pub(crate) const TYPE: DeviceType = DeviceType {
    name: "cuda",
    find,
    open: |device| Ok(Box::new(Runner::new(Cuda::open(device)?))),
};

// Of `CUdevice_attribute`, `CUfunction_attribute` and `CUlimit`.
const CAPABILITY_MAJOR: c_uint = 75;
const CAPABILITY_MINOR: c_uint = 76;
const SHARED_BYTES: c_uint = 1;
const LOCAL_BYTES: c_uint = 3;
const MOST_DYNAMIC_SHARED: c_uint = 8;
const STACK_LIMIT: c_uint = 0;

fn find(toolchain: &Toolchain) -> Result<Vec<DeviceInfo>, String> {
    let (library, has_cubins) = (Library::get()?, toolchain.path(Tool::Ptxas).is_ok());
    let count = call!(library, cuInit(0))
        .and_then(|()| query!(library, cuDeviceGetCount(0)))
        .map_err(|why| why.to_string())?;
    let found: DriverResult<Vec<_>> =
        (0..count).map(|ordinal| describe(library, ordinal, has_cubins)).collect();
    Some(found.map_err(|why| why.to_string())?)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| "the driver sees no GPU".to_owned())
}

fn describe(library: &Library, ordinal: i32, has_cubins: bool) -> DriverResult<DeviceInfo> {
    let device = query!(library, cuDeviceGet(0, ordinal))?;
    let attribute =
        |which| query!(library, cuDeviceGetAttribute(0, which, device)).map(i32::unsigned_abs);
    let capability = 10 * attribute(CAPABILITY_MAJOR)? + attribute(CAPABILITY_MINOR)?;
    let (major, minor) = version(library)?;
    let mut name = [0u8; 256];
    call!(library, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device))?;
    let gpu = Gpu {
        ordinal,
        model: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        architecture: format!("sm_{capability}"),
        driver: format!("CUDA {major}.{minor}"),
        code_object: None,
    };
    let targets =
        Target::all().filter(|&target| can_load(capability, target, has_cubins)).collect();
    Ok(DeviceInfo { name: TYPE.name.to_owned(), targets, gpu: Some(gpu) })
}

/// The newest CUDA that the driver supports.
fn version(library: &Library) -> DriverResult<(u32, u32)> {
    let version = query!(library, cuDriverGetVersion(0))?.unsigned_abs();
    Ok((version / 1000, version % 1000 / 10))
}

struct Cuda {
    library: &'static Library,
    /// The stack size that has been set. It only grows, because changing it is slow.
    stack: u64,
}

struct Module {
    library: &'static Library,
    raw: Handle,
    functions: PtxFunctions,
    /// Whether the driver compiled the PTX in place of the cubin, whose LDS it then cannot confirm.
    replaces_cubin: bool,
}

struct Kernel {
    raw: Handle,
    has_dynamic_stack: bool,
    replaces_cubin: bool,
}

struct Event(&'static Library, Handle);

impl Cuda {
    fn open(device: &DeviceInfo) -> Result<Self, Finding> {
        let library = Library::get().map_err(|why| Cause::Fault.because(why))?;
        call!(library, cuInit(0))?;
        let ordinal = device.gpu.as_ref().map_or(0, |gpu| gpu.ordinal);
        let device = query!(library, cuDeviceGet(0, ordinal))?;
        let context = query!(library, cuDevicePrimaryCtxRetain(ptr::null_mut(), device))?;
        call!(library, cuCtxSetCurrent(context))?;
        Ok(Self { library, stack: 0 })
    }

    fn attribute(&self, kernel: &Kernel, attribute: c_uint) -> DriverResult<u64> {
        query!(self.library, cuFuncGetAttribute(0, attribute, kernel.raw))
            .map(|value| value.unsigned_abs().into())
    }
}

impl Driver for Cuda {
    type Module = Module;
    type Kernel = Kernel;
    type Error = DriverError;

    /// Only the driver knows which cubins it takes. It refuses those of a newer major version of
    /// CUDA, and then gets the PTX, as it would from a fat binary.
    fn load(&mut self, code: &Code) -> DriverResult<Module> {
        let (library, ptx) = (self.library, code.ptx.as_deref().unwrap_or_default());
        let load = |image: &[u8]| {
            query!(library, cuModuleLoadData(ptr::null_mut(), image.as_ptr().cast()))
        };
        let (raw, replaces_cubin) = match code.binary.as_deref().map(load) {
            Some(Ok(raw)) => (raw, false),
            refused => {
                let text = c_string(&ptx_for_driver(ptx, version(library)?))?;
                (load(text.as_bytes_with_nul())?, refused.is_some())
            }
        };
        Ok(Module { library, raw, functions: PtxFunctions::of(ptx), replaces_cubin })
    }

    fn kernel(&mut self, module: &Module, symbol: &str) -> DriverResult<Kernel> {
        let name = c_string(symbol)?;
        Ok(Kernel {
            raw: query!(
                self.library,
                cuModuleGetFunction(ptr::null_mut(), module.raw, name.as_ptr())
            )?,
            has_dynamic_stack: module.functions.has_dynamic_stack(symbol),
            replaces_cubin: module.replaces_cubin,
        })
    }

    fn lds(&self, kernel: &Kernel) -> DriverResult<Option<u64>> {
        Ok(Some(self.attribute(kernel, SHARED_BYTES)?).filter(|_| !kernel.replaces_cubin))
    }

    fn variable(&self, module: &Module, symbol: &str) -> DriverResult<Range<u64>> {
        let (symbol, mut size) = (c_string(symbol)?, 0);
        query!(self.library, cuModuleGetGlobal_v2(0, &raw mut size, module.raw, symbol.as_ptr()))
            .map(|address| address..address + size as u64)
    }

    fn allocate(&mut self, bytes: usize) -> DriverResult<u64> {
        query!(self.library, cuMemAlloc_v2(0, bytes))
    }

    fn free(&mut self, address: u64) -> DriverResult {
        call!(self.library, cuMemFree_v2(address))
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> DriverResult {
        call!(self.library, cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> DriverResult {
        call!(self.library, cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()))
    }

    fn launch(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> DriverResult {
        let &Launch { grid: [x, y, z], block: [width, height, depth], dynamic_lds, .. } = launch;
        // The driver reserves the stack for every thread that the GPU can hold, which is gigabytes.
        if kernel.has_dynamic_stack {
            let stack = self.attribute(kernel, LOCAL_BYTES)? + u64::from(launch.stack);
            if stack > self.stack {
                call!(self.library, cuCtxSetLimit(STACK_LIMIT, stack as usize))?;
                self.stack = stack;
            }
        }
        // A kernel has to opt in to more than 48 KiB in all.
        if dynamic_lds > 0
            && u64::from(dynamic_lds) > self.attribute(kernel, MOST_DYNAMIC_SHARED)?
        {
            call!(
                self.library,
                cuFuncSetAttribute(kernel.raw, MOST_DYNAMIC_SHARED, dynamic_lds as i32)
            )?;
        }
        let mut each: Vec<*mut c_void> =
            arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let list = if each.is_empty() { ptr::null_mut() } else { each.as_mut_ptr() };
        call!(
            self.library,
            cuLaunchKernel(
                kernel.raw,
                x,
                y,
                z,
                width,
                height,
                depth,
                dynamic_lds,
                ptr::null_mut(),
                list,
                ptr::null_mut()
            )
        )
    }

    fn synchronize(&mut self) -> DriverResult {
        call!(self.library, cuCtxSynchronize())
    }

    fn time(&mut self, queue: impl FnOnce(&mut Self) -> DriverResult) -> DriverResult<f32> {
        let event = || {
            query!(self.library, cuEventCreate(ptr::null_mut(), 0))
                .map(|raw| Event(self.library, raw))
        };
        let (start, end) = (event()?, event()?);
        call!(self.library, cuEventRecord(start.1, ptr::null_mut()))?;
        queue(self)?;
        call!(self.library, cuEventRecord(end.1, ptr::null_mut()))?;
        call!(self.library, cuEventSynchronize(end.1))?;
        query!(self.library, cuEventElapsedTime(0.0, start.1, end.1))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        _ = call!(self.library, cuModuleUnload(self.raw));
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        _ = call!(self.0, cuEventDestroy_v2(self.1));
    }
}
