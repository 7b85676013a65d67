//! Moves data between registers and memory, once the addresses are known to be good.

use crate::emu::instruction::{Atomic, Element, Transfer};
use crate::emu::row::{self, Row, join};
use crate::emu::wave::{Vgpr, Wave};
use crate::lanes::{first_lane, for_lanes, lanes};
use crate::memory::Object;

/// The lanes of one transfer that go to one piece of memory.
pub(super) struct Part<'a> {
    pub transfer: &'a Transfer,
    pub offsets: &'a Row,
    /// Added to each of `offsets`, with wrapping, to give the offset in an object.
    pub base: u64,
    pub mask: u64,
}

impl Element {
    /// Widens what was loaded to a word.
    #[inline(always)]
    pub(super) fn extend(self, loaded: u32) -> u32 {
        let unused = 32 - 8 * self.bytes.min(4);
        if self.signed { ((loaded << unused) as i32 >> unused) as u32 } else { loaded }
    }
}

impl Transfer {
    /// The first register that it writes.
    pub(super) fn loaded(&self) -> Option<Vgpr> {
        match self {
            Self::Load(register, _) => Some(*register),
            Self::Store(..) => None,
            Self::Atomic(atomic) => atomic.old_value,
        }
    }
}

fn registers(vectors: &mut [Row], first: Vgpr, element: Element) -> &mut [Row] {
    &mut vectors[first.into()..][..element.words()]
}

impl Part<'_> {
    /// Gives a lane's offset in the object.
    #[inline(always)]
    pub(super) fn offset(&self) -> impl Fn(usize) -> u64 + Copy {
        let Self { offsets, base, .. } = *self;
        move |lane| base.wrapping_add(offsets[lane].into())
    }

    /// `read` takes a lane, an offset and a size of at most 4.
    #[inline(always)]
    fn load(
        &self,
        rows: &mut [Row],
        element: Element,
        mut read: impl FnMut(usize, u64, u32) -> u32,
    ) {
        let (offset, field) = (self.offset(), element.field);
        for (row, skipped) in rows.iter_mut().zip((0..).step_by(4)) {
            if element.bytes >= 4 {
                for_lanes(
                    self.mask,
                    #[inline(always)]
                    |lane| row[lane] = read(lane, offset(lane) + skipped, 4),
                );
            } else {
                for lane in lanes(self.mask) {
                    let value = element.extend(read(lane, offset(lane), element.bytes));
                    row[lane] = row[lane] & !field.mask() | value << field.offset & field.mask();
                }
            }
        }
    }

    /// `write` takes a lane, an offset, a size of at most 4 and the value.
    #[inline(always)]
    fn store(&self, rows: &[Row], element: Element, mut write: impl FnMut(usize, u64, u32, u32)) {
        let offset = self.offset();
        for (row, skipped) in rows.iter().zip((0..).step_by(4)) {
            if element.bytes >= 4 {
                for_lanes(self.mask, |lane| write(lane, offset(lane) + skipped, 4, row[lane]));
            } else {
                for lane in lanes(self.mask) {
                    write(lane, offset(lane), element.bytes, row[lane] >> element.field.offset);
                }
            }
        }
    }

    fn update(&self, atomic: &Atomic, object: &Object, wave: &mut Wave) {
        let last = Vgpr::from(atomic.bytes == 8);
        for lane in lanes(self.mask) {
            let [first, second] =
                atomic.operands.map(|at| join(wave.row(at)[lane], wave.row(at + last)[lane]));
            let offset = self.offset()(lane);
            let old = object.store.read(offset, atomic.bytes);
            let (new, _) = atomic.formula.once(&[old, first, second, 0]);
            // Writing the same value back could undo another CPU thread's plain store.
            if new != old {
                object.store.write(offset, atomic.bytes, new);
            }
            if let Some(register) = atomic.old_value {
                wave.row_mut(register + last)[lane] = (old >> 32) as u32;
                wave.row_mut(register)[lane] = old as u32;
            }
        }
    }

    #[inline(always)]
    pub(super) fn with_object(&self, object: &Object, wave: &mut Wave) {
        let store = &object.store;
        // Saying that whole words are aligned takes the other cases out of the loops.
        let is_aligned = |element: Element| {
            element.bytes >= 4
                && row::select(self.offsets, self.mask, |offset| offset % 4 != 0) == 0
        };
        match *self.transfer {
            Transfer::Load(first, element) if is_aligned(element) => {
                let rows = registers(&mut wave.vectors, first, element);
                self.load(rows, element, |_, offset, _| store.read(offset & !3, 4) as u32);
            }
            Transfer::Load(first, element) => {
                let rows = registers(&mut wave.vectors, first, element);
                self.load(rows, element, |_, offset, size| store.read(offset, size) as u32);
            }
            Transfer::Store(first, element) => {
                let rows = registers(&mut wave.vectors, first, element);
                self.store(rows, element, |_, offset, size, value| {
                    store.write(offset, size, value.into())
                });
            }
            Transfer::Atomic(ref atomic) => self.update(atomic, object, wave),
        }
    }

    /// Leaves atomics alone, which scratch does not have.
    #[inline(always)]
    pub(super) fn with_scratch(&self, Wave { vectors, scratch, .. }: &mut Wave) {
        let (Transfer::Load(first, element) | Transfer::Store(first, element)) = *self.transfer
        else {
            return;
        };
        let (rows, loads) =
            (registers(vectors, first, element), matches!(self.transfer, Transfer::Load(..)));
        let offset = self.offsets[first_lane(self.mask)];
        let is_whole_rows = (offset | element.bytes).is_multiple_of(4)
            && row::select(self.offsets, self.mask, |other| other != offset) == 0;
        if is_whole_rows {
            for (stack, register) in scratch.rows(offset, rows.len()).iter_mut().zip(rows) {
                let (to, from) = if loads { (register, stack) } else { (stack, register) };
                row::blend(to, self.mask, from);
            }
        } else if loads {
            self.load(rows, element, |lane, offset, size| scratch.read(lane, offset as u32, size));
        } else {
            self.store(rows, element, |lane, offset, size, value| {
                scratch.write(lane, offset as u32, size, value)
            });
        }
    }
}
