//! Operations on floats of one format.

use std::f64::consts::TAU;

use num_traits::{Float, Zero};

use super::division;
use super::formula::{Formula, Value, formula};
use super::real::Real;
use super::table::relations;
use crate::arith::float::{self, Format, OnNan};

/// The three ways in which minima and maxima treat NaNs, which their names tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nans {
    /// `min`, before gfx12: only a signalling NaN wins.
    Signalling,
    /// `min_num`.
    Ignored,
    /// `minimum`.
    Propagated,
}

impl Nans {
    #[inline(always)]
    fn between<F: Format + 'static>(self, a: Real<F>, b: Real<F>) -> OnNan {
        // Without branches, so that a loop over it vectorises.
        let signals = (self == Self::Signalling) & (a.is_signalling() | b.is_signalling());
        if signals | (self == Self::Propagated) { OnNan::Propagate } else { OnNan::Ignore }
    }
}

fn extremum<F: Format + 'static>(operation: &str) -> Option<Formula> {
    let (name, nans) = match operation {
        "minimum" | "maximum" => (&operation[..3], Nans::Propagated),
        "minimum3" => ("min3", Nans::Propagated),
        "maximum3" => ("max3", Nans::Propagated),
        "minimummaximum" => ("minmax", Nans::Propagated),
        "maximumminimum" => ("maxmin", Nans::Propagated),
        _ => operation
            .strip_suffix("_num")
            .map_or((operation, Nans::Signalling), |name| (name, Nans::Ignored)),
    };
    let (min, max) = (
        #[inline(always)]
        move |a: Real<F>, b: Real<F>| a.min(b, nans.between(a, b)),
        #[inline(always)]
        move |a: Real<F>, b: Real<F>| a.max(b, nans.between(a, b)),
    );
    Some(match name {
        "min" => formula(min),
        "max" => formula(max),
        "min3" => formula(move |a, b, c| min(min(a, b), c)),
        "max3" => formula(move |a, b, c| max(max(a, b), c)),
        "minmax" => formula(move |a, b, c| max(min(a, b), c)),
        "maxmin" => formula(move |a, b, c| min(max(a, b), c)),
        "med3" => formula(move |a: Real<F>, b: Real<F>, c: Real<F>| {
            if a.is_nan() || b.is_nan() || c.is_nan() {
                min(min(a, b), c)
            } else {
                max(min(a, b), min(max(a, b), c))
            }
        }),
        _ => return None,
    })
}

/// Unlike a pointer to one, it is inlined into the loop over the lanes.
trait Function: Fn(f64) -> f64 + Send + Sync + 'static {}

impl<F: Fn(f64) -> f64 + Send + Sync + 'static> Function for F {}

fn rounding<F: Format + 'static>(round: impl Function) -> Formula {
    formula(move |a: Real<F>| Real::<F>::nearest(round(a.wide())))
}

/// An instruction that the hardware approximates to about an ulp, and that gives the nearest number
/// here. At 32 bits these take and give no denormals, whatever the mode.
fn approximation<F: Format + 'static>(function: impl Function) -> Formula {
    let flush = |a: Real<F>| if F::WIDTH == 32 { a.flushed() } else { a };
    formula(move |a: Real<F>| flush(Real::nearest(function(flush(a).wide()))))
}

/// The sine of an angle in turns, which is exact at every quarter.
fn sine(turns: f64) -> f64 {
    let halves = (2.0 * turns).round_ties_even();
    let near_zero = (TAU * if halves == 0.0 { turns } else { turns - halves / 2.0 }).sin();
    if halves % 2.0 == 0.0 { near_zero } else { 0.0 - near_zero }
}

fn fraction<F: Format + 'static>(a: Real<F>) -> Real<F> {
    let (fraction, one) = (Real::<F>::new(a.host() - a.host().floor()), F::round(1.0));
    if fraction.0 == one { Real::from_bits(one - 1) } else { fraction }
}

fn is_of_class<F: Format, Classes: Value>(a: Real<F>, classes: Classes) -> bool {
    float::class::<F>(a.0) & classes.bits() != 0
}

fn has_zero<F: Format + 'static>(a: Real<F>, b: Real<F>) -> bool {
    a.host().is_zero() || b.host().is_zero()
}

/// Operations that exist in every format.
pub(super) fn any<F: Format + 'static>(operation: &str) -> Option<Formula> {
    Some(match operation {
        "add" => formula(|a: Real<F>, b: Real<F>| Real::<F>::new(a.host() + b.host())),
        "sub" => formula(|a: Real<F>, b: Real<F>| Real::<F>::new(a.host() - b.host())),
        "mul" => formula(|a: Real<F>, b: Real<F>| Real::<F>::new(a.host() * b.host())),
        "fma" => formula(Real::<F>::fma),
        "cmpswap" => formula(
            |old: Real<F>, new: Real<F>, expected: Real<F>| {
                if old.host() == expected.host() { new } else { old }
            },
        ),
        "floor" => rounding::<F>(f64::floor),
        "ceil" => rounding::<F>(f64::ceil),
        "trunc" => rounding::<F>(f64::trunc),
        "rndne" => rounding::<F>(f64::round_ties_even),
        "fract" => formula(fraction::<F>),
        "ldexp" if F::WIDTH == 16 => formula(|a: Real<F>, exponent: i16| a.scaled(exponent.into())),
        "ldexp" => formula(|a: Real<F>, exponent: i32| a.scaled(exponent.into())),
        "frexp_mant" => formula(|a: Real<F>| Real::<F>::from_bits(float::frexp::<F>(a.0).0)),
        "rcp" => approximation::<F>(f64::recip),
        "sqrt" => approximation::<F>(f64::sqrt),
        "rsq" => approximation::<F>(|a: f64| a.sqrt().recip()),
        "div_scale" => formula(division::scale::<F>),
        "div_fmas" => formula(division::fma_and_rescale::<F>),
        "div_fixup" => formula(division::fix_up::<F>),
        "cmp_class" if F::WIDTH == 16 => formula(is_of_class::<F, u16>),
        "cmp_class" => formula(is_of_class::<F, u32>),
        _ => match operation.strip_prefix("cmp_") {
            Some(predicate) => {
                let relations = relations(predicate)?;
                formula(move |a: Real<F>, b: Real<F>| float::compare::<F>(a.0, b.0, relations))
            }
            None => return extremum::<F>(operation),
        },
    })
}

/// Operations on 16 and 32 bits.
pub(super) fn narrow<F: Format + 'static>(operation: &str) -> Option<Formula> {
    Some(match operation {
        "exp" => approximation::<F>(f64::exp2),
        "log" => approximation::<F>(f64::log2),
        "sin" => approximation::<F>(sine),
        "cos" => approximation::<F>(|turns: f64| sine(turns % 1.0 + 0.25)),
        "mad" => formula(Real::<F>::mad),
        "mul_legacy" => formula(|a: Real<F>, b: Real<F>| {
            Real::<F>::new(if has_zero(a, b) { F::Host::zero() } else { a.host() * b.host() })
        }),
        "mad_dx9_zero" => formula(|a: Real<F>, b, c| if has_zero(a, b) { c } else { a.mad(b, c) }),
        "fma_dx9_zero" => formula(|a: Real<F>, b, c| if has_zero(a, b) { c } else { a.fma(b, c) }),
        _ => return any::<F>(operation),
    })
}
