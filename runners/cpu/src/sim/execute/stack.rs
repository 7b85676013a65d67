//! The stacks of a wave's threads: slots with bounds of their own.
//!
//! Lanes mostly allocate the same slots and access them at the same offsets. So they share the
//! description of a slot, and their bytes lie side by side, where one step moves them all.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};

use crate::arith::int::ones;
use crate::check::{MemoryId, Origin, Taint};
use crate::lanes::{MAX_LANES, first_lane, for_lanes, vectorised};
use crate::memory::{PADDING, POISON};
use crate::sim::formula::Lanes;
use crate::sim::program::{Pc, slot};

#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// The lanes that have it.
    pub lanes: u64,
    start: u64,
    pub len: u64,
    /// The operation that allocated it.
    pub pc: Pc,
}

/// Eight bytes of every lane's stack.
#[derive(Clone)]
#[repr(align(64))]
struct Cell {
    values: Lanes,
    undefined: Lanes,
}

/// Where some lanes access a slot that they have.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub slot: Slot,
    pub mask: u64,
    pub offset: u64,
    pub size: u32,
}

impl Spot {
    fn start(self) -> u64 {
        self.slot.start + self.offset
    }

    /// For each cell that it touches: the index, the shift there and in the value, and the bits.
    #[inline(always)]
    fn pieces(self) -> impl Iterator<Item = (usize, u32, u32, u64)> {
        let (index, skipped) = ((self.start() / 8) as usize, 8 * (self.start() % 8) as u32);
        let first = (8 * self.size).min(64 - skipped);
        let rest =
            (first < 8 * self.size).then(|| (index + 1, 0, first, ones(8 * self.size - first)));
        [(index, skipped, 0, ones(first))].into_iter().chain(rest)
    }
}

#[derive(Default)]
pub(super) struct Stacks {
    /// By depth, the slots that different lanes have there.
    levels: Vec<SmallVec<[Slot; 1]>>,
    cells: Vec<Cell>,
    /// Why each byte that was stored tainted is so, by its position and its lane.
    taints: BTreeMap<(u64, usize), Taint>,
}

impl Stacks {
    /// The first lane's number of slots and its first free byte, with the lanes of `mask` that agree.
    pub(super) fn top(&self, mut mask: u64) -> (u64, usize, u64) {
        let first = 1 << first_lane(mask);
        for (below, level) in self.levels.iter().enumerate().rev() {
            if let Some(slot) = level.iter().find(|slot| slot.lanes & first != 0) {
                return (mask & slot.lanes, below + 1, (slot.start + slot.len).next_multiple_of(8));
            }
            mask = level.iter().fold(mask, |mask, slot| mask & !slot.lanes);
        }
        (mask, 0, 0)
    }

    /// Gives a new, undefined slot to the first lane and to those of `mask` whose stacks are like
    /// it. Gives those lanes and the slot's offset; `None` if the stack is full.
    pub(super) fn allocate(&mut self, mask: u64, len: u64, pc: Pc) -> Option<(u64, u64)> {
        let (mask, depth, start) = self.top(mask);
        if start.saturating_add(len) >= slot::MAX_BYTES || depth + 1 == slot::COUNT {
            return None;
        }
        let slot = Slot { lanes: mask, start, len, pc };
        match self.levels.get_mut(depth) {
            None => self.levels.push(smallvec![slot]),
            Some(level) => {
                match level.iter_mut().find(|it| (it.start, it.len, it.pc) == (start, len, pc)) {
                    Some(alike) => alike.lanes |= mask,
                    None => level.push(slot),
                }
            }
        }
        let cells = (start / 8) as usize..(start + len).div_ceil(8) as usize;
        if self.cells.len() < cells.end {
            self.cells
                .resize(cells.end, Cell { values: [0; MAX_LANES], undefined: [0; MAX_LANES] });
        }
        let poison = u64::from(POISON) << 32 | u64::from(POISON);
        vectorised(
            #[inline(always)]
            || {
                for cell in &mut self.cells[cells] {
                    for_lanes(mask, |lane| {
                        (cell.values[lane], cell.undefined[lane]) = (poison, !0)
                    });
                }
            },
        );
        let stale = self.taints.range((start, 0)..(start + len, 0)).map(|(key, _)| *key);
        for key in stale.filter(|(_, lane)| mask >> lane & 1 != 0).collect::<Vec<_>>() {
            self.taints.remove(&key);
        }
        // Slot 0 stays empty, because its offset is NVPTX's null pointer.
        Some((mask, slot::start(depth + 1)))
    }

