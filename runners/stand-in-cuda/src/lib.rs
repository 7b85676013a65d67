//! A stand-in for `libcuda.so.1`, so that tests can drive the `cuda` device without a GPU.
//!
//! The variable `STAND_IN_CUDA` gives the driver's version, the newest PTX that it reads and the
//! GPU's capability, as in `12040 8.4 90`. Like a real driver, it refuses a cubin from a newer major
//! version of CUDA or for another GPU, and newer PTX. What it loads and sets goes to `driver.log`.
//!
//! It executes nothing. Every kernel has 256 bytes of shared memory, and acts as
//! `put(int* out, int at) { out[at] = 7; }`, or fails with the status `at` if that is 200 or more.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_char};
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{env, ptr, slice};

const INVALID_VALUE: u32 = 1;
const INVALID_IMAGE: u32 = 200;
const NO_BINARY_FOR_GPU: u32 = 209;
const UNSUPPORTED_PTX_VERSION: u32 = 222;

/// A kernel's fault, which fails every later call.
static FAULT: AtomicU32 = AtomicU32::new(0);
static MOST_DYNAMIC_SHARED: AtomicU32 = AtomicU32::new(48 * 1024 - 256);

/// A word of `STAND_IN_CUDA`, without its dot.
fn setting(index: usize) -> u32 {
    let word = env::var("STAND_IN_CUDA").ok().and_then(|all| number(all.split(' ').nth(index)?));
    word.unwrap_or_default()
}

fn number(text: &str) -> Option<u32> {
    text.trim().replace('.', "").parse().ok()
}

fn log(line: &str) -> u32 {
    let file = OpenOptions::new().create(true).append(true).open("driver.log");
    _ = file.and_then(|mut file| writeln!(file, "{line}"));
    0
}

fn give<T>(place: &mut T, value: T) -> u32 {
    *place = value;
    FAULT.load(Relaxed)
}

/// Exports functions that return a `CUresult`. Pointers that must be valid are references.
macro_rules! exports {
    ($($name:ident($($parameter:tt: $ty:ty),*) => $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> u32 {
            // SAFETY: the caller passes what the driver's documentation demands.
            #[allow(unused_unsafe)]
            unsafe { $body }
        }
    )*};
}

exports! {
    cuGetErrorName(status: u32, name: &mut *const c_char) => {
        *name = match status {
            UNSUPPORTED_PTX_VERSION => c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION".as_ptr(),
            721 if setting(0) >= 13_000 => c"CUDA_ERROR_TENSOR_MEMORY_LEAK".as_ptr(),
            _ => ptr::null(),
        };
        name.is_null().into()
    };
    cuInit(flags: u32) => flags;
    cuDriverGetVersion(version: &mut u32) => give(version, setting(0));
    cuDeviceGetCount(count: &mut u32) => give(count, 1);
    cuDeviceGet(device: &mut u32, ordinal: u32) => give(device, ordinal);
    cuDeviceGetAttribute(value: &mut u32, attribute: u32, _: u32) => match attribute {
        75 => give(value, setting(2) / 10),
        76 => give(value, setting(2) % 10),
        _ => INVALID_VALUE,
    };
    cuDeviceGetName(name: &mut [u8; 11], _: u32, _: u32) => give(name, *b"a stand-in\0");
    cuDevicePrimaryCtxRetain(context: &mut usize, _: u32) => give(context, 1);
    cuCtxSetCurrent(_: usize) => 0;
    cuCtxSetLimit(limit: u32, bytes: usize) => log(&format!("limit {limit} is {bytes}"));
    cuCtxSynchronize() => FAULT.load(Relaxed);
    cuModuleLoadData(_: &mut usize, image: *const u8) => match *image {
        0x7f => load_cubin(slice::from_raw_parts(image, 64)),
        _ => load_ptx(&CStr::from_ptr(image.cast()).to_string_lossy()),
    };
    cuModuleUnload(_: usize) => 0;
    cuModuleGetFunction(function: &mut usize, _: usize, _: usize) => give(function, 1);
    cuModuleGetGlobal_v2(_: usize, _: usize, _: usize, _: usize) => INVALID_VALUE;
    cuFuncGetAttribute(value: &mut u32, attribute: u32, _: usize) => match attribute {
        1 => give(value, 256),
        3 => give(value, 16),
        8 => give(value, MOST_DYNAMIC_SHARED.load(Relaxed)),
        _ => INVALID_VALUE,
    };
    cuFuncSetAttribute(_: usize, attribute: u32, value: u32) => {
        MOST_DYNAMIC_SHARED.store(value, Relaxed);
        (attribute != 8).into()
    };
    cuMemAlloc_v2(address: &mut *mut u8, bytes: usize) => give(address, vec![0; bytes].leak().as_mut_ptr());
    cuMemFree_v2(_: usize) => 0;
    cuMemcpyHtoD_v2(to: *mut u8, from: *const u8, bytes: usize) => cuMemcpyDtoH_v2(to, from, bytes);
    cuMemcpyDtoH_v2(to: *mut u8, from: *const u8, bytes: usize) => {
        to.copy_from(from, bytes);
        FAULT.load(Relaxed)
    };
    cuLaunchKernel(
        _: usize, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, shared: u32, _: usize,
        arguments: &[*const u8; 2], _: usize
    ) => {
        match arguments[1].cast::<u32>().read_unaligned() {
            status @ 200.. => FAULT.store(status, Relaxed),
            at => arguments[0].cast::<*mut i32>().read_unaligned().add(at as usize).write_unaligned(7),
        }
        (shared > MOST_DYNAMIC_SHARED.load(Relaxed)).into()
    };
    cuEventCreate(_: usize, _: u32) => 0;
    cuEventDestroy_v2(_: usize) => 0;
    cuEventRecord(_: usize, _: usize) => 0;
    cuEventSynchronize(_: usize) => 0;
    cuEventElapsedTime(milliseconds: &mut f32, _: usize, _: usize) => give(milliseconds, 1.0);
}

/// `ptxas` 13 writes ELF ABI version 8, and has moved the architecture to the flags' second byte.
fn load_cubin(header: &[u8]) -> u32 {
    let (cuda, architecture) = if header[8] >= 8 { (13, header[49]) } else { (12, header[48]) };
    let (architecture, gpu) = (u32::from(architecture), setting(2));
    match () {
        () if cuda > setting(0) / 1000 => INVALID_IMAGE,
        () if architecture / 10 != gpu / 10 || architecture > gpu => NO_BINARY_FOR_GPU,
        () => log(&format!("a cubin for sm_{architecture}")),
    }
}

fn load_ptx(ptx: &str) -> u32 {
    let directive = |name| ptx.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    match number(directive(".version")) {
        Some(version) if version <= setting(1) => {
            log(&format!("PTX for {}", directive(".target ")))
        }
        _ => UNSUPPORTED_PTX_VERSION,
    }
}
