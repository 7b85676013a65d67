//! IEEE 754 numbers as bit patterns, rounded to nearest even, with denormals kept.
//!
//! A result that passes through a wider format is first rounded to odd there, so that the second
//! rounding cannot meet a false tie.

use std::cmp::Ordering;

use half::{bf16, f16};
use num_traits::Float;

use super::encoding::power_of_two;
use super::int::{self, Word};

/// A floating-point format.
pub(crate) trait Format {
    /// The host type in which `+ - * /` and square roots come out correctly rounded.
    type Host: Float + Into<f64>;
    /// The bits in a number.
    const WIDTH: u32;
    /// The bits after the binary point.
    const FRACTION: u32;

    /// The number that `bits` stand for.
    fn decode(bits: u64) -> Self::Host;
    /// The bits of the number nearest to `value`.
    fn encode(value: Self::Host) -> u64;
    /// Like [`Format::encode`], from a double.
    fn round(value: f64) -> u64;

    /// Like [`Format::decode`], to a double.
    #[inline]
    fn widen(bits: u64) -> f64 {
        Self::decode(bits).into()
    }
}

/// `half`.
pub(crate) struct Half;
/// `bfloat`.
pub(crate) struct BFloat;
/// `float`.
pub(crate) struct Single;
/// `double`.
pub(crate) struct Double;

macro_rules! format_of {
    ($name:ty, $host:ty, $width:literal, $fraction:literal, $decode:expr, $round:expr) => {
        impl Format for $name {
            type Host = $host;
            const WIDTH: u32 = $width;
            const FRACTION: u32 = $fraction;

            #[inline]
            fn decode(bits: u64) -> $host {
                $decode(bits)
            }

            #[inline]
            fn encode(value: $host) -> u64 {
                Self::round(value.into())
            }

            #[inline]
            fn round(value: f64) -> u64 {
                $round(value).into()
            }
        }
    };
}

format_of!(Half, f64, 16, 10, |bits| f16::from_bits(bits as u16).to_f64(), |value| f16::from_f32(
    odd_single(value)
)
.to_bits());
format_of!(BFloat, f64, 16, 7, |bits| bf16::from_bits(bits as u16).to_f64(), |value| {
    bf16::from_f32(odd_single(value)).to_bits()
});
format_of!(Single, f32, 32, 23, |bits| f32::from_bits(bits as u32), |value| (value as f32)
    .to_bits());
format_of!(Double, f64, 64, 52, f64::from_bits, f64::to_bits);

/// Rounds to odd, given the bits of the nearest number and how the true magnitude compares to it.
fn to_odd(nearest: u64, truth: Option<Ordering>) -> u64 {
    match truth {
        Some(Ordering::Greater) => nearest | 1,
        Some(Ordering::Less) => (nearest - 1) | 1,
        _ => nearest,
    }
}

fn odd_single(value: f64) -> f32 {
    let nearest = value as f32;
    f32::from_bits(
        to_odd(nearest.to_bits().into(), value.abs().partial_cmp(&nearest.abs().into())) as u32
    )
}

/// `a × b + c`, rounded once.
#[inline]
pub(crate) fn fma<F: Format>(a: u64, b: u64, c: u64) -> u64 {
    if F::WIDTH > 16 {
        return F::encode(F::decode(a).mul_add(F::decode(b), F::decode(c)));
    }
    F::round(odd_fma::<F>(a, b, c))
}

/// `a × b + c` rounded to odd, for formats whose products are exact as doubles.
#[inline]
pub(super) fn odd_fma<F: Format>(a: u64, b: u64, c: u64) -> f64 {
    let (product, addend) = (F::widen(a) * F::widen(b), F::widen(c));
    let sum = product + addend;
    let absorbed = sum - product;
    let error = (product - (sum - absorbed)) + (addend - absorbed);
    f64::from_bits(to_odd(sum.to_bits(), (error * sum.signum()).partial_cmp(&0.0)))
}

/// `a × 2^exponent`.
pub(crate) fn ldexp<F: Format>(a: u64, exponent: i64) -> u64 {
    let (fraction, own) = frexp::<F>(a);
    let total = exponent.saturating_add(own).clamp(-2000, 2000);
    // Only the second factor can leave the normal range, so there is one rounding.
    F::round(F::widen(fraction) * power_of_two(total / 2) * power_of_two(total - total / 2))
}

