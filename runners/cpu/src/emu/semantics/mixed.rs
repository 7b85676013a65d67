//! Operations between formats, and those that a modifier completes.

use super::formula::{Formula, Kind, Type, Value, formula};
use super::integer::{Integer, pack};
use super::real::Real;
use super::reduction::piece_of_two_over_pi;
use crate::arith::dot::{self, IntegerDot};
use crate::arith::float::{self, BFloat, Double, Format, Half, Single};

/// Two 16-bit floats in one register.
#[derive(Clone, Copy)]
struct Halves(u32);

impl Value for Halves {
    const TYPE: Type = Type { kind: Kind::Halves, bits: 32 };

    fn from_bits(bits: u64) -> Self {
        Self(bits as u32)
    }

    fn bits(self) -> u64 {
        self.0.into()
    }
}

impl Halves {
    fn widen<F: Format>(self) -> [f64; 2] {
        [self.0 & 0xffff, self.0 >> 16].map(|half| F::widen(half.into()))
    }
}

fn between<From: Format + 'static, To: Format + 'static>() -> Formula {
    formula(|a: Real<From>| Real::<To>::nearest(a.wide()))
}

fn from_integer<T: Integer + Into<f64>, F: Format + 'static>() -> Formula {
    formula(|a: T| Real::<F>::nearest(a.into()))
}

fn truncate<F: Format + 'static, T: Integer>(a: Real<F>) -> T {
    T::from_bits(float::to_integer::<F, u64>(a.0, T::WIDTH, T::SIGNED))
}

fn exponent_of<F: Format + 'static, T: Integer>() -> Formula {
    formula(|a: Real<F>| T::from_bits(float::frexp::<F>(a.0).1 as u64))
}

fn half_towards_zero(a: Real<Single>) -> u64 {
    let nearest = Real::<Half>::nearest(a.wide());
    nearest.0 - u64::from(nearest.wide().abs() > a.wide().abs())
}

fn narrow_both<F: Format>() -> Formula {
    formula(|a: Real<Single>, b: Real<Single>| pack(F::round(a.wide()), F::round(b.wide())))
}

fn add_both<F: Format>() -> Formula {
    formula(|a: Halves, b: Halves| {
        let (a, b) = (a.widen::<F>(), b.widen::<F>());
        pack(F::round(a[0] + b[0]), F::round(a[1] + b[1]))
    })
}

fn float_dot_product<F: Format, Sum: Format + 'static>() -> Formula {
    formula(|a: Halves, b: Halves, sum: Real<Sum>| {
        Real::<Sum>::nearest(dot::of_halves::<F>(a.0, b.0, sum.wide()))
    })
}

