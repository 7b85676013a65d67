//! Sets of a wave's lanes, as bit masks.

use std::hint::black_box;
use std::iter;
use std::ops::{BitAnd, BitOr, BitXor};

/// The lanes in the widest wave.
pub(crate) const MAX_LANES: usize = 64;

/// The lanes of `mask`, from the lowest.
#[inline]
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lowest lane of a mask that is not empty.
#[inline]
pub(crate) fn first_lane(mask: u64) -> usize {
    mask.trailing_zeros() as usize % MAX_LANES
}

/// Visits the lanes of `mask`. An unbroken run of lanes gets a counted loop, which vectorises.
#[inline(always)]
pub(crate) fn for_lanes(mask: u64, mut visit: impl FnMut(usize)) {
    let (first, end) = (mask.trailing_zeros() as usize, MAX_LANES - mask.leading_zeros() as usize);
    let shifted = mask >> (first % MAX_LANES);
    if shifted & shifted.wrapping_add(1) == 0 {
        for lane in first..end {
            visit(lane);
        }
    } else {
        for lane in lanes(mask) {
            visit(lane);
        }
    }
}

/// The lanes of `mask` that pass `test`.
#[inline(always)]
pub(crate) fn lanes_where(mask: u64, mut test: impl FnMut(usize) -> bool) -> u64 {
    let mut passed = 0;
    for_lanes(mask, |lane| passed |= u64::from(test(lane)) << lane);
    passed
}

/// A number that a lane holds.
pub(crate) trait Lane:
    Copy + Into<u64> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;
}

impl Lane for u32 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value as Self
    }
}

impl Lane for u64 {
    #[inline(always)]
    fn truncate(value: u64) -> Self {
        value
    }
}

/// The lanes that a vectorised loop takes at a time.
pub(crate) const HALF: usize = MAX_LANES / 2;

/// The first lane of each half that has a lane of `mask`, with its part of the mask.
#[inline(always)]
pub(crate) fn halves(mut mask: u64) -> impl Iterator<Item = (usize, u32)> {
    iter::from_fn(move || {
        let first = (mask != 0).then(|| first_lane(mask) & HALF)?;
        let part = (mask >> first) as u32;
        mask ^= u64::from(part) << first;
        Some((first, part))
    })
}

/// Each lane's bit. Were they not hidden, the compiler would shift and test lane by lane.
#[inline(always)]
pub(crate) fn lane_bits() -> &'static [u32; HALF] {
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

#[inline(always)]
fn all_or_none<T: Lane>(condition: bool) -> T {
    T::truncate(u64::from(condition).wrapping_neg())
}

/// Copies the lanes of `mask`, and no others.
#[inline(always)]
pub(crate) fn blend<T: Lane>(row: &mut [T; MAX_LANES], mask: u64, from: &[T; MAX_LANES]) {
    for (first, part) in halves(mask) {
        let (row, from) = (&mut row[first..][..HALF], &from[first..][..HALF]);
        if part == u32::MAX {
            row.copy_from_slice(from);
            continue;
        }
        // Copies cannot alias the row.
        let (bits, from): (_, [T; HALF]) = (*lane_bits(), std::array::from_fn(|lane| from[lane]));
        for lane in 0..HALF {
            row[lane] = row[lane] ^ (row[lane] ^ from[lane]) & all_or_none(part & bits[lane] != 0);
        }
    }
}

/// The lanes of `mask` that pass `test` with their value.
#[inline(always)]
pub(crate) fn select<T: Lane>(
    row: &[T; MAX_LANES],
    mask: u64,
    test: impl Fn(usize, T) -> bool,
) -> u64 {
    let (mut passed, bits) = (0, lane_bits());
    for (first, _) in halves(mask) {
        let mut part = 0;
        for lane in 0..HALF {
            part |= bits[lane] & all_or_none::<u32>(test(first + lane, row[first + lane]));
        }
        passed |= u64::from(part) << first;
    }
    passed & mask
}

/// Compiles a function for each width of vector that the host may have, and runs the widest. That
/// also turns fused multiply-adds and roundings from calls into instructions.
macro_rules! for_widest_vectors {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl+avx2+bmi1+bmi2+f16c+fma+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+f16c+fma+lzcnt+popcnt"
        ))]
        $function
    };
}
pub(crate) use for_widest_vectors;

for_widest_vectors! {
    /// Runs `work` with the host's widest vectors, so far as it is inlined.
    pub(crate) fn vectorised<T, Work: FnOnce() -> T>(work: Work) -> T {
        work()
    }
}
