//! Two's-complement integers of any `width` from 1 to that of the word that holds them.
//!
//! Operands and results are zero-extended: the bits above `width` are clear.

use num_traits::{PrimInt, WrappingAdd, WrappingMul, WrappingSub};

/// An unsigned machine word.
pub(crate) trait Word:
    PrimInt + WrappingAdd + WrappingSub + WrappingMul + From<u64> + From<bool> + Into<u128>
{
    /// The bits in the word.
    const BITS: u32;
}

impl Word for u64 {
    const BITS: u32 = 64;
}

impl Word for u128 {
    const BITS: u32 = 128;
}

/// The lowest `width` bits set.
#[inline]
pub(crate) fn ones<W: Word>(width: u32) -> W {
    if width >= W::BITS { W::max_value() } else { !(W::max_value() << width as usize) }
}

/// Only the sign bit set.
#[inline]
pub(crate) fn sign_bit<W: Word>(width: u32) -> W {
    ones::<W>(width) ^ (ones::<W>(width) >> 1)
}

/// Whether the sign bit is set.
#[inline]
pub(crate) fn is_negative<W: Word>(a: W, width: u32) -> bool {
    !(a & sign_bit(width)).is_zero()
}

/// Copies the sign bit through the whole word.
#[inline]
pub(crate) fn sign_extend<W: Word>(a: W, width: u32) -> W {
    (a ^ sign_bit(width)).wrapping_sub(&sign_bit(width))
}

/// Wrapping addition.
#[inline]
pub(crate) fn add<W: Word>(a: W, b: W, width: u32) -> W {
    a.wrapping_add(&b) & ones(width)
}

/// Wrapping subtraction.
#[inline]
pub(crate) fn sub<W: Word>(a: W, b: W, width: u32) -> W {
    a.wrapping_sub(&b) & ones(width)
}

/// Wrapping multiplication.
#[inline]
pub(crate) fn mul<W: Word>(a: W, b: W, width: u32) -> W {
    a.wrapping_mul(&b) & ones(width)
}

/// The upper half of an unsigned product.
#[inline]
pub(crate) fn umul_high(a: u64, b: u64, width: u32) -> u64 {
    ((u128::from(a) * u128::from(b)) >> width) as u64
}

/// The upper half of a signed product.
#[inline]
pub(crate) fn smul_high(a: u64, b: u64, width: u32) -> u64 {
    let widen = |value: u64| i128::from(sign_extend(value, width) as i64);
    ((widen(a) * widen(b)) >> width) as u64 & ones::<u64>(width)
}

#[inline]
fn negate_if<W: Word>(negate: bool, a: W, width: u32) -> W {
    if negate { sub(W::zero(), a, width) } else { a }
}

/// The magnitude, as an unsigned number.
#[inline]
pub(crate) fn abs<W: Word>(a: W, width: u32) -> W {
    negate_if(is_negative(a, width), a, width)
}

/// Unsigned division; 0 for a divisor of 0.
#[inline]
pub(crate) fn udiv<W: Word>(a: W, b: W, _width: u32) -> W {
    a.checked_div(&b).unwrap_or(W::zero())
}

/// Unsigned remainder; the dividend for a divisor of 0.
#[inline]
pub(crate) fn urem<W: Word>(a: W, b: W, _width: u32) -> W {
    if b.is_zero() { a } else { a % b }
}

/// Signed division, rounding towards zero.
#[inline]
pub(crate) fn sdiv<W: Word>(a: W, b: W, width: u32) -> W {
    negate_if(is_negative(a ^ b, width), udiv(abs(a, width), abs(b, width), width), width)
}

/// Signed remainder, which has the dividend's sign.
#[inline]
pub(crate) fn srem<W: Word>(a: W, b: W, width: u32) -> W {
    negate_if(is_negative(a, width), urem(abs(a, width), abs(b, width), width), width)
}

#[inline]
fn shift_amount<W: Word>(amount: W, width: u32) -> Option<usize> {
    amount.to_usize().filter(|&amount| amount < width as usize)
}

/// Shifts left; by `width` or more, every bit leaves.
#[inline]
pub(crate) fn shl<W: Word>(a: W, amount: W, width: u32) -> W {
    shift_amount(amount, width).map_or(W::zero(), |amount| (a << amount) & ones(width))
}

/// Shifts right, filling with zeros.
#[inline]
pub(crate) fn lshr<W: Word>(a: W, amount: W, width: u32) -> W {
    shift_amount(amount, width).map_or(W::zero(), |amount| a >> amount)
}

