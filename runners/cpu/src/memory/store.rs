//! Bytes that several CPU threads can read and write, each bit defined or not.

use std::iter::zip;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use bytemuck::Zeroable;
use results::{Cause, Finding};

use crate::arith::int::ones;
use crate::lanes::{Lane, MAX_LANES, for_lanes};

/// What undefined memory holds: far from any small number, and a NaN as a float.
pub(crate) const POISON: u32 = 0xffba_dbad;

/// What a struct's padding holds, while it is undefined.
pub(crate) const PADDING: u8 = 0x9d;

/// Zeros that take no memory until they are written.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>, Finding> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        Cause::Unsupported.because(format!(
            "the host cannot allocate {} bytes",
            len.saturating_mul(size_of::<T>())
        ))
    })
}

enum Words {
    Owned(Vec<AtomicU32>),
    Host(&'static [AtomicU32]),
}

impl Default for Words {
    fn default() -> Self {
        Self::Owned(Vec::new())
    }
}

/// The contents of a piece of memory. The caller checks bounds; an access is of 1 to 8 bytes.
#[derive(Default)]
pub(crate) struct Store {
    values: Words,
    /// A bit is undefined where `marks ^ unmarked` is set. Memory can thus start out all defined
    /// or all undefined, with marks of zero that take no memory until they are written.
    marks: Vec<AtomicU32>,
    unmarked: u64,
    /// While this is false, `marks` is all zeros and stays untouched.
    has_undefined: AtomicBool,
    /// Whether another CPU thread may write the rest of a word meanwhile.
    pub concurrent: bool,
}

/// Splits a range of bytes into its whole words, by index, and the other bytes, by offset.
fn split(Range { start, end }: Range<u64>) -> (Range<usize>, impl Iterator<Item = u64>) {
    let first = start.next_multiple_of(4).min(end);
    let last = (end / 4 * 4).max(first);
    ((first / 4) as usize..(last / 4) as usize, (start..first).chain(last..end))
}

impl Store {
    /// At least `len` bytes of defined zeros.
    pub(crate) fn new(len: u64) -> Result<Self, Finding> {
        let words = len.div_ceil(4) as usize;
        Ok(Self { values: Words::Owned(zeroed(words)?), marks: zeroed(words)?, ..Self::default() })
    }

    /// The host's own memory.
    pub(crate) fn of_host(words: &'static [AtomicU32]) -> Result<Self, Finding> {
        let marks = zeroed(words.len())?;
        Ok(Self { values: Words::Host(words), marks, concurrent: true, ..Self::default() })
    }

    #[inline(always)]
    pub(super) fn values(&self) -> &[AtomicU32] {
        match &self.values {
            Words::Owned(words) => words,
            Words::Host(words) => words,
        }
    }

    /// The marks, unless they have never been set.
    pub(super) fn marks(&self) -> Option<&[AtomicU32]> {
        self.may_be_undefined().then_some(&self.marks)
    }

    /// Fills the bytes from `start` to `end` with undefined [`POISON`], growing to hold them.
    /// `start` is a multiple of 4, and `end` is rounded up to one. Host memory is left alone.
    pub(crate) fn poison(&mut self, start: u64, end: u64) {
        let Words::Owned(values) = &mut self.values else { return };
        let words = (start / 4) as usize..end.div_ceil(4) as usize;
        for (plane, fill) in [(values, POISON), (&mut self.marks, !self.unmarked as u32)] {
            if plane.len() < words.end {
                plane.resize_with(words.end, AtomicU32::default);
            }
            plane[words.clone()].fill_with(|| fill.into());
        }
        *self.has_undefined.get_mut() = true;
    }

    /// Makes every byte defined, or every byte undefined, in time that does not grow with the size.
    pub(crate) fn set_all_defined(&mut self, defined: bool) -> Result<(), Finding> {
        if self.may_be_undefined() {
            self.marks = zeroed(self.marks.len())?;
        }
        (self.unmarked, self.has_undefined) = (if defined { 0 } else { !0 }, (!defined).into());
        Ok(())
    }

