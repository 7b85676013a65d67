//! The one device: finding it, its properties and limits, contexts, and errors.

use lowering::Vendor;

use super::table::{Out, Table, give};
use crate::call::Call;
use crate::failure::{Interface, Outcome, Status, error_text, require};
use crate::properties::{self, Layout, MEMORY_BYTES};
use crate::state::Streams;

/// The handle of the only context.
const CONTEXT: u64 = 0x10;
/// The most stack that a thread can be given.
const MOST_STACK: u64 = 512 << 10;

pub(super) fn add(table: &mut Table) {
    let zero = |call: &mut Call<'_>, out: Out<u32>| out.set(call, 0);
    table.add("hipInit cuInit", |_: &mut Call<'_>, flags: u32| {
        require(flags == 0, Status::InvalidValue)
    });
    table.add("GetDeviceCount cuDeviceGetCount", |call: &mut Call<'_>, count: Out<u32>| {
        count.set(call, 1)
    });
    table.add("GetDevice ChooseDevice hipChooseDeviceR0600 hipCtxGetDevice cuCtxGetDevice", zero);
    table.add(
        "SetDevice cudaInitDevice cuDevicePrimaryCtxRelease_v2 hipDevicePrimaryCtxRelease",
        |_: &mut Call<'_>, device: i32| exists(device),
    );
    table.add("hipDeviceGet cuDeviceGet", |call: &mut Call<'_>, out: Out<u32>, device: i32| {
        exists(device).and_then(|()| out.set(call, 0))
    });
    table.add("DeviceCanAccessPeer cuDeviceCanAccessPeer", can_access_peer);
    table.add("RuntimeGetVersion DriverGetVersion cuDriverGetVersion", version);
    table.add("DeviceSynchronize ThreadSynchronize cuCtxSynchronize cuCtxSynchronize_v2 hipCtxSynchronize", synchronize);
    table.add("DeviceReset cudaThreadExit cuDevicePrimaryCtxReset_v2", reset);
    table.add("DeviceSetLimit cuCtxSetLimit", set_limit);
    table.add("DeviceGetLimit cuCtxGetLimit", limit);

    // These tune a GPU, and have no effect that a program can depend on.
    table.add(
        "SetDeviceFlags DeviceSetCacheConfig DeviceSetSharedMemConfig FuncSetCacheConfig \
         FuncSetSharedMemConfig ProfilerStart ProfilerStop cuProfilerStart cuProfilerStop \
         cuFuncSetCacheConfig cuCtxSetCacheConfig cudaCtxResetPersistingL2Cache",
        |_: &mut Call<'_>| Ok(()),
    );
    table.add("GetDeviceFlags DeviceGetCacheConfig", zero);

    add_properties(table);
    add_contexts(table);
    add_errors(table);
}

fn add_properties(table: &mut Table) {
    for (name, layout) in [
        ("hipGetDeviceProperties hipGetDevicePropertiesR0000", Layout::Hip5),
        ("hipGetDevicePropertiesR0600", Layout::Hip6),
        ("cudaGetDeviceProperties_v2", Layout::Cuda12),
        ("cudaGetDeviceProperties", Layout::Cuda13),
    ] {
        table.add(name, move |call: &mut Call<'_>, out: u64, device: i32| {
            exists(device)?;
            let target = call.target()?;
            give(call, out, &properties::device_properties(target, layout))
        });
    }
    table.add("DeviceGetAttribute cuDeviceGetAttribute", attribute);
    table.add("hipDeviceGetName cuDeviceGetName", name);
    table.add("hipDeviceComputeCapability cuDeviceComputeCapability", capability);
    table.add(
        "hipDeviceTotalMem cuDeviceTotalMem_v2",
        |call: &mut Call<'_>, bytes: Out<u64>, device: i32| {
            exists(device).and_then(|()| bytes.set(call, MEMORY_BYTES))
        },
    );
}

fn add_contexts(table: &mut Table) {
    table.add(
        "cuCtxCreate_v2 cuCtxCreate_v4 cuDevicePrimaryCtxRetain cuCtxGetCurrent \
         hipCtxCreate hipDevicePrimaryCtxRetain hipCtxGetCurrent",
        |call: &mut Call<'_>, context: Out<u64>| context.set(call, CONTEXT),
    );
    table.add("cuCtxPopCurrent_v2 hipCtxPopCurrent", |call: &mut Call<'_>, context: Out<u64>| {
        context.set_if_wanted(call, CONTEXT)
    });
    table.add(
        "cuCtxSetCurrent cuCtxPushCurrent_v2 cuCtxDestroy_v2 hipCtxSetCurrent hipCtxPushCurrent hipCtxDestroy",
        |_: &mut Call<'_>, context: u64| require([0, CONTEXT].contains(&context), Status::InvalidValue),
    );
}

