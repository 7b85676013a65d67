//! Moves data between registers and memory, once the addresses are known to be good.

use crate::emu::instruction::{Element, Transfer};
use crate::emu::row::{self, Row};
use crate::emu::wave::{Vgpr, Wave};
use crate::lanes::{MAX_LANES, first_lane, for_lanes, lanes};
use crate::memory::Store;

/// The lanes of one transfer that go to one piece of memory.
pub(super) struct Part<'a> {
    pub transfer: &'a Transfer,
    /// Whether the instruction is marked as atomic or volatile.
    pub coherent: bool,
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

    /// Whether it moves whole, aligned words.
    #[inline(always)]
    fn is_aligned(&self) -> bool {
        self.transfer.bytes() >= 4
            && row::select(self.offsets, self.mask, |offset| offset % 4 != 0) == 0
    }

    /// Whether no two lanes overlap, for the simple reason that each is beyond the one before.
    #[inline(always)]
    pub(super) fn is_ascending(&self) -> bool {
        let (mut gaps, offsets) = ([0; MAX_LANES], self.offsets);
        for lane in 1..MAX_LANES {
            gaps[lane] = offsets[lane].saturating_sub(offsets[lane - 1]);
        }
        let later = self.mask & (self.mask - 1);
        later & !(self.mask << 1) == 0
            && row::select(&gaps, later, |gap| gap < self.transfer.bytes()) == 0
    }

    /// Visits each word of each lane, by its offset and its size.
    #[inline(always)]
    fn for_words(&self, mut visit: impl FnMut(usize, u64, u32, usize)) {
        let (offset, bytes) = (self.offset(), self.transfer.bytes());
        if !self.is_aligned() {
            for (lane, word) in
                itertools::iproduct!(lanes(self.mask), 0..bytes.div_ceil(4) as usize)
            {
                visit(lane, offset(lane) + 4 * word as u64, bytes.min(4), word);
            }
            return;
        }
        for word in 0..bytes as usize / 4 {
            for_lanes(
                self.mask,
                #[inline(always)]
                |lane| visit(lane, (offset(lane) & !3) + 4 * word as u64, 4, word),
            );
        }
    }

    #[inline(always)]
    pub(super) fn is_defined(&self, store: &Store) -> bool {
        let mut undefined = 0;
        if store.may_be_undefined() {
            self.for_words(|_, offset, size, _| undefined |= store.undefined(offset, size));
        }
        undefined == 0
    }

    #[inline(always)]
    pub(super) fn define(&self, store: &Store) {
        if store.may_be_undefined() {
            self.for_words(|_, offset, size, _| store.set_undefined(offset, size, 0));
        }
    }

    /// Whether memory holds what each lane has stored.
    #[inline(always)]
    pub(super) fn holds(&self, store: &Store, wave: &Wave) -> bool {
        let Transfer::Store(first, element) = *self.transfer else { return true };
        let (rows, mut differences) = (&wave.vectors[first.into()..], 0);
        self.for_words(|lane, offset, size, word| {
            let stored = rows[word][lane] >> element.field.offset;
            differences |= (store.read(offset, size) as u32 ^ stored) << (32 - 8 * size);
        });
        differences == 0
    }

    #[inline(always)]
    pub(super) fn load_from(&self, store: &Store, wave: &mut Wave) {
        let Transfer::Load(first, element) = *self.transfer else { return };
        let rows = registers(&mut wave.vectors, first, element);
        // Saying that whole words are aligned takes the other cases out of the loops.
        if self.is_aligned() {
            self.load(rows, element, |_, offset, _| store.read(offset & !3, 4) as u32);
        } else {
            self.load(rows, element, |_, offset, size| store.read(offset, size) as u32);
        }
    }

    #[inline(always)]
    pub(super) fn store_to(&self, store: &Store, wave: &Wave) {
        let Transfer::Store(first, element) = *self.transfer else { return };
        let rows = &wave.vectors[first.into()..];
        self.for_words(|lane, offset, size, word| {
            store.write(offset, size, (rows[word][lane] >> element.field.offset).into());
        });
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