    /// Makes some bytes defined or undefined.
    pub(crate) fn set_defined(&mut self, bytes: Range<u64>, defined: bool) {
        *self.has_undefined.get_mut() |= !defined;
        if self.may_be_undefined() {
            let ((words, others), bits) = (split(bytes), if defined { 0 } else { !0 });
            self.marks[words].fill_with(|| ((bits ^ self.unmarked) as u32).into());
            others.for_each(|offset| self.set_undefined(offset, 1, bits));
        }
    }

    /// Overwrites the bytes from `start` on, and leaves their definedness as it was.
    pub(crate) fn copy_in(&mut self, start: u64, bytes: &[u8]) {
        let (words, others) = split(start..start + bytes.len() as u64);
        others.for_each(|offset| self.write(offset, 1, bytes[(offset - start) as usize].into()));
        let aligned = bytes.get(start.wrapping_neg() as usize % 4..).unwrap_or_default();
        let new = aligned.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        match &mut self.values {
            Words::Owned(all) => zip(&mut all[words], new).for_each(|(to, new)| *to = new.into()),
            Words::Host(all) => zip(&all[words], new).for_each(|(to, new)| to.store(new, Relaxed)),
        }
    }

    /// Copies out the bytes from `start` on.
    pub(crate) fn copy_out(&self, start: u64, bytes: &mut [u8]) {
        let (words, others) = split(start..start + bytes.len() as u64);
        others.for_each(|offset| bytes[(offset - start) as usize] = self.read(offset, 1) as u8);
        let aligned = bytes.get_mut(start.wrapping_neg() as usize % 4..).unwrap_or_default();
        for (bytes, word) in zip(aligned.as_chunks_mut().0, &self.values()[words]) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
    }

    /// The little-endian number at `offset`.
    #[inline(always)]
    pub(crate) fn read(&self, offset: u64, size: u32) -> u64 {
        read(self.values(), offset, size)
    }

    /// Writes a little-endian number, and leaves its definedness as it was.
    #[inline(always)]
    pub(crate) fn write(&self, offset: u64, size: u32, value: u64) {
        write(self.values(), offset, size, value, self.concurrent);
    }

    /// The number at `offset`, unless it has an undefined bit.
    #[inline(always)]
    pub(crate) fn read_defined(&self, offset: u64, size: u32) -> Option<u64> {
        let mut number = None;
        with_size(
            size,
            #[inline(always)]
            |size| {
                let is_defined = !self.may_be_undefined() || self.undefined(offset, size) == 0;
                number = is_defined.then(|| self.read(offset, size));
            },
        );
        number
    }

    /// Reads neighbouring numbers of `size` bytes.
    #[inline(always)]
    pub(crate) fn read_run<T: Lane>(&self, offset: u64, size: u32, numbers: &mut [T]) {
        let (words, load) =
            (&self.values()[(offset / 4) as usize..], |it: &AtomicU32| it.load(Relaxed));
        match (offset % 4, size) {
            (0, 4) => {
                zip(numbers, words).for_each(|(to, word)| *to = T::truncate(load(word).into()))
            }
            (0, 8) => zip(numbers, words.as_chunks().0).for_each(|(to, [low, high])| {
                *to = T::truncate(u64::from(load(low)) | u64::from(load(high)) << 32);
            }),
            (0, 1 | 2) => with_small_size(
                size,
                #[inline(always)]
                |size| {
                    for (parts, word) in zip(numbers.chunks_mut(4 / size as usize), words) {
                        let word = u64::from(load(word));
                        for (part, at) in zip(parts, 0..) {
                            *part = T::truncate(word >> (8 * size * at) & ones::<u64>(8 * size));
                        }
                    }
                },
            ),
            _ => zip(numbers, 0..).for_each(|(to, at)| {
                *to = T::truncate(read(words, offset % 4 + at * u64::from(size), size));
            }),
        }
    }

