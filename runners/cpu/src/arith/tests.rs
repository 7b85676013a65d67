//! Rounding, against a port of LLVM's software floats.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use rustc_apfloat::{Float, FloatConvert, ieee};

use super::directed::{self, soft_mode};
use super::encoding::{Encoding, Rounding};
use super::float::{BFloat, Double, Format, Half, Single};

fn agrees<S: Float>(ours: u64, theirs: S) -> bool {
    u128::from(ours) == theirs.to_bits() || (S::from_bits(ours.into()).is_nan() && theirs.is_nan())
}

fn computes_like<F: Format, S: Float>(operands: [u64; 3], rounding: Rounding) -> bool {
    let [a, b, c] = operands.map(|bits| bits >> (64 - F::WIDTH));
    let ([x, y, z], mode) = ([a, b, c].map(|bits| S::from_bits(bits.into())), soft_mode(rounding));
    let integer = i128::from(operands[0] as i64 >> (operands[1] % 64));
    agrees(directed::add::<F>(a, b, rounding), x.add_r(y, mode).value)
        && agrees(directed::mul::<F>(a, b, rounding), x.mul_r(y, mode).value)
        && agrees(directed::div::<F>(a, b, rounding), x.div_r(y, mode).value)
        && agrees(directed::fma::<F>(a, b, c, rounding), x.mul_add_r(y, z, mode).value)
        && agrees(
            directed::from_integer::<F>(integer, rounding),
            S::from_i128_r(integer, mode).value,
        )
}

fn narrows_like<S: Float>(encoding: Encoding, value: f64, rounding: Rounding) -> bool
where
    ieee::Double: FloatConvert<S>,
{
    let wide = ieee::Double::from_bits(value.to_bits().into());
    agrees::<S>(
        encoding.round(value, rounding),
        wide.convert_r(soft_mode(rounding), &mut false).value,
    )
}

/// Few bits, so that ties, cancellations, zeros and infinities turn up.
fn patterns() -> impl Strategy<Value = u64> {
    prop_oneof![any::<u64>(), (any::<u64>(), 48..64).prop_map(|(bits, low)| bits >> low << low)]
}

proptest! {
    #![proptest_config(Config {
        cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn arithmetic_rounds_once(
        operands in [patterns(), patterns(), patterns()],
        rounding in select(&Rounding::ALL[..]),
    ) {
        prop_assert!(computes_like::<Half, ieee::Half>(operands, rounding));
        prop_assert!(computes_like::<BFloat, ieee::BFloat>(operands, rounding));
        prop_assert!(computes_like::<Single, ieee::Single>(operands, rounding));
    }

    #[test]
    fn small_formats_round(bits in patterns(), rounding in select(&Rounding::ALL[..])) {
        let value = Half::widen(bits >> 48);
        prop_assert!(narrows_like::<ieee::Float8E5M2>(Encoding::E5M2, value, rounding));
        // Where a directed rounding overflows E4M3, the two disagree, and no instruction does that.
        let rounding = if value.abs() > 448.0 { Rounding::Nearest } else { rounding };
        prop_assert!(narrows_like::<ieee::Float8E4M3FN>(Encoding::E4M3, value, rounding));
    }

    #[test]
    fn square_roots_enclose_the_true_one(bits in patterns()) {
        let value = bits >> 1;
        prop_assume!(f64::from_bits(value).is_finite());
        let [low, high] = [Rounding::Down, Rounding::Up].map(|mode| directed::sqrt::<Double>(value, mode));
        let exact = |bits: u64| -> ieee::Quad { ieee::Double::from_bits(bits.into()).convert(&mut false).value };
        let square = |root| (exact(root) * exact(root)).value;
        prop_assert!(square(low) <= exact(value) && exact(value) <= square(high));
        prop_assert_eq!(high - low, u64::from(square(low) != exact(value)));
    }
}

#[test]
fn small_formats_have_their_documented_ranges() {
    for (encoding, patterns, least, greatest) in [
        (Encoding::E5M2, 256, 2f64.powi(-16), 57344.0),
        (Encoding::E4M3, 256, 2f64.powi(-9), 448.0),
        (Encoding::E5M2_FNUZ, 256, 2f64.powi(-17), 57344.0),
        (Encoding::E4M3_FNUZ, 256, 2f64.powi(-10), 240.0),
        (Encoding::E3M2, 64, 0.0625, 28.0),
        (Encoding::E2M3, 64, 0.125, 7.5),
        (Encoding::E2M1, 16, 0.5, 6.0),
    ] {
        assert_eq!(encoding.widen(1), least);
        assert_eq!(
            encoding.widen(encoding.round_finite(f64::INFINITY, Rounding::Nearest)),
            greatest
        );
        for bits in (0..patterns).filter(|&bits| !encoding.widen(bits).is_nan()) {
            assert_eq!(encoding.round(encoding.widen(bits), Rounding::Nearest), bits);
        }
    }
    assert_eq!(Encoding::E4M3_FNUZ.round(-0.0, Rounding::Nearest), 0);
    assert_eq!(Encoding::E4M3_FNUZ.round(-1e3, Rounding::Nearest), 0x80);
    assert_eq!(Encoding::TF32.round(1.0 + 2f64.powi(-11), Rounding::NearestAway), 0x1fc01);
}
