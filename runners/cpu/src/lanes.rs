//! Sets of a wave's lanes, as bit masks.

use std::iter;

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