    /// Writes neighbouring numbers of `size` bytes, and makes them defined.
    pub(crate) fn write_run<T: Lane>(&self, offset: u64, size: u32, numbers: &[T]) {
        let (first, len) = ((offset / 4) as usize, numbers.len() * size as usize);
        if !offset.is_multiple_of(4) || !len.is_multiple_of(4) {
            for (&number, offset) in zip(numbers, (offset..).step_by(size as usize)) {
                self.write(offset, size, number.into());
                self.set_undefined(offset, size, 0);
            }
            return;
        }
        let (words, store) =
            (&self.values()[first..], |it: &AtomicU32, new| it.store(new as u32, Relaxed));
        match size {
            4 => zip(words, numbers).for_each(|(word, &number)| store(word, number.into())),
            8 => zip(words.as_chunks().0, numbers).for_each(|([low, high], &number)| {
                store(low, number.into());
                store(high, number.into() >> 32);
            }),
            _ => with_small_size(
                size,
                #[inline(always)]
                |size| {
                    let join = |high: u64, &low: &T| {
                        high << (8 * size) | low.into() & ones::<u64>(8 * size)
                    };
                    for (word, parts) in zip(words, numbers.chunks_exact(4 / size as usize)) {
                        store(word, parts.iter().rev().fold(0, join));
                    }
                },
            ),
        }
        if let Some(marks) = self.marks() {
            marks[first..][..len / 4].iter().for_each(|mark| store(mark, self.unmarked));
        }
    }

    /// Reads a number for each lane of `mask`, and says whether any has an undefined bit.
    #[inline(always)]
    pub(crate) fn gather<T: Lane>(
        &self,
        mask: u64,
        offsets: &[u64; MAX_LANES],
        size: u32,
        numbers: &mut [T; MAX_LANES],
    ) -> bool {
        let (values, mut undefined) = (self.values(), 0);
        if size == 4 && are_words(mask, offsets) {
            let load = |words: &[AtomicU32], lane: usize| {
                words[(offsets[lane] / 4) as usize].load(Relaxed)
            };
            let Some(marks) = self.marks().map(|marks| &marks[..values.len()]) else {
                for_lanes(mask, |lane| numbers[lane] = T::truncate(load(values, lane).into()));
                return false;
            };
            let (defined, mut undefined) = (self.unmarked as u32, 0);
            for_lanes(
                mask,
                #[inline(always)]
                |lane| {
                    numbers[lane] = T::truncate(load(values, lane).into());
                    undefined |= load(marks, lane) ^ defined;
                },
            );
            return undefined != 0;
        }
        with_size(
            size,
            #[inline(always)]
            |size| {
                for_lanes(mask, |lane| {
                    numbers[lane] = T::truncate(read(values, offsets[lane], size))
                });
                if let Some(marks) = self.marks() {
                    let defined = self.unmarked & ones::<u64>(8 * size);
                    for_lanes(mask, |lane| undefined |= read(marks, offsets[lane], size) ^ defined);
                }
            },
        );
        undefined != 0
    }

    /// Writes a number for each lane of `mask`, and makes it defined.
    pub(crate) fn scatter(
        &self,
        mask: u64,
        offsets: &[u64; MAX_LANES],
        size: u32,
        numbers: &[u64; MAX_LANES],
    ) {
        let (values, concurrent, defined) = (self.values(), self.concurrent, self.unmarked);
        with_size(
            size,
            #[inline(always)]
            |size| {
                for_lanes(mask, |lane| {
                    write(values, offsets[lane], size, numbers[lane], concurrent)
                });
                if let Some(marks) = self.marks() {
                    for_lanes(mask, |lane| write(marks, offsets[lane], size, defined, concurrent));
                }
            },
        );
    }

    /// Whether the words that hold these bytes have no undefined bit.
    #[inline]
    pub(crate) fn is_defined(&self, bytes: Range<u64>) -> bool {
        let (words, defined) =
            ((bytes.start / 4) as usize..bytes.end.div_ceil(4) as usize, self.unmarked as u32);
        self.marks().is_none_or(|marks| {
            marks[words].iter().fold(0, |all, mark| all | mark.load(Relaxed) ^ defined) == 0
        })
    }

    /// Whether any bit is, or ever was, undefined.
    #[inline]
    pub(crate) fn may_be_undefined(&self) -> bool {
        self.has_undefined.load(Relaxed)
    }

    /// The undefined bits of the number at `offset`.
    #[inline(always)]
    pub(crate) fn undefined(&self, offset: u64, size: u32) -> u64 {
        read(&self.marks, offset, size) ^ self.unmarked & ones::<u64>(8 * size)
    }

    /// Says which bits of the number at `offset` are undefined.
    #[inline(always)]
    pub(crate) fn set_undefined(&self, offset: u64, size: u32, bits: u64) {
        if !self.may_be_undefined() {
            if bits == 0 {
                return;
            }
            self.has_undefined.store(true, Relaxed);
        }
        write(&self.marks, offset, size, bits ^ self.unmarked, self.concurrent);
    }

