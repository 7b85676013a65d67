//! Memory that the program and the machine can both have mapped.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU32;

use cpu_devices::Machine;
use memmap2::MmapRaw;
use results::Finding;
use rustix::fs::{MemfdFlags, memfd_create};

pub(crate) struct SharedMemory {
    mapping: MmapRaw,
    pub len: u64,
}

impl SharedMemory {
    /// Zeros, and the file through which the program can map them too.
    pub(crate) fn new(len: u64) -> io::Result<(Self, File)> {
        let file = File::from(memfd_create("wavecheck", MemfdFlags::CLOEXEC)?);
        file.set_len(len.next_multiple_of(4))?;
        Ok((Self { mapping: MmapRaw::map_raw(&file)?, len }, file))
    }

    /// Lets kernels reach it at `address`. The owner must keep it until the machine has freed that
    /// address, or is gone.
    pub(crate) fn attach(&self, machine: &mut Machine, address: u64) -> Result<(), Finding> {
        let (start, words) = (self.mapping.as_ptr().cast::<AtomicU32>(), self.mapping.len() / 4);
        // SAFETY: a mapping is aligned, this process makes only atomic accesses to it, and
        // `state::Allocations` keeps it for as long as the machine does.
        let words = unsafe { std::slice::from_raw_parts(start, words) };
        machine.map_host(address, words, self.len as usize)
    }
}
