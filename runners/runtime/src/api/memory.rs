//! Allocating and freeing device, pinned, managed and registered memory.

use std::os::fd::AsFd;

use cpu_devices::{Owner, Touch};
use device::Driver;
use results::{AccessKind, Cause};

use super::table::{Out, Table, give};
use crate::call::Call;
use crate::failure::{Interface, Outcome, Status, require};
use crate::library::SharedMemory;
use crate::properties::MEMORY_BYTES;
use crate::state::{HostKind, Origin};

/// What the rows of a pitched allocation are rounded up to.
const PITCH: u64 = 256;
/// The handle of the device's default pool.
const POOL: u64 = 0x20;

pub(super) fn add(table: &mut Table) {
    table.add("Malloc MallocAsync hipExtMallocWithFlags cuMemAlloc_v2 cuMemAllocAsync", allocate);
    table.add("MallocPitch hipMemAllocPitch cuMemAllocPitch_v2", allocate_rows);
    table.add("Malloc3D", allocate_volume);
    table.add("HostAlloc hipHostMalloc cuMemHostAlloc", allocate_pinned);
    table.add(
        "MallocHost hipMemAllocHost cuMemAllocHost_v2",
        |call: &mut Call<'_>, out: Out<u64>, len: u64| allocate_pinned(call, out, len, 0),
    );
    table.add(
        "MallocManaged cuMemAllocManaged",
        |call: &mut Call<'_>, out: Out<u64>, len: u64, flags: u32| {
            call.allocate_shared(len, HostKind::Managed, flags)
                .and_then(|address| out.set(call, address))
        },
    );
    table.add("Free cuMemFree_v2", free);
    table.add("FreeAsync cuMemFreeAsync", free_in_stream);
    table.add("FreeHost hipHostFree cuMemFreeHost", free_pinned);
    table.add("HostRegister cuMemHostRegister_v2", register);
    table.add("HostUnregister cuMemHostUnregister", unregister);
    table.add("HostGetDevicePointer cuMemHostGetDevicePointer_v2", device_pointer);
    table.add(
        "HostGetFlags cuMemHostGetFlags",
        |call: &mut Call<'_>, out: Out<u32>, address: u64| {
            let flags =
                call.process.allocations.host_at(address).ok_or(Status::InvalidValue)?.1.flags;
            out.set(call, flags)
        },
    );
    table.add(
        "MemGetInfo cuMemGetInfo_v2",
        |call: &mut Call<'_>, free: Out<u64>, total: Out<u64>| {
            free.set_if_wanted(call, MEMORY_BYTES - call.process.allocations.device_bytes)?;
            total.set_if_wanted(call, MEMORY_BYTES)
        },
    );
    table.add("hipMemGetAddressRange cuMemGetAddressRange_v2", address_range);
    table.add("PointerGetAttributes", pointer_attributes);

    // Where pages are, and how long a pool keeps them, makes no difference here.
    table.add(
        "MemPrefetchAsync MemAdvise cudaMemPrefetchAsync_v2 cudaMemAdvise_v2",
        |call: &mut Call<'_>, address: u64| {
            require(call.process.machine.allocation_at(address).is_some(), Status::InvalidValue)
        },
    );
    table.add("StreamAttachMemAsync", |call: &mut Call<'_>, stream: u64| {
        call.stream(stream).map(drop)
    });
    table.add("DeviceGetDefaultMemPool DeviceGetMemPool", |call: &mut Call<'_>, pool: Out<u64>| {
        pool.set(call, POOL)
    });
    table.add("MemPoolSetAttribute MemPoolTrimTo", |_: &mut Call<'_>, pool: u64| {
        require(pool == POOL, Status::InvalidValue)
    });
}