    /// The offsets of those `bytes` that have an undefined bit, and are not padding.
    pub(crate) fn undefined_bytes(&self, bytes: Range<u64>) -> impl Iterator<Item = u64> {
        self.marked_bytes(bytes).filter(|&offset| !self.is_padding(offset))
    }

    /// The offsets of those `bytes` that hold [`PADDING`].
    pub(crate) fn padding_bytes(&self, bytes: Range<u64>) -> impl Iterator<Item = u64> {
        self.marked_bytes(bytes).filter(|&offset| self.is_padding(offset))
    }

    fn is_padding(&self, offset: u64) -> bool {
        self.undefined(offset, 1) == 0xff && self.read(offset, 1) == u64::from(PADDING)
    }

    fn marked_bytes(&self, bytes: Range<u64>) -> impl Iterator<Item = u64> {
        let (words, defined) =
            ((bytes.start / 4) as usize..bytes.end.div_ceil(4) as usize, self.unmarked as u32);
        let marks = self.marks().map_or(&[][..], |marks| &marks[words]);
        zip((bytes.start / 4 * 4..).step_by(4), marks)
            .filter(move |(_, mark)| mark.load(Relaxed) != defined)
            .flat_map(|(start, _)| start..start + 4)
            .filter(move |offset| bytes.contains(offset) && self.undefined(*offset, 1) != 0)
    }
}

/// Calls `body` with a size that the compiler can see, in the common case.
#[inline(always)]
fn with_size(size: u32, mut body: impl FnMut(u32)) {
    if size == 4 { body(4) } else { body(size) }
}

/// Whether the lanes' offsets are all multiples of 4.
#[inline(always)]
fn are_words(mask: u64, offsets: &[u64; MAX_LANES]) -> bool {
    let mut all_bits = 0;
    for_lanes(mask, |lane| all_bits |= offsets[lane]);
    all_bits % 4 == 0
}

/// Like [`with_size`], for a size of 1 or 2.
#[inline(always)]
fn with_small_size(size: u32, mut body: impl FnMut(u32)) {
    if size == 1 { body(1) } else { body(2) }
}

#[inline(always)]
fn read(words: &[AtomicU32], offset: u64, size: u32) -> u64 {
    let (index, skipped) = ((offset / 4) as usize, (offset % 4) as u32);
    let word = |index: usize| u64::from(words[index].load(Relaxed));
    match (skipped, size) {
        (0, 4) => word(index),
        (0, 8) => word(index) | word(index + 1) << 32,
        _ if skipped + size <= 4 => (word(index) >> (8 * skipped)) & ones::<u64>(8 * size),
        _ => read_straddling(words, offset, size),
    }
}

#[cold]
fn read_straddling(words: &[AtomicU32], offset: u64, size: u32) -> u64 {
    (0..size.into()).fold(0, |value, byte: u64| value | read(words, offset + byte, 1) << (8 * byte))
}

#[inline(always)]
fn write(words: &[AtomicU32], offset: u64, size: u32, value: u64, concurrent: bool) {
    let (index, skipped) = ((offset / 4) as usize, (offset % 4) as u32);
    match (skipped, size) {
        (0, 4) => words[index].store(value as u32, Relaxed),
        (0, 8) => {
            words[index].store(value as u32, Relaxed);
            words[index + 1].store((value >> 32) as u32, Relaxed);
        }
        _ if skipped + size <= 4 => {
            let old = words[index].load(Relaxed);
            let change = (old ^ (value as u32) << (8 * skipped))
                & (ones::<u64>(8 * size) as u32) << (8 * skipped);
            if concurrent {
                words[index].fetch_xor(change, Relaxed);
            } else {
                words[index].store(old ^ change, Relaxed);
            }
        }
        _ => write_straddling(words, offset, size, value, concurrent),
    }
}

#[cold]
fn write_straddling(words: &[AtomicU32], offset: u64, size: u32, value: u64, concurrent: bool) {
    (0..size.into())
        .for_each(|byte: u64| write(words, offset + byte, 1, value >> (8 * byte), concurrent));
}
