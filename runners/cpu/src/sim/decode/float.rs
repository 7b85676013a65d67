//! Floating-point operations, by name and format.

use lowering::ir::{FloatKind, FloatPredicate, Type, TypeKind};
use num_traits::Float;

use super::integer::{join, limb_of};
use super::shape::{Decoded, Unsupported};
use crate::arith::float::{self, BFloat, Double, Format, Half, OnNan, Single, relation};
use crate::arith::int::{sign_bit, sign_extend};
use crate::sim::formula::{Computation, Formula, Spread, formula};

/// Calls a function that is generic over a [`Format`] for the one that `$kind` names.
macro_rules! for_format {
    ($kind:expr, $function:ident($($argument:expr),*)) => {
        match $kind {
            FloatKind::Half => $function::<Half>($($argument),*),
            FloatKind::BFloat => $function::<BFloat>($($argument),*),
            FloatKind::Single => $function::<Single>($($argument),*),
            FloatKind::Double => $function::<Double>($($argument),*),
        }
    };
}
pub(crate) use for_format;

pub(crate) fn float_kind(ty: Type<'_>) -> Decoded<FloatKind> {
    match ty.kind() {
        TypeKind::Float(kind) => Ok(kind),
        _ => Err(Unsupported(format!("arithmetic on `{ty}`"))),
    }
}

/// The operation of an instruction or an intrinsic whose result has its first operand's format.
pub(crate) fn operation(name: &str, kind: FloatKind) -> Option<Computation> {
    for_format!(kind, arithmetic(name)).or_else(|| for_format!(kind, library(name)))
}

fn arithmetic<F: Format>(name: &str) -> Option<Computation> {
    macro_rules! on_host {
        (|$($operand:ident),*| $result:expr) => {
            formula!(|[$($operand),*, ..], _| {
                $(let $operand = F::decode($operand);)*
                F::encode($result)
            })
        };
    }
    let formula = match name {
        "fadd" => on_host!(|a, b| a + b),
        "fsub" => on_host!(|a, b| a - b),
        "fmul" => on_host!(|a, b| a * b),
        "fdiv" => on_host!(|a, b| a / b),
        "frem" => on_host!(|a, b| a % b),
        "rcp" => on_host!(|a| a.recip()),
        "sqrt" => on_host!(|a| a.sqrt()),
        "floor" => on_host!(|a| a.floor()),
        "ceil" => on_host!(|a| a.ceil()),
        "trunc" => on_host!(|a| a.trunc()),
        "round" => on_host!(|a| a.round()),
        "rint" | "nearbyint" | "roundeven" => {
            formula!(|[a, ..], _| F::round(F::widen(a).round_ties_even()))
        }
        "rsqrt" => formula!(|[a, ..], _| F::round(F::widen(a).sqrt().recip())),
        "canonicalize" | "arithmetic.fence" => formula!(|[a, ..], _| a),
        "fma" | "fmuladd" => formula!(|[a, b, c, _], _| float::fma::<F>(a, b, c)),
        "fneg" => formula!(|[a, ..], _| a ^ sign_bit::<u64>(F::WIDTH)),
        "fabs" => formula!(|[a, ..], _| a & !sign_bit::<u64>(F::WIDTH)),
        "copysign" => formula!(|[a, b, ..], _| a ^ ((a ^ b) & sign_bit::<u64>(F::WIDTH))),
        "minnum" | "minimumnum" => formula!(|[a, b, ..], _| float::min::<F>(a, b, OnNan::Ignore)),
        "maxnum" | "maximumnum" => formula!(|[a, b, ..], _| float::max::<F>(a, b, OnNan::Ignore)),
        "minimum" => formula!(|[a, b, ..], _| float::min::<F>(a, b, OnNan::Propagate)),
        "maximum" => formula!(|[a, b, ..], _| float::max::<F>(a, b, OnNan::Propagate)),
        "ldexp" => formula!(|[a, exponent, ..], _| float::ldexp::<F>(a, exponent as i64)),
        "powi" => {
            formula!(|[a, exponent, ..], _| F::round(F::widen(a).powf(exponent as i64 as f64)))
        }
        "frexp.mant" => formula!(|[a, ..], _| float::frexp::<F>(a).0),
        _ => return None,
    };
    Some(formula.giving(F::WIDTH).spreading(if name == "fabs" {
        Spread::Moved
    } else {
        Spread::Everywhere
    }))
}

type Function = fn(f64, f64) -> f64;

