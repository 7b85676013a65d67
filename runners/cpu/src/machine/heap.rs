//! The memory that kernels get from `malloc`.
//!
//! Each block is an allocation of its own, far from the others, so it has the checks of any buffer.
//! Blocks come and go while CPU threads run, so nothing is removed before the attempt has ended.

use std::sync::{Mutex, OnceLock};

use results::{Cause, Finding};

use super::allocation::Allocation;
use crate::check::MemoryId;
use crate::lock;
use crate::memory::address::HEAP;
use crate::memory::{Object, Store};

/// Past this many bytes in use, `malloc` gives null.
const CAPACITY: u64 = 1 << 30;
/// What one launch may allocate in all, since nothing is given back before it ends.
const MOST_BLOCKS: usize = 1 << 21;
const MOST_BYTES: u64 = 4 << 30;
/// The alignment of a block, which ROCm's allocator needs for its slabs, and the least gap after it.
const STEP: u64 = 2 << 20;

struct Block {
    live: Allocation,
    /// What has its address once it has been freed.
    freed: OnceLock<Box<Allocation>>,
}

impl Block {
    fn as_it_is(&self) -> &Allocation {
        self.freed.get().map_or(&self.live, |nothing| nothing)
    }
}

#[derive(Clone, Copy, Default)]
struct Totals {
    /// From the heap's start to where the next block goes.
    used_addresses: u64,
    live_bytes: u64,
    /// The bytes that the current attempt has allocated.
    new_bytes: u64,
    /// The blocks that there have ever been.
    count: u32,
}

/// The blocks are in the order of their numbers, which is also that of their addresses.
pub(super) struct Heap {
    /// Those of earlier launches, and those of the current attempt.
    old: Vec<Block>,
    new: boxcar::Vec<Block>,
    totals: Mutex<Totals>,
    before_launch: Totals,
    is_concurrent: bool,
    pub starts_defined: bool,
}

impl Heap {
    pub(super) fn new(is_concurrent: bool) -> Self {
        let (old, new, totals, before_launch) = Default::default();
        Self { old, new, totals, before_launch, is_concurrent, starts_defined: false }
    }

    /// Gives the address of a new block, or null. A finding's message follows the name of a thread.
    pub(super) fn allocate(&self, len: u64, id: fn(u32) -> MemoryId) -> Result<u64, Finding> {
        let mut totals = lock(&self.totals);
        if len == 0 || len > CAPACITY - totals.live_bytes {
            return Ok(0);
        }
        let (start, room) =
            (HEAP.start + STEP + totals.used_addresses, len.next_multiple_of(STEP) + STEP);
        if self.new.count() == MOST_BLOCKS
            || totals.new_bytes > MOST_BYTES
            || start + room > HEAP.end
        {
            let most = MOST_BYTES >> 30;
            return Err(Cause::Unsupported.because(format!(
                "allocates more than a launch can on the CPU, {MOST_BLOCKS} blocks or {most} GiB,"
            )));
        }
        totals.count = totals.count.saturating_add(1);
        let mut object =
            Object::new(format!("heap block {}", totals.count), len, self.is_concurrent)?;
        object.store.set_all_defined(self.starts_defined)?;
        let mut live = Allocation::new(object, id(totals.count));
        live.start = start;
        self.new.push(Block { live, freed: OnceLock::new() });
        totals.used_addresses += room;
        totals.live_bytes += len;
        totals.new_bytes += len;
        Ok(start)
    }

    pub(super) fn free(&self, address: u64) -> Result<(), Finding> {
        if address == 0 {
            return Ok(());
        }
        let block = self.last(|each| each.start <= address);
        // Only ROCm's own code knows the pieces of a slab, so such a piece is not used again.
        let is_piece = |Block { live, .. }: &Block| {
            matches!(live.id, MemoryId::Slab(_))
                && (1..live.object.len).contains(&(address - live.start))
        };
        if block.is_some_and(is_piece) {
            return Ok(());
        }
        let block = block.filter(|it| it.live.start == address);
        let Some(Block { live, freed }) = block else {
            let does = format!("frees address {address:#x}, which `malloc` has not given,");
            return Err(Cause::OutOfBounds.because(does));
        };
        let name = &live.object.name;
        let mut nothing =
            Allocation::new(Object::over(format!("freed {name}"), 0, Store::default()), live.id);
        nothing.start = address;
        freed
            .set(nothing.into())
            .map_err(|_| Cause::OutOfBounds.because(format!("frees {name} again")))?;
        lock(&self.totals).live_bytes -= live.object.len;
        Ok(())
    }

    /// The block that `address` is in or near.
    pub(super) fn near(&self, address: u64) -> Option<&Allocation> {
        HEAP.contains(&address).then_some(())?;
        let block = self.last(|each| each.start <= address + STEP / 2)?;
        (address < block.live.start + block.live.object.len + STEP).then(|| block.as_it_is())
    }

    /// The block with that number.
    pub(super) fn get(&self, number: u32) -> Option<&Allocation> {
        let block = self.last(
            |each| matches!(each.id, MemoryId::Heap(own) | MemoryId::Slab(own) if own <= number),
        );
        block.map(Block::as_it_is)
    }

    /// The last of the leading blocks for which `holds` is true.
    fn last(&self, holds: impl Fn(&Allocation) -> bool) -> Option<&Block> {
        let block = |at: usize| self.old.get(at).or_else(|| self.new.get(at - self.old.len()));
        let (mut low, mut high) = (0, self.old.len() + self.new.count());
        while low < high {
            let middle = low.midpoint(high);
            match block(middle).is_some_and(|block| holds(&block.live)) {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        block(low.checked_sub(1)?)
    }

    /// Forgets what the current attempt has allocated, freed and written.
    pub(super) fn undo_attempt(&mut self) {
        self.new.clear();
        *lock(&self.totals) = self.before_launch;
        for Block { live, freed } in &mut self.old {
            freed.take();
            live.undo.restore(&live.object.store);
            live.undo.clear();
        }
    }

    /// Keeps what the current attempt has done.
    pub(super) fn end_launch(&mut self) {
        self.old.extend(std::mem::take(&mut self.new));
        self.old.retain(|block| block.freed.get().is_none());
        self.old.iter_mut().for_each(|block| block.live.undo.clear());
        let mut totals = lock(&self.totals);
        // Addresses are used again as late as can be, so that a stale pointer finds no block.
        if totals.used_addresses > (HEAP.end - HEAP.start) / 4 {
            let end = self.old.last().map(|block| block.live.start + block.live.object.len);
            totals.used_addresses = end.map_or(0, |end| end.next_multiple_of(STEP) - HEAP.start);
        }
        totals.new_bytes = 0;
        self.before_launch = *totals;
    }
}
