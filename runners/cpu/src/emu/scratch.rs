//! The stacks of a wave's lanes.
//!
//! They are interleaved word by word, as on the hardware, so that a spill is a copy of one row.
//! Only the part that has been reached takes memory.

use super::row::Row;
use crate::lanes::MAX_LANES;
use crate::memory::POISON;

pub(super) struct Scratch {
    rows: Vec<Row>,
    /// The bytes that each lane has. The caller keeps within them.
    pub len: u32,
}

impl Scratch {
    pub(super) fn new(len: u32) -> Self {
        Self { rows: Vec::new(), len }
    }

    pub(super) fn clear(&mut self) {
        self.rows.clear();
    }

    /// Every lane's `count` words from the one that holds `offset`.
    #[inline]
    pub(super) fn rows(&mut self, offset: u32, count: usize) -> &mut [Row] {
        let first = offset as usize / 4;
        if self.rows.len() < first + count {
            self.rows.resize(first + count, [POISON; MAX_LANES]);
        }
        &mut self.rows[first..][..count]
    }

    /// The `size` bytes, at most 4, at `offset` in a lane's stack.
    #[inline]
    pub(super) fn read(&mut self, lane: usize, offset: u32, size: u32) -> u32 {
        if size == 4 && offset.is_multiple_of(4) {
            return self.rows(offset, 1)[0][lane];
        }
        (offset..offset + size).rev().fold(0, |value, at| {
            value << 8 | u32::from(self.rows(at, 1)[0][lane].to_le_bytes()[at as usize % 4])
        })
    }

    #[inline]
    pub(super) fn write(&mut self, lane: usize, offset: u32, size: u32, value: u32) {
        if size == 4 && offset.is_multiple_of(4) {
            return self.rows(offset, 1)[0][lane] = value;
        }
        for (at, byte) in (offset..offset + size).zip(value.to_le_bytes()) {
            let (word, shift) = (&mut self.rows(at, 1)[0][lane], 8 * (at % 4));
            *word = *word & !(0xff << shift) | u32::from(byte) << shift;
        }
    }
}
