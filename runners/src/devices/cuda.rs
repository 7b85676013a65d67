//! `cuda`: NVIDIA GPUs, through the driver API.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr;

use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUresult};
use device::{Code, DeviceInfo, DeviceType, Gpu, Launch};
use lowering::{Target, Tool, Toolchain, Vendor};

use super::gpu::{Driver, DriverError, DriverResult, Footprint, GpuDevice, c_string};

pub(super) const TYPE: DeviceType = DeviceType {
    name: "cuda",
    find,
    open: |device| Ok(Box::new(GpuDevice::new(Cuda::open(device)?))),
};

/// Makes a driver call, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: the library is present, handles are live, and every pointer is to memory that
        // outlives the call and is as large as the driver's documentation demands.
        match unsafe { sys::$function($($argument),*) } {
            CUresult::CUDA_SUCCESS => Ok(()),
            error => Err(DriverError { call: stringify!($function), error: format!("{error:?}") }),
        }
    }};
}

/// Makes a driver call whose first argument receives the result.
macro_rules! query {
    ($function:ident($initial:expr $(, $argument:expr)*)) => {{
        let mut result = $initial;
        call!($function(&raw mut result $(, $argument)*)).map(|()| result)
    }};
}

fn find(toolchain: &Toolchain) -> Result<Vec<DeviceInfo>, String> {
    // SAFETY: this only tries to load the driver. Without it, any other call would panic.
    if !unsafe { sys::is_culib_present() } {
        return Err("NVIDIA's driver, libcuda.so.1, is not installed".to_owned());
    }
    let has_cubins = toolchain.path(Tool::Ptxas).is_ok();
    let count = call!(cuInit(0))
        .and_then(|()| query!(cuDeviceGetCount(0)))
        .map_err(|why| why.to_string())?;
    let found: DriverResult<Vec<_>> =
        (0..count).map(|ordinal| describe(ordinal, has_cubins)).collect();
    Some(found.map_err(|why| why.to_string())?)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| "the driver sees no GPU".to_owned())
}

fn describe(ordinal: i32, has_cubins: bool) -> DriverResult<DeviceInfo> {
    let device = query!(cuDeviceGet(0, ordinal))?;
    let major = query!(cuDeviceGetAttribute(
        0,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        device
    ))?;
    let minor = query!(cuDeviceGetAttribute(
        0,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        device
    ))?;
    let version = query!(cuDriverGetVersion(0))?;
    let mut name = [0u8; 256];
    call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device))?;
    let gpu = Gpu {
        ordinal,
        model: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        architecture: format!("sm_{major}{minor}"),
        driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
        code_object: None,
    };
    let targets =
        Target::all().filter(|&target| can_load(10 * major + minor, target, has_cubins)).collect();
    Ok(DeviceInfo { name: TYPE.name.to_owned(), targets, gpu: Some(gpu) })
}

/// A cubin runs on later GPUs of its major version, and PTX on any later GPU. Code for a target
/// that ends in `a` runs on that one alone.
fn can_load(capability: i32, target: Target, has_cubins: bool) -> bool {
    let number = target.name().trim_start_matches("sm_");
    match number.trim_end_matches('a').parse::<i32>() {
        Ok(wanted) if target.vendor() == Vendor::Nvidia && !number.ends_with('a') => {
            wanted <= capability && (!has_cubins || wanted / 10 == capability / 10)
        }
        parsed => parsed == Ok(capability),
    }
}

struct Cuda;

struct Module(sys::CUmodule);

struct Event(sys::CUevent);

impl Cuda {
    fn open(device: &DeviceInfo) -> DriverResult<Self> {
        call!(cuInit(0))?;
        let device = query!(cuDeviceGet(0, device.gpu.as_ref().map_or(0, |gpu| gpu.ordinal)))?;
        let context = query!(cuDevicePrimaryCtxRetain(ptr::null_mut(), device))?;
        call!(cuCtxSetCurrent(context)).map(|()| Self)
    }

    fn attribute(kernel: sys::CUfunction, attribute: CUfunction_attribute) -> DriverResult<u64> {
        query!(cuFuncGetAttribute(0, attribute, kernel)).map(|value| value.unsigned_abs().into())
    }
}

