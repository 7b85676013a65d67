//! Floating-point arithmetic. An approximate instruction is computed as exactly as any other.

use lowering::ir::FloatKind;
use lowering::ptx::{Kind, Type};

use super::statements::{Problem, Translated};
use super::step::Step;
use crate::arith::directed;
use crate::arith::encoding::Rounding;
use crate::arith::float::{BFloat, Double, Format, Half, Single};
use crate::arith::int::{ones, sign_bit};
use crate::sim::decode::emitter::{Emitter, Scalar};
use crate::sim::decode::float::{self, for_format};
use crate::sim::formula::{Computation, Formula, Spread, formula};

pub(super) fn kind_of(ty: Type) -> Option<FloatKind> {
    match (ty.kind, ty.width) {
        (Kind::BFloat, _) => Some(FloatKind::BFloat),
        (Kind::Float, 16) => Some(FloatKind::Half),
        (Kind::Float, 32) => Some(FloatKind::Single),
        (Kind::Float, _) => Some(FloatKind::Double),
        _ => None,
    }
}

pub(super) fn rounding_named(word: &str) -> Option<Rounding> {
    let at = ["rn", "rna", "rz", "rm", "rp"].iter().position(|&known| known == word)?;
    Some(Rounding::ALL[at])
}

#[inline]
fn flush<F: Format>(a: u64) -> u64 {
    let is_subnormal = (a & ones::<u64>(F::WIDTH - 1)) >> F::FRACTION == 0;
    if is_subnormal { a & sign_bit::<u64>(F::WIDTH) } else { a }
}

/// The sum that `atom.add.f32` makes in global memory.
pub(super) fn flushing_add() -> Computation {
    formula!(|[a, b, ..], _| {
        let [a, b] = [a, b].map(|bits| Single::decode(flush::<Single>(bits)));
        flush::<Single>(Single::encode(a + b))
    })
    .giving(32)
}

/// What a modifier does to a number, as it is read or as it is written.
#[derive(Clone, Copy)]
pub(super) enum Adjustment {
    /// `.ftz`
    Flush,
    /// `.sat`: to the range from 0 to 1.
    Saturate,
    /// `.relu`
    Rectify,
    /// Every NaN becomes the one that NVIDIA's hardware makes.
    Canonical,
}

impl Emitter {
    pub(super) fn adjust(
        &mut self,
        value: Scalar,
        kind: FloatKind,
        adjustment: Option<Adjustment>,
    ) -> Scalar {
        fn adjusting<F: Format>(adjustment: Adjustment) -> Formula {
            match adjustment {
                Adjustment::Flush => formula!(|[a, ..], _| flush::<F>(a)),
                Adjustment::Saturate => formula!(|[a, ..], _| match F::widen(a) {
                    value if value > 1.0 => F::round(1.0),
                    value if value > 0.0 => a,
                    _ => 0,
                }),
                Adjustment::Rectify => formula!(|[a, ..], _| match F::widen(a) {
                    value if value.is_nan() => ones(F::WIDTH - 1),
                    value if value > 0.0 => a,
                    _ => 0,
                }),
                Adjustment::Canonical => {
                    formula!(|[a, ..], _| if F::widen(a).is_nan() { ones(F::WIDTH - 1) } else { a })
                }
            }
        }
        let Some(adjustment) = adjustment else { return value };
        self.compute(for_format!(kind, adjusting(adjustment)).giving(value.width), &[value])
    }
}

/// An operation in any rounding mode but the usual one, which is its immediate.
fn rounded<F: Format>(mnemonic: &str) -> Option<Formula> {
    fn mode(immediate: u64) -> Rounding {
        Rounding::ALL[immediate as usize]
    }
    Some(match mnemonic {
        "add" => formula!(|[a, b, ..], it| directed::add::<F>(a, b, mode(it))),
        "sub" => formula!(|[a, b, ..], it| directed::add::<F>(
            a,
            b ^ sign_bit::<u64>(F::WIDTH),
            mode(it)
        )),
        "mul" => formula!(|[a, b, ..], it| directed::mul::<F>(a, b, mode(it))),
        "fma" | "mad" => formula!(|[a, b, c, _], it| directed::fma::<F>(a, b, c, mode(it))),
        "div" => formula!(|[a, b, ..], it| directed::div::<F>(a, b, mode(it))),
        "rcp" => formula!(|[a, ..], it| directed::div::<F>(F::round(1.0), a, mode(it))),
        "sqrt" => formula!(|[a, ..], it| directed::sqrt::<F>(a, mode(it))),
        _ => return None,
    })
}