impl Call<'_> {
    fn note_made(&mut self, address: u64) {
        if let Some(location) = self.process.machine.location(address) {
            self.process
                .allocations
                .origins
                .insert(location.name, Origin { made: self.site, freed: None });
        }
    }

    fn allocate_device(&mut self, len: u64) -> Outcome<u64> {
        if len == 0 {
            return Ok(0);
        }
        let (machine, allocations) = (&mut self.process.machine, &mut self.process.allocations);
        require(len <= MEMORY_BYTES - allocations.device_bytes, Status::OutOfMemory)?;
        let address = machine.allocate(len as usize).or(Err(Status::OutOfMemory))?;
        allocations.device.insert(address, len);
        allocations.device_bytes += len;
        self.note_made(address);
        Ok(address)
    }

    /// Allocates memory that has one address in the program and in kernels.
    pub(super) fn allocate_shared(&mut self, len: u64, kind: HostKind, flags: u32) -> Outcome<u64> {
        if len == 0 {
            return Ok(0);
        }
        require(len <= MEMORY_BYTES, Status::OutOfMemory)?;
        let (memory, file) = SharedMemory::new(len).or(Err(Status::OutOfMemory))?;
        let address = self.caller.map(file.as_fd(), len)?.ok_or(Status::OutOfMemory)?;
        let attached = memory.attach(&mut self.process.machine, address);
        self.checked(attached)?;
        self.process.allocations.add_host(address, kind, flags, memory);
        self.note_made(address);
        Ok(address)
    }

    /// Frees the allocation, of any kind, that starts at `address`.
    fn release(&mut self, address: u64) -> Outcome {
        let name = self.process.machine.location(address).map(|location| location.name);
        let freed = self.process.machine.free(address);
        self.checked(freed)?;
        let allocations = &mut self.process.allocations;
        if let Some(origin) = name.and_then(|name| allocations.origins.get_mut(&name)) {
            origin.freed = Some(self.site);
        }
        allocations.device_bytes -= allocations.device.remove(&address).unwrap_or(0);
        allocations.mirrors.remove(&address);
        match allocations.host.remove(&address) {
            Some(host) if host.kind != HostKind::Registered => {
                Ok(self.caller.unmap(address, host.memory.len)?)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn free_everything(&mut self) -> Outcome {
        let (allocations, modules) = (&self.process.allocations, &self.process.modules);
        let variables: Vec<_> =
            modules.all.values().flat_map(|module| &module.managed).map(|it| it.1).collect();
        let all = allocations.device.keys().chain(allocations.host.keys()).copied();
        let all: Vec<_> = all.filter(|address| !variables.contains(address)).collect();
        all.into_iter().try_for_each(|address| self.release(address))
    }

    fn host_kind(&self, start: u64) -> Option<HostKind> {
        self.process.allocations.host.get(&start).map(|host| host.kind)
    }

    /// Fails unless `address` is something that `hipFree` takes.
    fn require_freeable(&mut self, address: u64) -> Outcome {
        let is_known = match self.host_kind(address) {
            Some(HostKind::Managed) => true,
            Some(HostKind::Pinned) => self.interface == Interface::Hip,
            _ => self.process.allocations.device.contains_key(&address),
        };
        let machine = &self.process.machine;
        match machine
            .location(address)
            .filter(|_| machine.owner_near(address) == Some(Owner::Nobody))
        {
            Some(freed) => {
                let message = format!("{} is freed again", freed.name);
                self.checked(Err(Cause::OutOfBounds.because(message).about(freed)))
            }
            None => require(is_known, Status::InvalidValue),
        }
    }
}

fn allocate(call: &mut Call<'_>, out: Out<u64>, len: u64) -> Outcome {
    require(out.0 != 0, Status::InvalidValue)?;
    let address = call.allocate_device(len);
    out.set(call, *address.as_ref().unwrap_or(&0)).and(address.map(drop))
}

fn pitch_of(width: u64) -> u64 {
    width.checked_next_multiple_of(PITCH).unwrap_or(u64::MAX)
}

fn allocate_rows(
    call: &mut Call<'_>,
    out: Out<u64>,
    pitch: Out<u64>,
    width: u64,
    height: u64,
) -> Outcome {
    pitch.set(call, pitch_of(width))?;
    allocate(call, out, pitch_of(width).saturating_mul(height))
}

fn allocate_volume(call: &mut Call<'_>, out: u64, [width, height, depth]: [u64; 3]) -> Outcome {
    let address =
        call.allocate_device(pitch_of(width).saturating_mul(height).saturating_mul(depth))?;
    give(call, out, [address, pitch_of(width), width, height].map(u64::to_le_bytes).as_flattened())
}

fn allocate_pinned(call: &mut Call<'_>, out: Out<u64>, len: u64, flags: u32) -> Outcome {
    call.allocate_shared(len, HostKind::Pinned, flags).and_then(|address| out.set(call, address))
}

/// Both vendors' runtimes wait for the device before they free memory.
fn free(call: &mut Call<'_>, address: u64) -> Outcome {
    call.stream(0)?;
    if address == 0 {
        return Ok(());
    }
    call.require_freeable(address)?;
    call.process.streams.wait_for_all();
    call.release(address)
}

fn free_in_stream(call: &mut Call<'_>, address: u64, stream: u64) -> Outcome {
    let stream = call.stream(stream)?;
    if address == 0 {
        return Ok(());
    }
    call.require_freeable(address)?;
    let (addresses, _) = call.process.machine.allocation_at(address).ok_or(Status::InvalidValue)?;
    call.queue(stream, &call.operation(), vec![Touch::of(AccessKind::Write, addresses)])?;
    call.release(address)
}

fn free_pinned(call: &mut Call<'_>, address: u64) -> Outcome {
    if address == 0 {
        return Ok(());
    }
    require(call.host_kind(address) == Some(HostKind::Pinned), Status::InvalidValue)?;
    call.process.streams.wait_for_all();
    call.release(address)
}

fn register(call: &mut Call<'_>, address: u64, len: u64, flags: u32) -> Outcome {
    let is_valid =
        address != 0 && (1..=MEMORY_BYTES).contains(&len) && address.checked_add(len).is_some();
    require(is_valid, Status::InvalidValue)?;
    let (memory, _) = SharedMemory::new(len).or(Err(Status::OutOfMemory))?;
    memory.attach(&mut call.process.machine, address).or(Err(Status::AlreadyRegistered))?;
    call.process.allocations.add_host(address, HostKind::Registered, flags, memory);
    call.note_made(address);
    Ok(())
}

fn unregister(call: &mut Call<'_>, address: u64) -> Outcome {
    require(call.host_kind(address) == Some(HostKind::Registered), Status::NotRegistered)?;
    call.process.streams.wait_for_all();
    call.release(address)
}

fn device_pointer(call: &mut Call<'_>, out: Out<u64>, address: u64) -> Outcome {
    require(call.process.allocations.host_at(address).is_some(), Status::InvalidValue)?;
    call.process.allocations.expose(address);
    out.set(call, address)
}

fn address_range(call: &mut Call<'_>, start: Out<u64>, len: Out<u64>, address: u64) -> Outcome {
    let (addresses, _) = call.process.machine.allocation_at(address).ok_or(Status::NotFound)?;
    start.set_if_wanted(call, addresses.start)?;
    len.set_if_wanted(call, addresses.end - addresses.start)
}

fn pointer_attributes(call: &mut Call<'_>, out: u64, address: u64) -> Outcome {
    let host = call.process.allocations.host_at(address).map(|(_, host)| (host.kind, host.flags));
    let is_known = call.process.machine.allocation_at(address).is_some();
    let kind: u64 = match host {
        Some((HostKind::Managed, _)) => 3,
        Some(_) => 1,
        None => 2 * u64::from(is_known),
    };
    let is_hip = call.interface == Interface::Hip;
    // HIP 5 knows neither unregistered nor managed memory as a kind, and counts from host memory.
    let is_hip5 = is_hip && call.process.major_version == Some(5);
    require(is_known || !is_hip5, Status::InvalidValue)?;
    let words = [
        if is_hip5 { u64::from(kind == 2) } else { kind },
        if is_known { address } else { 0 },
        if kind == 2 { 0 } else { address },
        u64::from(kind == 3) | u64::from(host.map_or(0, |host| host.1)) << 32,
    ];
    give(call, out, words.map(u64::to_le_bytes)[..3 + usize::from(is_hip)].as_flattened())
}
