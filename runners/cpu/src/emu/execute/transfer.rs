//! Moves data between registers and memory, once the addresses are known to be good.

use std::array;
use std::ops::Range;

use crate::emu::instruction::{Element, Transfer};
use crate::emu::row::{self, Row};
use crate::emu::wave::{Vgpr, Wave};
use crate::lanes::{MAX_LANES, first_lane, for_lanes};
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

/// How a part's lanes lie in memory, with the offset of the first.
enum Pattern {
    Same(u64),
    /// Neighbouring lanes have neighbouring elements, of whole words.
    Run(u64, Range<usize>),
    Scattered,
}

impl Element {
    /// Widens what was loaded to a word.
    #[inline(always)]
    pub(super) fn extend(self, loaded: u32) -> u32 {
        let unused = 32 - 8 * self.bytes.min(4);
        if self.signed { ((loaded << unused) as i32 >> unused) as u32 } else { loaded }
    }

    /// Puts what the lanes of `mask` have loaded in their part of a register.
    #[inline(always)]
    fn place(self, row: &mut Row, mask: u64, loaded: &Row) {
        if self.bytes >= 4 {
            return row::blend(row, mask, loaded);
        }
        let merged = array::from_fn(|lane| self.field.insert(row[lane], self.extend(loaded[lane])));
        row::blend(row, mask, &merged);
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

    #[inline(always)]
    fn pattern(&self) -> Pattern {
        let (first, last) = (first_lane(self.mask), self.mask.ilog2() as usize);
        let (start, bytes) = (self.offsets[first], self.transfer.bytes());
        let stride = if self.offsets[last] == start { 0 } else { bytes };
        let zero = start.wrapping_sub(first as u32 * stride);
        let is_off = |lane: usize, offset| offset != zero.wrapping_add(lane as u32 * stride);
        let is_unbroken = self.mask.count_ones() as usize == last + 1 - first;
        match self.offset()(first) {
            _ if row::any(self.offsets, self.mask, is_off) => Pattern::Scattered,
            offset if stride == 0 => Pattern::Same(offset),
            offset if is_unbroken && bytes >= 4 && start < self.offsets[last] => {
                Pattern::Run(offset, first..last + 1)
            }
            _ => Pattern::Scattered,
        }
    }

    /// Where each lane has the word with that index.
    #[inline(always)]
    fn offsets_of(&self, word: usize) -> [u64; MAX_LANES] {
        let base = self.base.wrapping_add(4 * word as u64);
        self.offsets.map(|offset| base.wrapping_add(offset.into()))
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

    /// Whether memory holds what each lane has stored.
    pub(super) fn holds(&self, store: &Store, wave: &Wave) -> bool {
        let Transfer::Store(first, element) = *self.transfer else { return true };
        let (size, offset) = (element.bytes.min(4), self.offset());
        let mut differences = 0;
        for (row, skipped) in wave.vectors[first.into()..][..element.words()].iter().zip(0..) {
            for_lanes(self.mask, |lane| {
                let held = store.read(offset(lane) + 4 * skipped, size) as u32;
                differences |= held ^ row[lane] >> element.field.offset;
            });
        }
        differences << (32 - 8 * size) == 0
    }

    /// Loads through a copy of all the words from the lowest lane's to the highest's, if they are
    /// few and all defined. Says whether they are.
    #[inline(always)]
    fn load_close(&self, store: &Store, rows: &mut [Row], element: Element) -> bool {
        const MOST_WORDS: usize = 4 * MAX_LANES;
        let mut offsets = [self.offsets[first_lane(self.mask)]; MAX_LANES];
        row::blend(&mut offsets, self.mask, self.offsets);
        let (mut lowest, mut highest, mut bits) = (u32::MAX, 0, 0);
        for offset in offsets {
            (lowest, highest, bits) = (lowest.min(offset), highest.max(offset), bits | offset);
        }
        let (lowest, size) = (lowest & !3, element.bytes.min(4));
        let start = self.base.wrapping_add(lowest.into());
        let len = (highest - lowest) as usize / 4 + rows.len();
        let is_aligned = bits.is_multiple_of(size) && self.base.is_multiple_of(4);
        if !is_aligned || len > MOST_WORDS || !store.is_defined(start..start + 4 * len as u64) {
            return false;
        }
        let (mut words, mut loaded) = ([0u32; MOST_WORDS], [0; MAX_LANES]);
        store.read_run(start, 4, &mut words[..len]);
        for (skipped, row) in rows.iter_mut().enumerate() {
            row::fill(&mut loaded, self.mask, |lane| {
                let word = words[((offsets[lane] - lowest) as usize / 4 + skipped) % MOST_WORDS];
                word >> (offsets[lane] % 4 * 8) & u32::MAX >> (32 - 8 * size)
            });
            element.place(row, self.mask, &loaded);
        }
        true
    }

    /// Loads, and says whether a bit may have been undefined.
    #[inline(always)]
    pub(super) fn load_from(&self, store: &Store, wave: &mut Wave) -> bool {
        let Transfer::Load(first, element) = *self.transfer else { return false };
        let (rows, size) = (registers(&mut wave.vectors, first, element), element.bytes.min(4));
        match self.pattern() {
            Pattern::Same(offset) => {
                for (row, offset) in rows.iter_mut().zip((offset..).step_by(4)) {
                    element.place(row, self.mask, &[store.read(offset, size) as u32; _]);
                }
                !store.is_defined(offset..offset + u64::from(element.bytes))
            }
            Pattern::Run(offset, lanes) if element.bytes == 4 => {
                let end = offset + 4 * lanes.len() as u64;
                store.read_run(offset, 4, &mut rows[0][lanes]);
                !store.is_defined(offset..end)
            }
            _ if self.load_close(store, rows, element) => false,
            _ => {
                let (mut is_undefined, loaded) = (false, &mut [0; MAX_LANES]);
                for (word, row) in rows.iter_mut().enumerate() {
                    is_undefined |= store.gather(self.mask, &self.offsets_of(word), size, loaded);
                    element.place(row, self.mask, loaded);
                }
                is_undefined
            }
        }
    }

    /// Stores, and makes the bytes defined.
    #[inline(always)]
    pub(super) fn store_to(&self, store: &Store, wave: &Wave) {
        let Transfer::Store(first, element) = *self.transfer else { return };
        match (self.pattern(), &wave.vectors[first.into()..][..element.words()]) {
            (Pattern::Run(offset, lanes), [row]) => store.write_run(offset, 4, &row[lanes]),
            (Pattern::Run(offset, lanes), rows) => {
                let words = &mut [0; 4 * MAX_LANES][..lanes.len() * rows.len()];
                for (word, row) in rows.iter().enumerate() {
                    let elements = words.chunks_exact_mut(rows.len()).zip(&row[lanes.clone()]);
                    elements.for_each(|(words, from)| words[word] = *from);
                }
                store.write_run(offset, 4, words);
            }
            (_, rows) => {
                for (word, row) in rows.iter().enumerate() {
                    let values = row.map(|value| u64::from(value >> element.field.offset));
                    store.scatter(self.mask, &self.offsets_of(word), element.bytes.min(4), &values);
                }
            }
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
            && !row::any(self.offsets, self.mask, |_, other| other != offset);
        if is_whole_rows {
            for (stack, register) in scratch.rows(offset, rows.len()).iter_mut().zip(rows) {
                let (to, from) = if loads { (register, stack) } else { (stack, register) };
                row::blend(to, self.mask, from);
            }
            return;
        }
        let (size, loaded) = (element.bytes.min(4), &mut [0; MAX_LANES]);
        for (row, skipped) in rows.iter_mut().zip((0..).step_by(4)) {
            let offset = |lane: usize| self.offsets[lane] + skipped;
            if loads {
                for_lanes(self.mask, |lane| loaded[lane] = scratch.read(lane, offset(lane), size));
                element.place(row, self.mask, loaded);
            } else {
                let value = |lane: usize| row[lane] >> element.field.offset;
                for_lanes(self.mask, |lane| scratch.write(lane, offset(lane), size, value(lane)));
            }
        }
    }
}
