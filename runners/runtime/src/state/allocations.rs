//! What the runtime knows of memory beyond what the machine does.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::library::SharedMemory;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HostKind {
    /// The runtime has allocated it, and the program and the machine share its pages.
    Pinned,
    Managed,
    /// The program has allocated it, so the machine has only a [`Mirror`].
    Registered,
}

pub(crate) struct HostAllocation {
    pub kind: HostKind,
    pub flags: u32,
    pub memory: SharedMemory,
}

/// Bytes of the program that kernels see as a copy, which is exchanged around each launch.
#[derive(Clone, Copy)]
pub(crate) struct Mirror {
    pub device: u64,
    pub len: u64,
}

/// The calls that made and freed an allocation, by their addresses in the program.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub made: u64,
    pub freed: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Allocations {
    /// The size of each device allocation, by its address.
    pub device: FxHashMap<u64, u64>,
    pub device_bytes: u64,
    /// By address. An entry is removed only after the machine has freed that address.
    pub host: BTreeMap<u64, HostAllocation>,
    /// By the address in the program.
    pub mirrors: BTreeMap<u64, Mirror>,
    /// By the name that findings give the allocation.
    pub origins: FxHashMap<String, Origin>,
}

impl Allocations {
    pub(crate) fn add_host(
        &mut self,
        start: u64,
        kind: HostKind,
        flags: u32,
        memory: SharedMemory,
    ) {
        self.host.insert(start, HostAllocation { kind, flags, memory });
    }

    /// The host allocation that holds `address`, and its start.
    pub(crate) fn host_at(&self, address: u64) -> Option<(u64, &HostAllocation)> {
        let (&start, allocation) = self.host.range(..=address).next_back()?;
        (address - start < allocation.memory.len).then_some((start, allocation))
    }

    /// If `address` is in registered memory, makes later launches see what the program has there.
    pub(crate) fn expose(&mut self, address: u64) {
        if let Some((start, allocation)) = self.host_at(address)
            && allocation.kind == HostKind::Registered
        {
            self.mirrors.insert(start, Mirror { device: start, len: allocation.memory.len });
        }
    }
}