    /// Leaves the lanes of `mask` with at most `depth` slots.
    pub(super) fn release(&mut self, mask: u64, depth: usize) {
        for level in self.levels.iter_mut().skip(depth) {
            level.retain(|slot| {
                slot.lanes &= !mask;
                slot.lanes != 0
            });
        }
        while self.levels.pop_if(|level| level.is_empty()).is_some() {}
    }

    /// A lane's live slot that is nearest to a stack offset, and the distance from its start.
    #[inline]
    pub(super) fn locate(&self, lane: usize, offset: i64) -> Option<(Slot, i64)> {
        let (index, within) = slot::locate(offset);
        let level = self.levels.get(index.wrapping_sub(1))?;
        Some((*level.iter().find(|slot| slot.lanes >> lane & 1 != 0)?, within))
    }

    /// Puts the lanes' values in `out`, and says whether any has an undefined bit.
    pub(super) fn read(&self, spot: Spot, out: &mut Lanes) -> bool {
        vectorised(
            #[inline(always)]
            || {
                let mut undefined = 0;
                for (index, skipped, done, bits) in spot.pieces() {
                    let (cell, kept) = (&self.cells[index], ones::<u64>(done));
                    for_lanes(spot.mask, |lane| {
                        out[lane] =
                            out[lane] & kept | (cell.values[lane] >> skipped & bits) << done;
                        undefined |= cell.undefined[lane] >> skipped & bits;
                    });
                }
                undefined != 0
            },
        )
    }

    /// The taint of what a lane reads with the operation at `pc`.
    pub(super) fn taint(&self, spot: Spot, lane: usize, pc: Pc) -> Taint {
        let piece = |(index, skipped, done, bits): (usize, u32, u32, u64)| {
            (self.cells[index].undefined[lane] >> skipped & bits) << done
        };
        let (bits, memory): (u64, _) =
            (spot.pieces().map(piece).sum(), MemoryId::Stack(spot.slot.pc));
        let byte = |byte: u64| {
            let origin = Origin::Memory { memory, offset: spot.offset + byte };
            let stored = self.taints.get(&(spot.start() + byte, lane)).copied();
            stored.unwrap_or(Taint { bits, site: pc, origin }).with_bits(bits & 0xff << (8 * byte))
        };
        let spoilt = (0..spot.size.into()).filter(|byte| bits >> (8 * byte) & 0xff != 0);
        spoilt.map(byte).fold(Taint::default(), Taint::union)
    }

    /// Stores clean values.
    pub(super) fn write(&mut self, spot: Spot, values: &Lanes) {
        vectorised(
            #[inline(always)]
            || {
                for (index, skipped, done, bits) in spot.pieces() {
                    let (cell, kept) = (&mut self.cells[index], !(bits << skipped));
                    for_lanes(spot.mask, |lane| {
                        let new = (values[lane] >> done & bits) << skipped;
                        cell.values[lane] = cell.values[lane] & kept | new;
                        cell.undefined[lane] &= kept;
                    });
                }
            },
        );
    }

    /// Makes the undefined bits those of padding.
    pub(super) fn pad(&mut self, spot: Spot) {
        for (index, skipped, _, bits) in spot.pieces() {
            let (cell, padding) = (&mut self.cells[index], u64::from_le_bytes([PADDING; 8]));
            for_lanes(spot.mask, |lane| {
                cell.values[lane] ^=
                    (cell.values[lane] ^ padding) & cell.undefined[lane] & bits << skipped;
            });
        }
    }

    /// Taints what a lane has just stored.
    pub(super) fn add_taint(&mut self, spot: Spot, lane: usize, taint: Taint) {
        for (index, skipped, done, bits) in spot.pieces() {
            self.cells[index].undefined[lane] |= (taint.bits >> done & bits) << skipped;
        }
        let spoilt = (0..spot.size.into()).filter(|byte| taint.bits >> (8 * byte) & 0xff != 0);
        self.taints.extend(spoilt.map(|byte: u64| ((spot.start() + byte, lane), taint)));
    }

    /// Makes the bytes clean that the lanes of `mask` have stored with one of these origins.
    pub(super) fn forgive(&mut self, mask: u64, is_forgiven: impl Fn(Origin) -> bool) {
        self.taints.retain(|&(at, lane), taint| {
            let forgets = mask >> lane & 1 != 0 && is_forgiven(taint.origin);
            if forgets {
                self.cells[(at / 8) as usize].undefined[lane] &= !(0xff << (8 * (at % 8)));
            }
            !forgets
        });
    }
}
