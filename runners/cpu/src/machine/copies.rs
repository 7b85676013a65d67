//! Copies into and within the machine's memory.

use results::{Finding, Location};

use super::allocation::Owner;
use super::state::Machine;
use crate::memory::{POISON, zeroed};

/// The bytes that a long copy or fill moves at a time.
const CHUNK: u64 = 1 << 16;

/// Some bytes that nothing has written.
pub struct Unset {
    /// The lowest of them.
    pub first: Location,
    /// Whether they are all that was asked about.
    pub is_all: bool,
}

impl Machine {
    /// Fails unless `len` bytes are all in one allocation.
    pub fn require_inside(&self, address: u64, len: u64) -> Result<(), Finding> {
        self.memory.span(address, len).map(drop)
    }

    /// Copies bytes out. Undefined ones come as filler, so that nothing passes on zeros by luck.
    pub fn read(&self, address: u64, len: u64) -> Result<Vec<u8>, Finding> {
        let (index, offsets) = self.memory.span(address, len)?;
        let (store, mut bytes) = (&self.memory[index].object.store, zeroed(len as usize)?);
        store.copy_out(offsets.start, &mut bytes);
        for at in store.undefined_bytes(offsets.clone()) {
            let (byte, bits) =
                (&mut bytes[(at - offsets.start) as usize], store.undefined(at, 1) as u8);
            *byte = *byte & !bits | POISON.to_le_bytes()[at as usize % 4] & bits;
        }
        Ok(bytes)
    }

    /// Those of `len` bytes that nothing has written. Fails if a kernel has stored an undefined
    /// value in any.
    pub fn unset_bytes(&self, address: u64, len: u64) -> Result<Option<Unset>, Finding> {
        let (index, offsets) = self.memory.span(address, len)?;
        let allocation = &self.memory[index];
        allocation.require_defined(offsets.clone(), true, &[])?;
        let mut unset = allocation.object.store.undefined_bytes(offsets);
        Ok(unset.next().map(|first| Unset {
            first: allocation.object.describe(first as i64),
            is_all: 1 + unset.count() as u64 == len,
        }))
    }

    /// Writes bytes from the host, and says whether kernels may depend on them.
    pub(super) fn write(
        &mut self,
        address: u64,
        bytes: &[u8],
        defined: bool,
    ) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, bytes.len() as u64)?;
        let allocation = &mut self.memory[index];
        allocation.object.store.copy_in(offsets.start, bytes);
        allocation.set_defined(offsets, defined || !self.engine.checks_definedness)
    }

    /// Sets `len` bytes to a pattern of 1, 2 or 4 bytes, over and over.
    pub fn fill(&mut self, address: u64, len: u64, pattern: &[u8]) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, len)?;
        let (allocation, chunk) = (
            &mut self.memory[index],
            pattern.repeat((len.min(CHUNK) as usize).div_ceil(pattern.len())),
        );
        for start in offsets.clone().step_by(CHUNK as usize) {
            let len = (offsets.end - start).min(CHUNK) as usize;
            allocation.object.store.copy_in(start, &chunk[..len]);
        }
        allocation.set_defined(offsets, true)
    }

    /// Copies `len` bytes within the machine, where they may overlap. Undefined bytes stay
    /// undefined, except in host memory.
    pub fn copy(&mut self, to: u64, from: u64, len: u64) -> Result<(), Finding> {
        let (source, read) = self.memory.span(from, len)?;
        let (target, written) = self.memory.span(to, len)?;
        let keeps_undefined = self.memory[target].owner != Owner::Host;
        let (mut chunk, chunks) = (vec![0; len.min(CHUNK) as usize], len.div_ceil(CHUNK));
        for number in 0..chunks {
            let done = CHUNK * if to > from { chunks - 1 - number } else { number };
            let (from, to, len) = (read.start + done, written.start + done, CHUNK.min(len - done));
            let (bytes, store) = (&mut chunk[..len as usize], &self.memory[source].object.store);
            store.copy_out(from, bytes);
            let undefined = store.undefined_bytes(from..from + len).filter(|_| keeps_undefined);
            let undefined: Vec<_> =
                undefined.map(|at| (at - from, store.undefined(at, 1))).collect();

            let allocation = &mut self.memory[target];
            allocation.set_defined(to..to + len, true)?;
            allocation.object.store.copy_in(to, bytes);
            for (offset, bits) in undefined {
                allocation.object.store.set_undefined(to + offset, 1, bits);
            }
        }
        let is_uncertain = *self.memory[source].is_uncertain.get_mut();
        *self.memory[target].is_uncertain.get_mut() |= is_uncertain;
        Ok(())
    }
}