/// Functions that are computed on doubles. They are slow anyway, so they share one formula.
const LIBRARY: [(&str, Function); 17] = [
    ("sin", |a, _| a.sin()),
    ("cos", |a, _| a.cos()),
    ("tan", |a, _| a.tan()),
    ("asin", |a, _| a.asin()),
    ("acos", |a, _| a.acos()),
    ("atan", |a, _| a.atan()),
    ("atan2", f64::atan2),
    ("sinh", |a, _| a.sinh()),
    ("cosh", |a, _| a.cosh()),
    ("tanh", |a, _| a.tanh()),
    ("exp", |a, _| a.exp()),
    ("exp2", |a, _| a.exp2()),
    ("exp10", |a, _| 10f64.powf(a)),
    ("log", |a, _| a.ln()),
    ("log2", |a, _| a.log2()),
    ("log10", |a, _| a.log10()),
    ("pow", f64::powf),
];

fn library<F: Format>(name: &str) -> Option<Computation> {
    let index = LIBRARY.iter().position(|(known, _)| *known == name)?;
    let call =
        formula!(|[a, b, ..], index| F::round(LIBRARY[index as usize].1(F::widen(a), F::widen(b))));
    Some(call.giving(F::WIDTH).with(index as u64))
}

pub(crate) fn comparison(predicate: FloatPredicate, kind: FloatKind) -> Computation {
    use FloatPredicate::*;
    use relation::{EQUAL, GREATER, LESS, UNORDERED};
    fn compare<F: Format>() -> Formula {
        formula!(|[a, b, ..], relations| float::compare::<F>(a, b, relations).into())
    }
    let ordered = match predicate {
        PredicateFalse | UNO => 0,
        OEQ | UEQ => EQUAL,
        OGT | UGT => GREATER,
        OGE | UGE => GREATER | EQUAL,
        OLT | ULT => LESS,
        OLE | ULE => LESS | EQUAL,
        ONE | UNE => LESS | GREATER,
        ORD | PredicateTrue => LESS | GREATER | EQUAL,
    };
    let unordered = matches!(predicate, UNO | UEQ | UGT | UGE | ULT | ULE | UNE | PredicateTrue);
    for_format!(kind, compare()).giving(1).with(ordered | if unordered { UNORDERED } else { 0 })
}

/// Whether the first input is in one of the classes that the second names.
pub(crate) fn class_test(kind: FloatKind) -> Computation {
    fn test<F: Format>() -> Formula {
        formula!(|[a, classes, ..], _| (float::class::<F>(a) & classes != 0).into())
    }
    for_format!(kind, test()).giving(1)
}

/// The exponent of `frexp`, in 64 bits.
pub(crate) fn exponent(kind: FloatKind) -> Computation {
    fn exponent<F: Format>() -> Formula {
        formula!(|[a, ..], _| float::frexp::<F>(a).1 as u64)
    }
    for_format!(kind, exponent()).giving(64)
}

pub(crate) fn conversion(from: FloatKind, to: FloatKind) -> Computation {
    fn between<From: Format, To: Format>() -> Computation {
        formula!(|[a, ..], _| To::round(From::widen(a))).giving(To::WIDTH)
    }
    fn towards<To: Format>(from: FloatKind) -> Computation {
        match from {
            FloatKind::Half => between::<Half, To>(),
            FloatKind::BFloat => between::<BFloat, To>(),
            FloatKind::Single => between::<Single, To>(),
            FloatKind::Double => between::<Double, To>(),
        }
    }
    for_format!(to, towards(from))
}

/// From an integer of at most two limbs.
pub(crate) fn from_integer(kind: FloatKind, width: u32, signed: bool) -> Computation {
    fn convert<F: Format>(width: u32, signed: bool) -> Computation {
        let formula = match (width, signed) {
            (..=53, true) => {
                formula!(|[a, ..], width| F::round(sign_extend(a, width as u32) as i64 as f64))
            }
            (..=53, false) => formula!(|[a, ..], _| F::round(a as i64 as f64)),
            (_, true) => formula!(|[a, b, ..], width| float::from_integer::<F, _>(
                join(a, b),
                width as u32,
                true
            )),
            (_, false) => formula!(|[a, b, ..], width| float::from_integer::<F, _>(
                join(a, b),
                width as u32,
                false
            )),
        };
        formula.giving(F::WIDTH).with(width)
    }
    for_format!(kind, convert(width, signed))
}

/// To an integer of one limb or of two. The second input says whether it is signed.
pub(crate) fn to_integer(kind: FloatKind, is_wide: bool) -> Formula {
    fn convert<F: Format>(is_wide: bool) -> Formula {
        if is_wide {
            formula!(|[a, signed, ..], width| limb_of(
                float::to_integer::<F, _>(a, width as u8 as u32, signed != 0),
                width
            ))
        } else {
            formula!(|[a, signed, ..], width| float::to_integer::<F, _>(
                a,
                width as u32,
                signed != 0
            ))
        }
    }
    for_format!(kind, convert(is_wide))
}
