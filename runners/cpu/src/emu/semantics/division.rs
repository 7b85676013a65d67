//! The three instructions around the Newton-Raphson steps of a correctly rounded division.
//!
//! Taken literally, the pseudocode in AMD's manuals does not divide at the ends of the range. This
//! follows it except in the three places marked, where only one reading gives IEEE's quotient,
//! and where tinygrad's tests show that the hardware sets the flag more often.

use num_traits::{Float, Zero};

use super::formula::Value;
use super::real::Real;
use crate::arith::float::Format;

/// The power of two by which operands are moved out of danger.
fn step<F: Format>() -> i64 {
    if F::WIDTH == 64 { 128 } else { 64 }
}

/// Scales `operand`, which is one of the other two, and says whether the quotient is scaled.
pub(super) fn scale<F: Format + 'static>(
    operand: Real<F>,
    denominator: Real<F>,
    numerator: Real<F>,
) -> (Real<F>, bool) {
    let (below, above, step) = (denominator.host(), numerator.host(), step::<F>());
    if below.is_zero() || above.is_zero() {
        return (Real::nearest(f64::NAN), true);
    }
    let is_tiny = |value: F::Host| value.abs() < F::Host::min_positive_value();
    let only = |which: Real<F>, by| {
        (if operand.0 == which.0 { operand.scaled(by) } else { operand }, true)
    };
    let both = |by| (operand.scaled(by), false);
    let difference = numerator.exponent() - denominator.exponent();
    if difference >= 3 * (Real::<F>::BIAS + 1) / 4 {
        return only(denominator, step);
    }
    // The hardware also scales a quotient that only might be denormal, going by the exponents.
    let is_quotient_tiny = is_tiny(above / below) || difference <= 1 - Real::<F>::BIAS;
    match (is_tiny(below.recip()), is_quotient_tiny) {
        _ if is_tiny(below) => both(step),
        // The manuals scale this huge denominator up, to infinity.
        (true, true) => only(denominator, -step),
        (true, false) => both(-step),
        (false, true) => only(numerator, step),
        _ if numerator.exponent() <= i64::from(F::FRACTION) + 1 => both(step),
        _ => (operand, false),
    }
}

/// The last step, `error × reciprocal + quotient`, which undoes any scaling before it rounds.
pub(super) fn fma_and_rescale<F: Format + 'static>(
    error: Real<F>,
    reciprocal: Real<F>,
    quotient: Real<F>,
    is_scaled: bool,
) -> Real<F> {
    let (sum, step) = (error.fma(reciprocal, quotient), step::<F>());
    if !is_scaled {
        return sum;
    }
    // The manuals give one factor, though `scale` moves quotients both ways.
    if quotient.exponent() > Real::<F>::BIAS {
        return sum.scaled(step);
    }
    // If the first rounding landed halfway between two denormals, what it dropped breaks the tie.
    let half_denormal = Real::<F>::from_bits(1).scaled(step - 1).host();
    let is_tie = (sum.host() - sum.scaled(-step).scaled(step).host()).abs() == half_denormal;
    let rest = Real::new(quotient.host() - sum.host());
    let dropped = error.scaled(step).fma(reciprocal, rest.scaled(step)).host();
    if is_tie && !dropped.is_zero() {
        return Real::<F>::new(sum.host() + half_denormal.copysign(dropped)).scaled(-step);
    }
    sum.scaled(-step)
}

/// Gives the quotient its sign, and replaces it where the operands are special.
pub(super) fn fix_up<F: Format + 'static>(
    quotient: Real<F>,
    denominator: Real<F>,
    numerator: Real<F>,
) -> Real<F> {
    let is_special = |value: Real<F>| value.host().is_zero() || !value.host().is_finite();
    if is_special(denominator) || is_special(numerator) {
        return Real::new(numerator.host() / denominator.host());
    }
    let least_exponent = -Real::<F>::BIAS - i64::from(F::FRACTION);
    let magnitude = if numerator.exponent() - denominator.exponent() < least_exponent {
        0
    } else if quotient.host().is_finite() {
        quotient.0 & !Real::<F>::SIGN
    } else {
        // The manuals test the denominator for overflow, which cannot be infinite here.
        F::round(f64::INFINITY)
    };
    Real::from_bits(magnitude | (denominator.0 ^ numerator.0) & Real::<F>::SIGN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arith::float::{Double, Single};

    /// The sequence that LLVM emits, which refines a single's quotient and a double's reciprocal twice.
    fn divide<F: Format + 'static>(above: Real<F>, below: Real<F>) -> Real<F> {
        let one = Real::<F>::nearest(1.0);
        let denominator = scale(below, below, above).0;
        let (numerator, is_scaled) = scale(above, below, above);
        let negated = Real::<F>::new(-denominator.host());
        let refine = |guess: Real<F>| negated.fma(guess, one).fma(guess, guess);
        let mut reciprocal = refine(Real::<F>::new(denominator.host().recip()).flushed());
        if F::WIDTH == 64 {
            reciprocal = refine(reciprocal);
        }
        let mut quotient = Real::new(numerator.host() * reciprocal.host());
        if F::WIDTH == 32 {
            quotient = negated.fma(quotient, numerator).fma(reciprocal, quotient);
        }
        let error = negated.fma(quotient, numerator);
        fix_up(fma_and_rescale(error, reciprocal, quotient, is_scaled), below, above)
    }

    fn check<F: Format + 'static>() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut operand = || {
            let edges = [0, 1, F::FRACTION.into(), Real::<F>::BIAS, 2 * Real::<F>::BIAS];
            let near_edge = (edges[random.usize(..5)] + random.i64(-2..3)).max(0) as u64;
            let exponent = if random.bool() { near_edge } else { random.u64(..) };
            let fraction =
                random.u64(..1 << F::FRACTION) >> (random.u32(..F::FRACTION) * random.u32(..2));
            Real::<F>::from_bits(exponent << F::FRACTION | fraction)
        };
        for _ in 0..300_000 {
            let (above, below) = (operand(), operand());
            let (got, wanted) = (divide(above, below), Real::<F>::new(above.host() / below.host()));
            let (above, below) = (above.0, below.0);
            assert!(
                got.0 == wanted.0 || got.is_nan() && wanted.is_nan(),
                "{above:#x} / {below:#x} gave {:#x}",
                got.0
            );
        }
    }

    #[test]
    fn the_sequence_divides_as_ieee_does_over_the_whole_range() {
        check::<Single>();
        check::<Double>();
    }
}
