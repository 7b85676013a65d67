//! HIP's functions. Pointers that must be valid are references, and handles are numbers.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_char, c_int};
use std::slice;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use device::Driver;

use crate::gpu::Gpu;
use crate::status::{self, Checked, Error, require};

/// `HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES`
const SHARED_SIZE: c_int = 1;
/// `hipLimitStackSize`
const STACK_LIMIT: c_int = 0;

fn with_gpu(call: impl FnOnce(&mut Gpu) -> Checked) -> u32 {
    static GPU: LazyLock<Mutex<Option<Gpu>>> = LazyLock::new(|| Gpu::from_environment().into());
    let outcome = match GPU.lock().as_deref_mut() {
        Ok(Some(gpu)) if !gpu.has_failed => call(gpu),
        Ok(None) => Err(Error::NoDevice),
        _ => Err(Error::IllegalAddress),
    };
    outcome.map_or_else(|error| error as u32, |()| 0)
}

/// # Safety
/// `text` ends with a NUL.
unsafe fn text<'a>(text: *const c_char) -> &'a str {
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(text) }.to_str().unwrap_or_default()
}

/// Fills `room` with bytes that are no text, and then writes a C string at `offset`.
fn write_text(room: &mut [u8], offset: usize, text: &str) -> Checked {
    room.fill(0xa5);
    let place = room.get_mut(offset..=offset + text.len()).ok_or(Error::InvalidValue)?;
    place.copy_from_slice(&[text.as_bytes(), &[0]].concat());
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(status: u32) -> *const c_char {
    status::name(status).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipInit(flags: u32) -> u32 {
    with_gpu(|_| require(flags == 0, Error::InvalidValue))
}

#[unsafe(no_mangle)]
extern "C" fn hipRuntimeGetVersion(version: &mut u32) -> u32 {
    with_gpu(|gpu| {
        *version = gpu.version.0 * 10_000_000 + gpu.version.1 * 100_000 + 42_134;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceCount(count: &mut c_int) -> u32 {
    with_gpu(|gpu| {
        *count = gpu.count;
        Ok(())
    })
}

fn with_device(ordinal: c_int, call: impl FnOnce(&mut Gpu) -> Checked) -> u32 {
    with_gpu(|gpu| {
        require((0..gpu.count).contains(&ordinal), Error::InvalidDevice).and_then(|()| call(gpu))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipSetDevice(ordinal: c_int) -> u32 {
    with_device(ordinal, |gpu| {
        gpu.ordinal = ordinal;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipDeviceGetName(name: *mut u8, len: c_int, ordinal: c_int) -> u32 {
    // SAFETY: the caller gives the buffer's length.
    let room = unsafe { slice::from_raw_parts_mut(name, len.max(0) as usize) };
    with_device(ordinal, |_| write_text(room, 0, "a stand-in on the CPU"))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceProperties(properties: &mut [u8; 792], ordinal: c_int) -> u32 {
    with_device(ordinal, |gpu| write_text(properties, 396, &gpu.architecture))
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevicePropertiesR0600(properties: &mut [u8; 1472], ordinal: c_int) -> u32 {
    with_device(ordinal, |gpu| {
        require(gpu.version.0 >= 6, Error::NotFound)?;
        write_text(properties, 1160, &gpu.architecture)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceSetLimit(limit: c_int, value: usize) -> u32 {
    with_gpu(|gpu| {
        require(limit == STACK_LIMIT, Error::InvalidValue).and_then(|()| gpu.set_stack(value))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceSynchronize() -> u32 {
    with_gpu(Gpu::synchronize)
}

#[unsafe(no_mangle)]
extern "C" fn hipMalloc(address: &mut u64, bytes: usize) -> u32 {
    with_gpu(|gpu| gpu.allocate(bytes).map(|allocated| *address = allocated))
}

#[unsafe(no_mangle)]
extern "C" fn hipFree(address: u64) -> u32 {
    with_gpu(|gpu| gpu.free(address))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemcpyHtoD(address: u64, host: *const u8, bytes: usize) -> u32 {
    // SAFETY: the caller gives the buffer's length.
    let host = unsafe { slice::from_raw_parts(host, bytes) };
    with_gpu(|gpu| gpu.copy(|machine| machine.upload(address, host)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipMemcpyDtoH(host: *mut u8, address: u64, bytes: usize) -> u32 {
    // SAFETY: the caller gives the buffer's length.
    let host = unsafe { slice::from_raw_parts_mut(host, bytes) };
    with_gpu(|gpu| gpu.copy(|machine| machine.download(address, host)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLoadData(module: &mut usize, image: *const u8) -> u32 {
    // SAFETY: like HIP, this trusts the ELF header for the length. The section headers come last.
    let image = unsafe {
        let (table, sections) = (image.add(40).cast::<usize>(), image.add(60).cast::<u16>());
        slice::from_raw_parts(
            image,
            table.read_unaligned() + 64 * usize::from(sections.read_unaligned()),
        )
    };
    with_gpu(|gpu| gpu.load(image).map(|loaded| *module = loaded))
}

#[unsafe(no_mangle)]
extern "C" fn hipModuleUnload(module: usize) -> u32 {
    with_gpu(|gpu| gpu.unload(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleGetFunction(
    function: &mut usize,
    module: usize,
    name: *const c_char,
) -> u32 {
    // SAFETY: the name is a C string.
    let name = unsafe { text(name) };
    with_gpu(|gpu| gpu.function(module, name).map(|found| *function = found))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleGetGlobal(
    address: &mut u64,
    bytes: &mut usize,
    module: usize,
    name: *const c_char,
) -> u32 {
    // SAFETY: the name is a C string.
    let name = unsafe { text(name) };
    with_gpu(|gpu| gpu.variable(module, name).map(|found| (*address, *bytes) = found))
}

#[unsafe(no_mangle)]
extern "C" fn hipFuncGetAttribute(value: &mut c_int, attribute: c_int, function: usize) -> u32 {
    with_gpu(|gpu| {
        require(attribute == SHARED_SIZE, Error::InvalidValue)?;
        gpu.kernel(function).map(|kernel| *value = kernel.lds_bytes as c_int)
    })
}

/// The array `extra`, as HIP insists on having it.
#[repr(C)]
struct Extra<'a> {
    pointer_key: usize,
    arguments: *const u8,
    size_key: usize,
    size: &'a usize,
    end: usize,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hipModuleLaunchKernel(
    function: usize,
    x: u32,
    y: u32,
    z: u32,
    width: u32,
    height: u32,
    depth: u32,
    dynamic_lds: u32,
    stream: usize,
    parameters: usize,
    extra: Option<&Extra<'_>>,
) -> u32 {
    with_gpu(|gpu| {
        let has_keys =
            extra.is_none_or(|extra| [extra.pointer_key, extra.size_key, extra.end] == [1, 2, 3]);
        require(has_keys && stream == 0 && parameters == 0, Error::InvalidValue)?;
        // SAFETY: the caller gives the buffer's length.
        let arguments =
            extra.map(|extra| unsafe { slice::from_raw_parts(extra.arguments, *extra.size) });
        gpu.launch(function, [[x, y, z], [width, height, depth]], dynamic_lds, arguments)
    })
}

fn recorded(gpu: &mut Gpu, event: usize) -> Checked<&mut Option<Instant>> {
    gpu.events.get_mut(event.wrapping_sub(1)).ok_or(Error::InvalidHandle)
}

#[unsafe(no_mangle)]
extern "C" fn hipEventCreate(event: &mut usize) -> u32 {
    with_gpu(|gpu| {
        gpu.events.push(None);
        *event = gpu.events.len();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipEventDestroy(event: usize) -> u32 {
    with_gpu(|gpu| recorded(gpu, event).map(|time| *time = None))
}

#[unsafe(no_mangle)]
extern "C" fn hipEventRecord(event: usize, stream: usize) -> u32 {
    with_gpu(|gpu| {
        require(stream == 0, Error::InvalidValue)?;
        recorded(gpu, event).map(|time| *time = Some(Instant::now()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipEventSynchronize(event: usize) -> u32 {
    with_gpu(|gpu| gpu.synchronize().and(recorded(gpu, event)).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hipEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) -> u32 {
    with_gpu(|gpu| {
        let (start, end) = (*recorded(gpu, start)?, *recorded(gpu, end)?);
        let (start, end) = start.zip(end).ok_or(Error::InvalidHandle)?;
        *milliseconds = 1e3 * (end - start).as_secs_f32();
        Ok(())
    })
}
