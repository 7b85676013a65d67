//! Arithmetic in any of IEEE 754's rounding modes.
//!
//! A double is wide enough that a narrower format's result can be rounded from it. Doubles
//! themselves go through software floats.

use rustc_apfloat::{Float, Round, Status, ieee};

use super::encoding::{Encoding, Rounding, power_of_two};
use super::float::{Format, odd_fma};
use super::int::sign_bit;

fn soft(bits: u64) -> ieee::Double {
    Float::from_bits(bits.into())
}

pub(super) fn soft_mode(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::NearestAway => Round::NearestTiesToAway,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

/// The layout of a format that is narrower than a double.
#[inline]
pub(crate) fn encoding<F: Format>() -> Encoding {
    Encoding::ieee(F::WIDTH - 1 - F::FRACTION, F::FRACTION)
}

/// The bits of `value` in the format.
#[inline]
pub(crate) fn round<F: Format>(value: f64, rounding: Rounding) -> u64 {
    if F::WIDTH == 64 { value.to_bits() } else { encoding::<F>().round(value, rounding) }
}

/// `a × b + c`, rounded once.
#[inline]
pub(crate) fn fma<F: Format>(a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
    if F::WIDTH == 64 {
        return soft(a).mul_add_r(soft(b), soft(c), soft_mode(rounding)).value.to_bits() as u64;
    }
    // Only when rounding down is an exact cancellation negative, so that is found by negating.
    let sign = sign_bit::<u64>(F::WIDTH);
    let sum = match rounding {
        Rounding::Down => -odd_fma::<F>(a ^ sign, b, c ^ sign),
        _ => odd_fma::<F>(a, b, c),
    };
    round::<F>(sum, rounding)
}

#[inline]
pub(crate) fn add<F: Format>(a: u64, b: u64, rounding: Rounding) -> u64 {
    fma::<F>(a, F::round(1.0), b, rounding)
}

#[inline]
pub(crate) fn mul<F: Format>(a: u64, b: u64, rounding: Rounding) -> u64 {
    if F::WIDTH == 64 {
        return soft(a).mul_r(soft(b), soft_mode(rounding)).value.to_bits() as u64;
    }
    round::<F>(F::widen(a) * F::widen(b), rounding)
}

#[inline]
pub(crate) fn div<F: Format>(a: u64, b: u64, rounding: Rounding) -> u64 {
    if F::WIDTH == 64 {
        return soft(a).div_r(soft(b), soft_mode(rounding)).value.to_bits() as u64;
    }
    round::<F>(F::widen(a) / F::widen(b), rounding)
}

#[inline]
pub(crate) fn sqrt<F: Format>(a: u64, rounding: Rounding) -> u64 {
    let (value, root) = (F::widen(a), F::widen(a).sqrt());
    if F::WIDTH < 64 {
        return round::<F>(root, rounding);
    }
    // Scaling keeps the error of a small root from underflowing.
    let scale = if value < 1.0 { power_of_two(256) } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -value * scale * scale);
    f64::to_bits(match rounding {
        Rounding::Zero | Rounding::Down if excess > 0.0 => root.next_down(),
        Rounding::Up if excess < 0.0 => root.next_up(),
        _ => root,
    })
}

pub(crate) fn from_integer<F: Format>(value: i128, rounding: Rounding) -> u64 {
    if F::WIDTH == 64 {
        return ieee::Double::from_i128_r(value, soft_mode(rounding)).value.to_bits() as u64;
    }
    let truncated = ieee::Double::from_i128_r(value, Round::TowardZero);
    let odd = truncated.value.to_bits() as u64 | u64::from(truncated.status != Status::OK);
    round::<F>(f64::from_bits(odd), rounding)
}
