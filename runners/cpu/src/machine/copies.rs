//! Copies into and within the machine's memory.

use results::Finding;

use super::allocation::Owner;
use super::state::Machine;

/// The bytes that a long copy or fill moves at a time.
const CHUNK: u64 = 1 << 16;

impl Machine {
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

    /// Sets `len` bytes to one value.
    pub fn fill(&mut self, address: u64, len: u64, byte: u8) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, len)?;
        let (allocation, chunk) = (&mut self.memory[index], vec![byte; len.min(CHUNK) as usize]);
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