impl Step<'_, '_> {
    pub(super) fn flushes(&mut self) -> Option<Adjustment> {
        self.has("ftz").then_some(Adjustment::Flush)
    }

    pub(super) fn clamp(&mut self) -> Option<Adjustment> {
        self.take(|word| match word {
            "sat" => Some(Adjustment::Saturate),
            "relu" => Some(Adjustment::Rectify),
            _ => None,
        })
    }

    pub(super) fn float(&mut self) -> Translated<()> {
        let (ty, mnemonic) = (self.ty()?, self.mnemonic);
        let kind = kind_of(ty).ok_or(Problem::Unknown)?;
        let (flush, mut clamp) = (self.flushes(), self.clamp());
        let is_extreme = matches!(mnemonic, "min" | "max");
        let keeps_nan = is_extreme && self.has("NaN");
        let (xors_signs, is_absolute) =
            (is_extreme && self.has("xorsign"), is_extreme && self.has("abs"));
        let is_approximate = self.any_of(&["approx", "full"]) == Some("approx");
        let (name, arity) = match mnemonic {
            "add" | "sub" | "mul" | "div" => (format!("f{mnemonic}"), 2),
            "abs" | "neg" => (format!("f{mnemonic}"), 1),
            "fma" | "mad" => ("fma".to_owned(), 3),
            "min" | "max" => (
                format!("{mnemonic}{}", if keeps_nan { "imum" } else { "num" }),
                self.operand_count().clamp(3, 4) - 1,
            ),
            "copysign" => (mnemonic.to_owned(), 2),
            "lg2" => ("log2".to_owned(), 1),
            "ex2" => ("exp2".to_owned(), 1),
            _ => (mnemonic.to_owned(), 1),
        };
        let operation = match self.take(rounding_named) {
            None if mnemonic == "div" && is_approximate && kind == FloatKind::Single => {
                Some(approximate_quotient())
            }
            None | Some(Rounding::Nearest) => float::operation(&name, kind),
            Some(mode) => {
                for_format!(kind, rounded(mnemonic)).map(|it| it.giving(ty.width).with(mode as u64))
            }
        };
        let operation = operation.ok_or(Problem::Unknown)?;
        // From sm_100 on, all operands but the addend may have 16 bits, as in `fma.rn.f32.f16`.
        let may_mix =
            kind == FloatKind::Single && ty.count == 1 && matches!(mnemonic, "add" | "sub" | "fma");
        let narrow = self
            .take(|word| Type::named(word).filter(|it| may_mix && it.width == 16 && it.count == 1));
        let input = |at| match narrow.filter(|_| at < arity) {
            Some(narrow) => {
                let (value, from) =
                    (self.input(at, narrow)?, kind_of(narrow).ok_or(Problem::Unknown)?);
                Ok(self.emit().compute(float::conversion(from, kind), &[value]))
            }
            None => self.input(at, ty),
        };
        let mut inputs = (1..=arity).map(input).collect::<Translated<Vec<_>>>()?;
        if mnemonic == "copysign" {
            inputs.reverse();
        }
        if keeps_nan || xors_signs {
            clamp = Some(Adjustment::Canonical);
        }
        let sign = Scalar::constant(sign_bit(ty.width), ty.width);
        let result = self.per_element(ty.count, &inputs, |emit, given| {
            let mut inputs: Vec<_> =
                given.iter().map(|&input| emit.adjust(input, kind, flush)).collect();
            if is_absolute {
                let magnitude = emit.not(sign);
                inputs.iter_mut().for_each(|input| *input = emit.and(*input, magnitude));
            }
            if is_extreme && arity == 3 {
                inputs = vec![emit.compute(operation, &inputs[..2]), inputs[2]];
            }
            let mut result = emit.compute(operation, &inputs);
            if xors_signs {
                let xor =
                    formula!(|[a, b, result, _], sign| result | (a ^ b) & sign).giving(ty.width);
                let xor = xor.with(sign_bit::<u64>(ty.width)).spreading(Spread::Bitwise);
                result = emit.compute(xor, &[given[0], given[1], result]);
            }
            let result = emit.adjust(result, kind, flush);
            Ok(emit.adjust(result, kind, clamp))
        })?;
        self.result(result)
    }
}

/// `div.approx.f32` multiplies by a reciprocal, which is 0 for a divisor above 2^126.
fn approximate_quotient() -> Computation {
    formula!(|[a, b, ..], _| {
        let (a, b) = (Single::decode(a), Single::decode(b));
        Single::encode(if b.abs() > 2f32.powi(126) { a * 0f32.copysign(b) } else { a / b })
    })
    .giving(32)
}
