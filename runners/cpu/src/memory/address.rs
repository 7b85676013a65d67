//! The flat address space.
//!
//! Every object starts in the middle of a terabyte of its own, so an overrun lands in a gap and
//! the nearest object is the one that was meant.

const REGION_SHIFT: u32 = 40;
const FIRST_OBJECT: u64 = 4;

/// The flat address of a workgroup's LDS. Its low 32 bits are clear.
pub(crate) const LDS_APERTURE: u64 = 1 << REGION_SHIFT;
/// The flat address of a thread's stack. Its low 32 bits are clear.
pub(crate) const STACK_APERTURE: u64 = 2 << REGION_SHIFT;
/// The flat address at which functions start.
pub const CODE: u64 = 3 << REGION_SHIFT;

/// The flat address of the object with that index in global memory.
pub fn of_object(index: usize) -> u64 {
    (FIRST_OBJECT + index as u64) << REGION_SHIFT
}

/// A part of the flat address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Around the null pointer.
    Null,
    /// Around a workgroup's LDS.
    Lds,
    /// Around a thread's stack.
    Stack,
    /// Around [`CODE`].
    Code,
    /// Around the global object with that index, if there is one.
    Object(usize),
}

/// The region whose start is nearest to `address`, and the distance from that start.
#[inline]
pub fn locate(address: u64) -> (Region, i64) {
    let number = address.wrapping_add(1 << (REGION_SHIFT - 1)) >> REGION_SHIFT;
    let region = match number {
        0 => Region::Null,
        1 => Region::Lds,
        2 => Region::Stack,
        3 => Region::Code,
        _ => Region::Object((number - FIRST_OBJECT) as usize),
    };
    (region, address.wrapping_sub(number << REGION_SHIFT) as i64)
}
