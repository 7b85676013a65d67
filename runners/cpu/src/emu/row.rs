//! A 32-bit value for each lane, and loops over them that the host compiler can vectorise.
//!
//! Each loop takes a half of 32 lanes at a time, and skips a half that has no lane of the mask.

use std::ops::{Deref, DerefMut};

use crate::lanes::{self, HALF, MAX_LANES, lane_bits};
pub(super) use crate::lanes::{blend, vectorised};

/// One vector register.
pub(super) type Row = [u32; MAX_LANES];

/// The half from the lane `first` on, as bits of `mask`.
#[inline(always)]
fn half(mask: u64, first: usize) -> u32 {
    (mask >> first) as u32
}

/// Sets the lanes of `mask`, and perhaps others.
#[inline(always)]
pub(super) fn fill(row: &mut Row, mask: u64, value: impl Fn(usize) -> u32) {
    for first in [0, HALF] {
        if half(mask, first) != 0 {
            for (lane, place) in row[first..][..HALF].iter_mut().enumerate() {
                *place = value(first + lane);
            }
        }
    }
}

/// Makes the lanes of `mask` 1 or 0, as their bits in `flags` are.
#[inline(always)]
pub(super) fn expand(row: &mut Row, mask: u64, flags: u64) {
    let bits = *lane_bits();
    fill(row, mask, |lane| u32::from(half(flags, lane & HALF) & bits[lane % HALF] != 0));
}

/// The lanes of `mask` whose value passes `test`.
#[inline(always)]
pub(super) fn select(row: &Row, mask: u64, test: impl Fn(u32) -> bool) -> u64 {
    lanes::select(row, mask, |_, value| test(value))
}

/// Whether any lane of `mask` passes `test`. A whole wave is quicker to ask than to [`select`] from.
#[inline(always)]
pub(super) fn any(row: &Row, mask: u64, test: impl Fn(usize, u32) -> bool) -> bool {
    let among = |count: usize| (0..count).fold(false, |any, lane| any | test(lane, row[lane]));
    match mask {
        u64::MAX => among(MAX_LANES),
        0xffff_ffff => among(HALF),
        _ => lanes::select(row, mask, &test) != 0,
    }
}

/// Like [`select`], where usually no lane passes.
#[inline(always)]
pub(super) fn exceptions(row: &Row, mask: u64, test: impl Fn(u32) -> bool) -> u64 {
    if any(row, mask, |_, value| test(value)) { select(row, mask, test) } else { 0 }
}

/// Vector registers, aligned so that no vector of the host's straddles two cache lines.
pub(super) struct Rows {
    room: Box<Aligned<[Row]>>,
    len: usize,
}

#[repr(align(64))]
struct Aligned<T: ?Sized>(T);

impl Rows {
    pub(super) fn new(len: usize) -> Self {
        fn room<const ROWS: usize>() -> Box<Aligned<[Row]>> {
            Box::new(Aligned([[0; MAX_LANES]; ROWS]))
        }
        let room = match len {
            ..=40 => room::<40>(),
            41..=136 => room::<136>(),
            _ => room::<520>(),
        };
        Self { room, len }
    }
}

impl Deref for Rows {
    type Target = [Row];

    #[inline(always)]
    fn deref(&self) -> &[Row] {
        &self.room.0[..self.len]
    }
}

impl DerefMut for Rows {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Row] {
        &mut self.room.0[..self.len]
    }
}

/// The 64-bit number with these words.
#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
