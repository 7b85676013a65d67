//! Operations in the rounding modes other than to nearest.

use super::formula::{Formula, Value, formula};
use super::integer::Integer;
use super::real::Real;
use super::table::common_name;
use crate::arith::directed;
use crate::arith::encoding::Rounding;
use crate::arith::float::{Double, Format, Half, Single};

fn arithmetic<F: Format + 'static>(operation: &str, rounding: Rounding) -> Option<Formula> {
    let binary = |compute: fn(u64, u64, Rounding) -> u64| {
        formula(move |a: Real<F>, b: Real<F>| Real::<F>::from_bits(compute(a.0, b.0, rounding)))
    };
    Some(match operation {
        "add" => binary(directed::add::<F>),
        "sub" => binary(|a, b, rounding| directed::add::<F>(a, b ^ Real::<F>::SIGN, rounding)),
        "mul" => binary(directed::mul::<F>),
        "fma" => formula(move |a: Real<F>, b: Real<F>, c: Real<F>| {
            Real::<F>::from_bits(directed::fma::<F>(a.0, b.0, c.0, rounding))
        }),
        _ => return None,
    })
}

fn between<From: Format + 'static, To: Format + 'static>(rounding: Rounding) -> Formula {
    formula(move |a: Real<From>| Real::<To>::from_bits(directed::round::<To>(a.wide(), rounding)))
}

fn from_integer<T: Integer, F: Format + 'static>(rounding: Rounding) -> Formula {
    formula(move |a: T| Real::<F>::from_bits(directed::from_integer::<F>(a.wide(), rounding)))
}

/// Whether an operation gives the same float in every rounding mode.
pub(in crate::emu) fn ignores_rounding(operation: &str, types: &str) -> bool {
    // The approximations, from `rcp` on, always round to nearest.
    const STARTS: [&str; 18] = [
        "min",
        "max",
        "med3",
        "floor",
        "ceil",
        "trunc",
        "rndne",
        "frexp",
        "cvt_f32_ubyte",
        "cvt_hi",
        "cvt_off",
        "rcp",
        "rsq",
        "sqrt",
        "exp",
        "log",
        "sin",
        "cos",
    ];
    let widens = operation == "cvt" && (types == "f32_f16" || types.starts_with("f64_"));
    widens || STARTS.iter().any(|start| operation.starts_with(start))
}

/// Like [`look_up`](super::look_up), for a result that is rounded that way.
pub(in crate::emu) fn look_up_rounded(
    operation: &str,
    types: &str,
    rounding: Rounding,
) -> Option<Formula> {
    match (common_name(operation, types), types) {
        (operation, "f16") => arithmetic::<Half>(operation, rounding),
        (operation, "f32") => arithmetic::<Single>(operation, rounding),
        (operation, "f64") => arithmetic::<Double>(operation, rounding),
        ("cvt", "f16_f32") => Some(between::<Single, Half>(rounding)),
        ("cvt", "f32_f64") => Some(between::<Double, Single>(rounding)),
        ("cvt", "f16_i16") => Some(from_integer::<i16, Half>(rounding)),
        ("cvt", "f16_u16") => Some(from_integer::<u16, Half>(rounding)),
        ("cvt", "f32_i32") => Some(from_integer::<i32, Single>(rounding)),
        ("cvt", "f32_u32") => Some(from_integer::<u32, Single>(rounding)),
        _ => None,
    }
}