pub(super) fn conversion(operation: &str, types: &str) -> Option<Formula> {
    Some(match (operation, types) {
        ("cvt", "f16_f32") => between::<Single, Half>(),
        ("cvt", "f32_f16") => between::<Half, Single>(),
        ("cvt", "f32_f64") => between::<Double, Single>(),
        ("cvt", "f64_f32") => between::<Single, Double>(),
        ("cvt", "f32_bf16") => formula(|a: u16| u32::from(a) << 16),
        ("cvt_hi", "f32_f16") => formula(|a: Halves| Real::<Single>::nearest(a.widen::<Half>()[1])),
        ("cvt", "f16_i16") => from_integer::<i16, Half>(),
        ("cvt", "f16_u16") => from_integer::<u16, Half>(),
        ("cvt", "f32_i32") => from_integer::<i32, Single>(),
        ("cvt", "f32_u32") => from_integer::<u32, Single>(),
        ("cvt", "f64_i32") => from_integer::<i32, Double>(),
        ("cvt", "f64_u32") => from_integer::<u32, Double>(),
        ("cvt", "i16_f16") => formula(truncate::<Half, i16>),
        ("cvt", "u16_f16") => formula(truncate::<Half, u16>),
        ("cvt", "i32_f32") => formula(truncate::<Single, i32>),
        ("cvt", "u32_f32") => formula(truncate::<Single, u32>),
        ("cvt", "i32_f64") => formula(truncate::<Double, i32>),
        ("cvt", "u32_f64") => formula(truncate::<Double, u32>),
        ("cvt_floor", "i32_f32") => formula(|a: Real<Single>| a.wide().floor() as i32),
        ("cvt_nearest", "i32_f32") => formula(|a: Real<Single>| (a.wide() + 0.5).floor() as i32),
        ("cvt_f32_ubyte0" | "cvt_f32_ubyte1" | "cvt_f32_ubyte2" | "cvt_f32_ubyte3", "") => {
            let byte = u32::from(operation.as_bytes()[13] - b'0');
            formula(move |a: u32| Real::<Single>::nearest(a.field(8 * byte, 8).into()))
        }
        ("cvt_pk", "f16_f32") => narrow_both::<Half>(),
        ("cvt_pk", "bf16_f32") => narrow_both::<BFloat>(),
        ("cvt_pkrtz", "f16_f32") => {
            formula(|a, b| pack(half_towards_zero(a), half_towards_zero(b)))
        }
        ("cvt_pk", "i16_f32") => {
            formula(|a, b| pack(truncate::<Single, i16>(a), truncate::<Single, i16>(b)))
        }
        ("cvt_pk", "u16_f32") => {
            formula(|a, b| pack(truncate::<Single, u16>(a), truncate::<Single, u16>(b)))
        }
        ("pack", "b32_f16") => formula(|a: Real<Half>, b: Real<Half>| pack(a, b)),
        ("frexp_exp", "i16_f16") => exponent_of::<Half, i16>(),
        ("frexp_exp", "i32_f32") => exponent_of::<Single, i32>(),
        ("frexp_exp", "i32_f64") => exponent_of::<Double, i32>(),
        ("trig_preop", "f64") => formula(piece_of_two_over_pi),
        ("pk_add", "f16") => add_both::<Half>(),
        ("pk_add", "bf16") => add_both::<BFloat>(),
        ("dot2", "f32_f16") => float_dot_product::<Half, Single>(),
        ("dot2", "f32_bf16") => float_dot_product::<BFloat, Single>(),
        ("dot2", "f16_f16") => float_dot_product::<Half, Half>(),
        ("dot2", "bf16_bf16") => float_dot_product::<BFloat, BFloat>(),
        _ => return None,
    })
}

/// `v_fma_mix*` and `v_mad_mix*`: a 32-bit multiply-add of operands that are each a half or a single.
pub(in crate::emu) fn mixed_fma(is_half: [bool; 3], gives_half: bool, is_fused: bool) -> Formula {
    let fma = move |a: u32, b: u32, c: u32| {
        let single = |position: usize, bits: u32| match is_half[position] {
            true => Real::<Single>::nearest(Half::widen(bits.into())),
            false => Real::from_bits(bits.into()),
        };
        let (a, b, c) = (single(0, a), single(1, b), single(2, c));
        if is_fused { a.fma(b, c) } else { a.mad(b, c) }
    };
    if gives_half {
        formula(move |a, b, c| Real::<Half>::nearest(fma(a, b, c).wide()))
    } else {
        formula(fma)
    }
}

pub(in crate::emu) fn dot_product(dot: IntegerDot) -> Formula {
    formula(move |a: u32, b: u32, sum: u32| dot.of(a, b, sum))
}

/// `v_bitop3`: each bit of the result is the entry of `table` that the operands' bits number.
pub(in crate::emu) fn truth_table(table: u8, types: &str) -> Option<Formula> {
    fn of_width<T: Integer>(table: u8) -> Formula {
        formula(move |a: T, b: T, c: T| {
            let literal = |operand: T, wanted: u8| if wanted == 0 { !operand } else { operand };
            let entries = (0..8).filter(|entry| table >> entry & 1 != 0);
            entries.fold(T::zero(), |result, entry| {
                result | literal(a, entry & 4) & literal(b, entry & 2) & literal(c, entry & 1)
            })
        })
    }
    match types {
        "b16" => Some(of_width::<u16>(table)),
        "b32" => Some(of_width::<u32>(table)),
        _ => None,
    }
}
