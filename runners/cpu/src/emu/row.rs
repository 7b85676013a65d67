//! A 32-bit value for each lane, and loops over them that the host compiler can vectorise.
//!
//! Each loop takes a half of 32 lanes at a time, and skips a half that has no lane of the mask.

use std::array;

use crate::lanes::MAX_LANES;

/// One vector register.
pub(super) type Row = [u32; MAX_LANES];

/// What a register or a stack holds before it is written.
pub(super) const POISON: u32 = 0xffba_dbad;

const HALF: usize = 32;

/// Testing against these vectorises on every host, where a shift by the lane's number does not.
const LANE_BITS: [u32; HALF] = {
    let mut bits = [1; HALF];
    let mut lane = 1;
    while lane < HALF {
        bits[lane] = bits[lane - 1] << 1;
        lane += 1;
    }
    bits
};

/// Visits each half that has a lane of `mask`, with its first lane and its part of the mask.
#[inline(always)]
fn for_halves(mask: u64, mut visit: impl FnMut(usize, u32)) {
    for first in [0, HALF] {
        let part = (mask >> first) as u32;
        if part != 0 {
            visit(first, part);
        }
    }
}

#[inline(always)]
fn all_or_none(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

/// Sets the lanes of `mask`, and perhaps others.
#[inline(always)]
pub(super) fn fill(row: &mut Row, mask: u64, value: impl Fn(usize) -> u32) {
    for_halves(mask, |first, _| {
        let values: [u32; HALF] = array::from_fn(|lane| value(first + lane));
        row[first..][..HALF].copy_from_slice(&values);
    });
}

/// Copies the lanes of `mask`, and no others.
#[inline(always)]
pub(super) fn blend(row: &mut Row, mask: u64, from: &Row) {
    for_halves(mask, |first, part| {
        let (row, from) = (&mut row[first..][..HALF], &from[first..][..HALF]);
        if part == u32::MAX {
            return row.copy_from_slice(from);
        }
        for lane in 0..HALF {
            row[lane] ^= (row[lane] ^ from[lane]) & all_or_none(part & LANE_BITS[lane] != 0);
        }
    });
}

/// Makes the lanes of `mask` 1 or 0, as their bits in `flags` are.
#[inline(always)]
pub(super) fn expand(row: &mut Row, mask: u64, flags: u64) {
    for_halves(mask, |first, _| {
        let part = (flags >> first) as u32;
        for (lane, bit) in row[first..][..HALF].iter_mut().zip(LANE_BITS) {
            *lane = u32::from(part & bit != 0);
        }
    });
}

/// The lanes of `mask` whose value passes `test`.
#[inline(always)]
pub(super) fn select(row: &Row, mask: u64, test: impl Fn(u32) -> bool) -> u64 {
    let mut passed = 0;
    for_halves(mask, |first, _| {
        let lanes = row[first..][..HALF].iter().zip(LANE_BITS);
        let part = lanes.fold(0, |part, (&value, bit)| part | (bit & all_or_none(test(value))));
        passed |= u64::from(part) << first;
    });
    passed & mask
}

/// The 64-bit number with these words.
#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
