//! A 32-bit value for each lane, and loops over them that the host compiler can vectorise.
//!
//! Each loop takes a half of 32 lanes at a time, and skips a half that has no lane of the mask.

use std::hint::black_box;

use crate::lanes::MAX_LANES;

/// One vector register.
pub(super) type Row = [u32; MAX_LANES];

const HALF: usize = 32;

/// Runs `work` as compiled for AVX2 if the host has it, so far as it is inlined. That also turns
/// fused multiply-adds and roundings from calls into instructions.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+f16c+fma+lzcnt+popcnt"))]
pub(super) fn vectorised<T, Work: FnOnce() -> T>(work: Work) -> T {
    work()
}

/// Each lane's bit. Were they not hidden, the compiler would shift and test lane by lane.
#[inline(always)]
fn lane_bits() -> &'static [u32; HALF] {
    static BITS: [u32; HALF] = {
        let (mut bits, mut lane) = ([0; HALF], 0);
        while lane < HALF {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    black_box(&BITS)
}

/// The half from the lane `first` on, as bits of `mask`.
#[inline(always)]
fn half(mask: u64, first: usize) -> u32 {
    (mask >> first) as u32
}

#[inline(always)]
fn all_or_none(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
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

/// Copies the lanes of `mask`, and no others.
#[inline(always)]
pub(super) fn blend(row: &mut Row, mask: u64, from: &Row) {
    for first in [0, HALF] {
        let (row, from) = (&mut row[first..][..HALF], &from[first..][..HALF]);
        match half(mask, first) {
            0 => {}
            u32::MAX => row.copy_from_slice(from),
            part => {
                // A copy cannot alias the register.
                let bits = *lane_bits();
                for lane in 0..HALF {
                    row[lane] ^= (row[lane] ^ from[lane]) & all_or_none(part & bits[lane] != 0);
                }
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
    let (mut passed, bits) = (0, lane_bits());
    for first in [0, HALF] {
        if half(mask, first) != 0 {
            let mut part = 0;
            for lane in 0..HALF {
                part |= bits[lane] & all_or_none(test(row[first + lane]));
            }
            passed |= u64::from(part) << first;
        }
    }
    passed & mask
}

/// The 64-bit number with these words.
#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
