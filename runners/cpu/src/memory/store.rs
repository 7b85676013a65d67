//! Bytes that several CPU threads can read and write, each bit defined or not.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use bytemuck::Zeroable;
use results::{Cause, Finding};

use crate::arith::int::ones;

/// What undefined memory holds: far from any small number, and a NaN as a float.
pub(crate) const POISON: u32 = 0xffba_dbad;

/// Zeros that take no memory until they are written.
pub(crate) fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>, Finding> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        Cause::Unsupported.because(format!(
            "the host cannot allocate {} bytes",
            len.saturating_mul(size_of::<T>())
        ))
    })
}

/// The contents of a piece of memory. The caller checks bounds; an access is of 1 to 8 bytes.
#[derive(Default)]
pub struct Store {
    values: Vec<AtomicU32>,
    undefined: Vec<AtomicU32>,
    /// While this is false, `undefined` is all zeros and stays untouched.
    has_undefined: AtomicBool,
    /// Whether another CPU thread may write the rest of a word meanwhile.
    concurrent: bool,
}

impl Store {
    /// At least `len` bytes of defined zeros.
    pub fn new(len: u64, concurrent: bool) -> Result<Self, Finding> {
        let words = len.div_ceil(4) as usize;
        Ok(Self {
            values: zeroed(words)?,
            undefined: zeroed(words)?,
            has_undefined: false.into(),
            concurrent,
        })
    }

    /// Makes the bytes from `start` to `end` undefined, growing to hold them. `start` is a multiple
    /// of 4, and `end` is rounded up to one.
    pub fn poison(&mut self, start: u64, end: u64) {
        let words = (start / 4) as usize..end.div_ceil(4) as usize;
        for (plane, fill) in [(&mut self.values, POISON), (&mut self.undefined, u32::MAX)] {
            if plane.len() < words.end {
                plane.resize_with(words.end, AtomicU32::default);
            }
            plane[words.clone()].fill_with(|| fill.into());
        }
        *self.has_undefined.get_mut() = true;
    }

    /// Overwrites the first bytes, and says whether they are defined.
    pub(crate) fn copy_in(&mut self, bytes: &[u8], defined: bool) {
        let (words, rest) = bytes.as_chunks::<4>();
        for (word, bytes) in self.values.iter_mut().zip(words) {
            *word.get_mut() = u32::from_le_bytes(*bytes);
        }
        let undefined = if defined { 0 } else { u32::MAX };
        *self.has_undefined.get_mut() |= !defined;
        if self.may_be_undefined() {
            self.undefined[..words.len()].fill_with(|| undefined.into());
        }
        for (offset, &byte) in (4 * words.len() as u64..).zip(rest) {
            self.write(offset, 1, byte.into());
            self.set_undefined(offset, 1, undefined.into());
        }
    }

    /// Copies the first bytes out.
    pub(crate) fn copy_out(&self, bytes: &mut [u8]) {
        let (words, rest) = bytes.as_chunks_mut::<4>();
        for (bytes, word) in words.iter_mut().zip(&self.values) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        for (offset, byte) in (4 * words.len() as u64..).zip(rest) {
            *byte = self.read(offset, 1) as u8;
        }
    }

    /// The little-endian number at `offset`.
    #[inline(always)]
    pub fn read(&self, offset: u64, size: u32) -> u64 {
        read(&self.values, offset, size)
    }

    /// Writes a little-endian number, and leaves its definedness as it was.
    #[inline(always)]
    pub fn write(&self, offset: u64, size: u32, value: u64) {
        write(&self.values, offset, size, value, self.concurrent);
    }

    /// Whether any bit is, or ever was, undefined.
    #[inline]
    pub(crate) fn may_be_undefined(&self) -> bool {
        self.has_undefined.load(Relaxed)
    }

    /// The undefined bits of the number at `offset`.
    #[inline(always)]
    pub(crate) fn undefined(&self, offset: u64, size: u32) -> u64 {
        read(&self.undefined, offset, size)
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
        write(&self.undefined, offset, size, bits, self.concurrent);
    }

    /// The offsets, below `len`, of the bytes that have an undefined bit.
    pub(crate) fn undefined_bytes(&self, len: u64) -> impl Iterator<Item = u64> {
        let words = if self.may_be_undefined() { &self.undefined[..] } else { &[] };
        let flawed = (0..).step_by(4).zip(words).filter(|(_, word)| word.load(Relaxed) != 0);
        flawed
            .flat_map(|(start, _)| start..start + 4)
            .take_while(move |&offset| offset < len)
            .filter(|&offset| self.undefined(offset, 1) != 0)
    }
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
