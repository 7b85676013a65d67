//! A 32-bit value for each lane, and loops over them that the host compiler can vectorise.
//!
//! Each loop takes a half of 32 lanes at a time, and skips a half that has no lane of the mask.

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

/// The 64-bit number with these words.
#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