/// Shifts right, filling with the sign.
#[inline]
pub(crate) fn ashr<W: Word>(a: W, amount: W, width: u32) -> W {
    let amount = shift_amount(amount, width).unwrap_or(width as usize - 1);
    sign_extend(a, width).signed_shr(amount as u32) & ones(width)
}

/// The lower half of `high:low` shifted right by `amount` modulo `width`.
#[inline]
pub(crate) fn funnel_right(high: u64, low: u64, amount: u64, width: u32) -> u64 {
    let amount = amount % u64::from(width);
    shl(high, u64::from(width) - amount, width) | lshr(low, amount, width)
}

/// Signed `a < b`.
#[inline]
pub(crate) fn signed_less<W: Word>(a: W, b: W, width: u32) -> bool {
    a ^ sign_bit(width) < b ^ sign_bit(width)
}

/// The signed minimum.
#[inline]
pub(crate) fn smin<W: Word>(a: W, b: W, width: u32) -> W {
    if signed_less(a, b, width) { a } else { b }
}

/// The signed maximum.
#[inline]
pub(crate) fn smax<W: Word>(a: W, b: W, width: u32) -> W {
    if signed_less(a, b, width) { b } else { a }
}

/// Whether the unsigned sum does not fit.
#[inline]
pub(crate) fn uadd_overflows<W: Word>(a: W, b: W, width: u32) -> bool {
    add(a, b, width) < a
}

/// Whether the signed sum does not fit.
#[inline]
pub(crate) fn sadd_overflows<W: Word>(a: W, b: W, width: u32) -> bool {
    is_negative(!(a ^ b) & (a ^ add(a, b, width)), width)
}

/// Whether the signed difference does not fit.
#[inline]
pub(crate) fn ssub_overflows<W: Word>(a: W, b: W, width: u32) -> bool {
    is_negative((a ^ b) & (a ^ sub(a, b, width)), width)
}

/// Whether the unsigned product does not fit.
#[inline]
pub(crate) fn umul_overflows<W: Word>(a: W, b: W, width: u32) -> bool {
    a.checked_mul(&b).is_none_or(|product| product > ones(width))
}

/// Whether the signed product does not fit.
#[inline]
pub(crate) fn smul_overflows<W: Word>(a: W, b: W, width: u32) -> bool {
    let largest = signed_limit(is_negative(a ^ b, width), width);
    abs(a, width).checked_mul(&abs(b, width)).is_none_or(|product| product > largest)
}

/// The most negative number, or the most positive.
#[inline]
pub(crate) fn signed_limit<W: Word>(negative: bool, width: u32) -> W {
    if negative { sign_bit(width) } else { ones::<W>(width) >> 1 }
}

/// Unsigned saturating addition.
#[inline]
pub(crate) fn uadd_sat<W: Word>(a: W, b: W, width: u32) -> W {
    if uadd_overflows(a, b, width) { ones(width) } else { add(a, b, width) }
}

/// Signed saturating addition.
#[inline]
pub(crate) fn sadd_sat<W: Word>(a: W, b: W, width: u32) -> W {
    if sadd_overflows(a, b, width) {
        signed_limit(is_negative(a, width), width)
    } else {
        add(a, b, width)
    }
}

/// Signed saturating subtraction.
#[inline]
pub(crate) fn ssub_sat<W: Word>(a: W, b: W, width: u32) -> W {
    if ssub_overflows(a, b, width) {
        signed_limit(is_negative(a, width), width)
    } else {
        sub(a, b, width)
    }
}

/// The clear bits above the highest set one.
#[inline]
pub(crate) fn leading_zeros<W: Word>(a: W, width: u32) -> u32 {
    a.leading_zeros().saturating_sub(W::BITS - width)
}

/// The clear bits below the lowest set one.
#[inline]
pub(crate) fn trailing_zeros<W: Word>(a: W, width: u32) -> u32 {
    a.trailing_zeros().min(width)
}

/// The bits in the opposite order.
#[inline]
pub(crate) fn reverse_bits<W: Word>(a: W, width: u32) -> W {
    a.reverse_bits() >> (W::BITS - width) as usize
}

/// The bytes in the opposite order.
#[inline]
pub(crate) fn swap_bytes<W: Word>(a: W, width: u32) -> W {
    a.swap_bytes() >> (W::BITS - width) as usize
}

/// What an atomic increment stores: one more, or 0 from `limit` on.
#[inline]
pub(crate) fn increment_wrapping(old: u64, limit: u64) -> u64 {
    if old >= limit { 0 } else { old + 1 }
}

/// What an atomic decrement stores: one less, or `limit` from 0 and from above `limit`.
#[inline]
pub(crate) fn decrement_wrapping(old: u64, limit: u64) -> u64 {
    if old == 0 || old > limit { limit } else { old - 1 }
}