impl Driver for Cuda {
    type Module = Module;
    type Kernel = sys::CUfunction;

    fn load(&self, code: &Code) -> DriverResult<Module> {
        let ptx = c_string(code.ptx.as_deref().unwrap_or_default())?;
        let image: *const c_void =
            code.binary.as_ref().map_or(ptx.as_ptr().cast(), |cubin| cubin.as_ptr().cast());
        query!(cuModuleLoadData(ptr::null_mut(), image)).map(Module).map_err(|mut failed| {
            failed.error += " (a cubin needs a driver of at least its ptxas's major version: see `wavecheck devices`)";
            failed
        })
    }

    fn kernel(&self, module: &Module, symbol: &str) -> DriverResult<Self::Kernel> {
        let symbol = c_string(symbol)?;
        query!(cuModuleGetFunction(ptr::null_mut(), module.0, symbol.as_ptr()))
    }

    fn footprint(&self, &kernel: &Self::Kernel) -> DriverResult<Footprint> {
        Ok(Footprint {
            lds: Self::attribute(
                kernel,
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            )?,
            stack: Self::attribute(
                kernel,
                CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
            )?,
        })
    }

    fn variable(&self, module: &Module, symbol: &str) -> DriverResult<u64> {
        let symbol = c_string(symbol)?;
        query!(cuModuleGetGlobal_v2(0, ptr::null_mut(), module.0, symbol.as_ptr()))
    }

    fn allocate(&self, bytes: usize) -> DriverResult<u64> {
        query!(cuMemAlloc_v2(0, bytes))
    }

    fn free(&self, address: u64) {
        _ = call!(cuMemFree_v2(address));
    }

    fn upload(&self, address: u64, bytes: &[u8]) -> DriverResult {
        call!(cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> DriverResult {
        call!(cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()))
    }

    fn set_stack(&self, bytes: u64) -> DriverResult {
        call!(cuCtxSetLimit(sys::CUlimit::CU_LIMIT_STACK_SIZE, bytes as usize))
    }

    fn launch(
        &self,
        &kernel: &Self::Kernel,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> DriverResult {
        let &Launch { grid: [x, y, z], block: [width, height, depth], dynamic_lds, .. } = launch;
        // A kernel has to opt in to more than 48 KiB in all.
        let opt_in = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        if dynamic_lds > 0 && u64::from(dynamic_lds) > Self::attribute(kernel, opt_in)? {
            call!(cuFuncSetAttribute(kernel, opt_in, dynamic_lds as i32))?;
        }
        let mut each: Vec<*mut c_void> =
            arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let list = if each.is_empty() { ptr::null_mut() } else { each.as_mut_ptr() };
        call!(cuLaunchKernel(
            kernel,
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
        ))
    }

    fn synchronize(&self) -> DriverResult {
        call!(cuCtxSynchronize())
    }

    fn time(&self, queue: impl FnOnce() -> DriverResult) -> DriverResult<f32> {
        let event = || query!(cuEventCreate(ptr::null_mut(), 0)).map(Event);
        let (start, end) = (event()?, event()?);
        call!(cuEventRecord(start.0, ptr::null_mut()))?;
        queue()?;
        call!(cuEventRecord(end.0, ptr::null_mut()))?;
        call!(cuEventSynchronize(end.0))?;
        query!(cuEventElapsedTime(0.0, start.0, end.0))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        _ = call!(cuModuleUnload(self.0));
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        _ = call!(cuEventDestroy_v2(self.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_follow_binary_and_ptx_compatibility() {
        let loadable = |capability, has_cubins| {
            Vec::from_iter(
                Target::all().filter(|&it| can_load(capability, it, has_cubins)).map(Target::name),
            )
        };
        assert_eq!(loadable(86, true), ["sm_80", "sm_86"]);
        assert_eq!(loadable(90, true), ["sm_90", "sm_90a"]);
        assert_eq!(loadable(80, false), ["sm_70", "sm_72", "sm_75", "sm_80"]);
    }
}
