//! One thread's stack: slots with bounds of their own.

use std::collections::BTreeMap;

use crate::check::{MemoryId, Origin, Taint};
use crate::memory::Store;
use crate::sim::program::{Pc, slot};

#[derive(Clone, Copy)]
pub(super) struct Slot {
    start: u64,
    pub len: u64,
    /// The operation that allocated it.
    pub pc: Pc,
}

#[derive(Default)]
pub(super) struct Stack {
    slots: Vec<Slot>,
    store: Store,
    /// Why each byte that was stored tainted is so.
    taints: BTreeMap<u64, Taint>,
}

impl Stack {
    fn top(&self) -> u64 {
        self.slots.last().map_or(0, |slot| (slot.start + slot.len).next_multiple_of(8))
    }

    /// The offset of a new, undefined slot; `None` if the stack is full.
    pub(super) fn allocate(&mut self, len: u64, pc: Pc) -> Option<u64> {
        let start = self.top();
        if start.saturating_add(len) >= slot::MAX_BYTES || self.slots.len() + 1 == slot::COUNT {
            return None;
        }
        self.store.poison(start, start + len);
        self.slots.push(Slot { start, len, pc });
        // Slot 0 stays empty, because its offset is NVPTX's null pointer.
        Some(slot::start(self.slots.len()))
    }

    pub(super) fn mark(&self) -> u64 {
        self.slots.len() as u64
    }

    pub(super) fn release(&mut self, mark: u64) {
        self.slots.truncate(mark as usize);
        if !self.taints.is_empty() {
            self.taints.split_off(&self.top());
        }
    }

    /// The live slot nearest to a stack offset, and the distance from its start.
    #[inline]
    pub(super) fn locate(&self, offset: i64) -> Option<(Slot, i64)> {
        let (index, within) = slot::locate(offset);
        Some((*self.slots.get(index.wrapping_sub(1))?, within))
    }

    #[inline]
    pub(super) fn read(&self, slot: Slot, offset: u64, size: u32, pc: Pc) -> (u64, Taint) {
        let at = slot.start + offset;
        let (value, bits) = (self.store.read(at, size), self.store.undefined(at, size));
        if bits == 0 {
            return (value, Taint::default());
        }
        let byte = |byte: u64| {
            let never_written = Taint {
                bits: 0,
                site: pc,
                origin: Origin::Memory { memory: MemoryId::Stack(slot.pc), offset: offset + byte },
            };
            self.taints
                .get(&(at + byte))
                .unwrap_or(&never_written)
                .with_bits(bits & 0xff << (8 * byte))
        };
        (value, (0..size.into()).map(byte).fold(Taint::default(), Taint::union))
    }

    #[inline]
    pub(super) fn write(&mut self, slot: Slot, offset: u64, size: u32, value: u64, taint: Taint) {
        let at = slot.start + offset;
        self.store.write(at, size, value);
        self.store.set_undefined(at, size, taint.bits);
        if taint.bits != 0 {
            self.taints.extend((at..at + u64::from(size)).map(|byte| (byte, taint)));
        }
    }
}