/// A fraction in [0.5, 1) and the power of two that scales it to `a`.
pub(crate) fn frexp<F: Format>(a: u64) -> (u64, i64) {
    let value = F::widen(a);
    if value == 0.0 || !value.is_finite() {
        return (a, 0);
    }
    let (mantissa, exponent, sign) = value.integer_decode();
    let length = u64::BITS - mantissa.leading_zeros();
    let fraction = f64::from(sign) * mantissa as f64 / (1u64 << length) as f64;
    (F::round(fraction), i64::from(exponent) + i64::from(length))
}

/// The number nearest to an integer of that width.
#[inline]
pub(crate) fn from_integer<F: Format, W: Word>(a: W, width: u32, signed: bool) -> u64 {
    let negative = signed && int::is_negative(a, width);
    let magnitude = if negative { int::abs(a, width) } else { a };
    let excess = (W::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let dropped = magnitude & int::ones(excess);
    let kept = if F::WIDTH == 64 || dropped.is_zero() {
        magnitude
    } else {
        (magnitude ^ dropped) | (W::one() << excess as usize)
    };
    let value = kept.to_f64().unwrap_or(f64::INFINITY);
    F::round(if negative { -value } else { value })
}

/// Truncates towards zero and saturates, as both vendors' hardware does. NaN gives 0.
#[inline]
pub(crate) fn to_integer<F: Format, W: Word>(a: u64, width: u32, signed: bool) -> W {
    let value = F::widen(a);
    let negative = value < 0.0;
    if value.is_nan() || (negative && !signed) {
        return W::zero();
    }
    let limit: W = if signed { int::signed_limit(negative, width) } else { int::ones(width) };
    let magnitude = num_traits::cast::<f64, W>(value.abs()).map_or(limit, |whole| whole.min(limit));
    if negative { int::sub(W::zero(), magnitude, width) } else { magnitude }
}

/// The outcomes of a comparison. A predicate is the set of those for which it holds.
pub(crate) mod relation {
    #![allow(missing_docs)]
    pub(crate) const EQUAL: u64 = 1;
    pub(crate) const GREATER: u64 = 2;
    pub(crate) const LESS: u64 = 4;
    pub(crate) const UNORDERED: u64 = 8;
}

/// Whether `a` stands to `b` in one of the [`relation`]s.
#[inline]
pub(crate) fn compare<F: Format>(a: u64, b: u64, relations: u64) -> bool {
    let (x, y) = (F::decode(a), F::decode(b));
    let found = [(x == y, relation::EQUAL), (x > y, relation::GREATER), (x < y, relation::LESS)];
    let holds = |(is_so, relation): (bool, u64)| is_so & (relation & relations != 0);
    holds(found[0])
        | holds(found[1])
        | holds(found[2])
        | holds((x.is_nan() | y.is_nan(), relation::UNORDERED))
}

/// The class of `a` as one bit, in the order that `llvm.is.fpclass` and AMD's `v_cmp_class` share:
/// signalling NaN, quiet NaN, then from negative infinity to positive infinity.
pub(crate) fn class<F: Format>(a: u64) -> u64 {
    let magnitude = a & int::ones::<u64>(F::WIDTH - 1);
    let infinity = F::round(f64::INFINITY);
    if magnitude > infinity {
        return 1 << ((a >> (F::FRACTION - 1)) & 1);
    }
    let from_zero =
        [1, 1 << F::FRACTION, infinity].iter().filter(|&&least| magnitude >= least).count();
    1 << if int::is_negative(a, F::WIDTH) { 5 - from_zero } else { 6 + from_zero }
}

/// What a minimum or a maximum makes of one NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnNan {
    /// The other operand is the result.
    Ignore,
    /// The NaN is the result.
    Propagate,
}

#[inline]
fn extreme<F: Format>(a: u64, b: u64, wanted: Ordering, on_nan: OnNan) -> u64 {
    // Without branches, so that a loop over it vectorises.
    let (x, y) = (F::decode(a), F::decode(b));
    let (wins, ties) = match wanted {
        Ordering::Less => (x < y, x.is_sign_negative()),
        _ => (x > y, y.is_sign_negative()),
    };
    let by_nan = if on_nan == OnNan::Propagate { x.is_nan() } else { y.is_nan() & !x.is_nan() };
    let first = wins | (x == y) & ties | by_nan;
    if first { a } else { b }
}

/// The lesser number, where -0 is less than +0.
#[inline]
pub(crate) fn min<F: Format>(a: u64, b: u64, on_nan: OnNan) -> u64 {
    extreme::<F>(a, b, Ordering::Less, on_nan)
}

/// The greater number, where -0 is less than +0.
#[inline]
pub(crate) fn max<F: Format>(a: u64, b: u64, on_nan: OnNan) -> u64 {
    extreme::<F>(a, b, Ordering::Greater, on_nan)
}