fn add_errors(table: &mut Table) {
    table.add("GetLastError hipExtGetLastError", |call: &mut Call<'_>| {
        let last = std::mem::take(&mut call.thread.last_error);
        Ok(call.process.fault.unwrap_or(last) as u64)
    });
    table.add("PeekAtLastError", |call: &mut Call<'_>| {
        Ok(call.process.fault.unwrap_or(call.thread.last_error) as u64)
    });
    let name = |call: &mut Call<'_>, code: u32| static_text(call, call.interface.error_name(code));
    let text = |call: &mut Call<'_>, code: u32| static_text(call, error_text(code).to_owned());
    table.add("GetErrorName", name);
    table.add("GetErrorString", text);
    table.add(
        "cuGetErrorName hipDrvGetErrorName",
        move |call: &mut Call<'_>, code: u32, out: Out<u64>| {
            name(call, code).and_then(|address| out.set(call, address))
        },
    );
    table.add(
        "cuGetErrorString hipDrvGetErrorString",
        move |call: &mut Call<'_>, code: u32, out: Out<u64>| {
            text(call, code).and_then(|address| out.set(call, address))
        },
    );
    table.add(
        "cuGetExportTable cuGetProcAddress cuGetProcAddress_v2",
        |call: &mut Call<'_>| -> Outcome {
            Err(call.unsupported(
            "the program has CUDA's runtime, or another of NVIDIA's libraries, linked in, and that \
             needs a real driver; link it with `nvcc -cudart shared`",
        ))
        },
    );
}

fn static_text(call: &mut Call<'_>, text: String) -> Outcome<u64> {
    if let Some(&address) = call.process.texts.get(&text) {
        return Ok(address);
    }
    let address = call.caller.new_text(&text)?;
    call.process.texts.insert(text, address);
    Ok(address)
}

fn exists(device: i32) -> Outcome {
    require(device == 0, Status::InvalidDevice)
}

fn can_access_peer(call: &mut Call<'_>, can: Out<u32>, device: i32, peer: i32) -> Outcome {
    exists(device | peer).and_then(|()| can.set(call, 0))
}

/// The version is that of the library which the program was linked with.
fn version(call: &mut Call<'_>, out: Out<u32>) -> Outcome {
    let major = call.process.major_version;
    match call.process.vendor {
        Vendor::Amd => out.set(call, major.unwrap_or(7) * 10_000_000 + 400_000),
        Vendor::Nvidia if call.name.contains("Driver") => out.set(call, 13_000),
        Vendor::Nvidia => out.set(call, major.filter(|&major| major > 1).unwrap_or(13) * 1000),
    }
}

fn attribute(call: &mut Call<'_>, out: Out<u32>, number: i32, device: i32) -> Outcome {
    exists(device)?;
    let is_known = match call.interface {
        Interface::Hip => (0..=91).contains(&number) || (10_000..=10_020).contains(&number),
        _ => (1..148).contains(&number),
    };
    require(is_known, Status::InvalidValue)?;
    let value = properties::attribute(call.target()?, call.interface, number);
    out.set(call, value as u32)
}

fn name(call: &mut Call<'_>, out: u64, len: i32, device: i32) -> Outcome {
    exists(device).and(require(len > 0, Status::InvalidValue))?;
    let mut name = properties::name(call.target()?).into_bytes();
    name.truncate(len as usize - 1);
    give(call, out, &[&name[..], &[0]].concat())
}

fn capability(call: &mut Call<'_>, major: Out<u32>, minor: Out<u32>, device: i32) -> Outcome {
    exists(device)?;
    let both = properties::capability(call.target()?);
    major.set(call, both.0 as u32).and_then(|()| minor.set(call, both.1 as u32))
}

fn synchronize(call: &mut Call<'_>) -> Outcome {
    call.stream(0)?;
    call.process.streams.wait_for_all();
    Ok(())
}

fn reset(call: &mut Call<'_>) -> Outcome {
    (call.process.fault, call.thread.own_stream) = (None, None);
    call.process.streams = Streams::default();
    call.free_everything()?;
    let loaded: Vec<_> = call.process.modules.all.keys().copied().collect();
    loaded.into_iter().try_for_each(|module| call.unload(module))
}

fn set_limit(call: &mut Call<'_>, which: u32, value: u64) -> Outcome {
    require(which != 0 || value <= MOST_STACK, Status::InvalidValue)?;
    *call.process.limits.get_mut(which as usize).ok_or(Status::UnsupportedLimit)? = value;
    Ok(())
}

fn limit(call: &mut Call<'_>, out: Out<u64>, which: u32) -> Outcome {
    let value = *call.process.limits.get(which as usize).ok_or(Status::UnsupportedLimit)?;
    out.set(call, value)
}
