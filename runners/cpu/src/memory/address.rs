//! The flat address space.
//!
//! | addresses | hold |
//! | --- | --- |
//! | 2^40 and 2^41 | a workgroup's LDS and a thread's stack |
//! | 3 × 2^40 to 3 × 2^44 | the modules' code, and allocations for which no region is left |
//! | 3 × 2^44 to 5 × 2^44 | what kernels get from `malloc` |
//! | others below 2^47 | host memory, at the host's own addresses |
//! | 2^47 to 2^48 | 1,024 regions, for one allocation each |
//!
//! An allocation starts in the middle of its region of 128 GiB. An overrun with any 32-bit index
//! therefore stays in the region, which tells what the access was meant for. Every address fits in
//! the 48 bits of an AMD buffer resource.

use std::ops::Range;

const APERTURE_SHIFT: u32 = 40;
const REGION_SHIFT: u32 = 37;
const FIRST_REGION: u64 = 1 << 47;

/// The flat address of a workgroup's LDS. Its low 32 bits are clear.
pub(crate) const LDS_APERTURE: u64 = 1 << APERTURE_SHIFT;
/// The flat address of a thread's stack. Its low 32 bits are clear.
pub(crate) const STACK_APERTURE: u64 = 2 << APERTURE_SHIFT;
/// Where code goes, and allocations without a region. It is below 2^47 because code for gfx12
/// sign-extends its own address from 48 bits.
pub(crate) const ARENA: Range<u64> = 3 << APERTURE_SHIFT..HEAP.start;
pub(crate) const HEAP: Range<u64> = 48 << APERTURE_SHIFT..80 << APERTURE_SHIFT;

/// The most bytes in one allocation.
pub(crate) const MAX_ALLOCATION: u64 = 1 << (REGION_SHIFT - 1);
pub(crate) const REGIONS: usize = 1 << (47 - REGION_SHIFT);
/// Consecutive indices take every eighth region, so the first 128 allocations are a terabyte apart.
const STRIDE: usize = 8;
const ROUND: usize = REGIONS / STRIDE;

/// The address of the allocation with that index, which is below [`REGIONS`].
pub(crate) const fn of_allocation(index: usize) -> u64 {
    let region = index % ROUND * STRIDE + index / ROUND;
    FIRST_REGION + ((region as u64) << REGION_SHIFT) + MAX_ALLOCATION
}

/// The index of the allocation whose region holds `address`, if one does.
#[inline]
pub(crate) fn allocation_index(address: u64) -> Option<usize> {
    let region = (address.wrapping_sub(FIRST_REGION) >> REGION_SHIFT) as usize;
    (region < REGIONS).then_some(region % STRIDE * ROUND + region / STRIDE)
}

/// A part of the flat address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Around the null pointer.
    Null,
    /// Around a workgroup's LDS.
    Lds,
    /// Around a thread's stack.
    Stack,
    /// Anything else.
    Global,
}

/// The region of `address`, and the distance from the null pointer or from the aperture's start.
#[inline]
pub(crate) fn locate(address: u64) -> (Region, i64) {
    let number = address.wrapping_add(1 << (APERTURE_SHIFT - 1)) >> APERTURE_SHIFT;
    let region = match number {
        0 => Region::Null,
        1 => Region::Lds,
        2 => Region::Stack,
        _ => Region::Global,
    };
    (region, address.wrapping_sub(number << APERTURE_SHIFT) as i64)
}
