//! Registers and constants.

use results::Cause;

use super::Decoder;
use super::statement::{Decoded, inside, number, unknown};
use crate::arith::float::{Double, Format, Half, Single};
use crate::emu::instruction::{Adjustment, Field, Place, Source};
use crate::emu::isa::Accumulators;
use crate::emu::semantics::{Kind, Type};
use crate::emu::wave::{Sgpr, Uniform, Vgpr, named};
use crate::memory::address::{LDS_APERTURE, STACK_APERTURE};

/// The first number of `7` or `[4:7]`.
fn first_of_range(range: &str) -> Option<u16> {
    let first = inside(range, "[", "]").and_then(|range| range.split(':').next());
    first.unwrap_or(range).parse().ok()
}

fn scalar_register(text: &str) -> Option<Sgpr> {
    let numbered = |prefix: &str, first: Sgpr, count: u16| {
        let number = first_of_range(text.strip_prefix(prefix)?).filter(|&number| number < count)?;
        Some(first + number as Sgpr)
    };
    Some(match text {
        "vcc" | "vcc_lo" => named::VCC,
        "vcc_hi" => named::VCC + 1,
        "exec" | "exec_lo" => named::EXEC,
        "exec_hi" => named::EXEC + 1,
        "flat_scratch" | "flat_scratch_lo" => named::FLAT_SCRATCH,
        "flat_scratch_hi" => named::FLAT_SCRATCH + 1,
        "m0" => named::M0,
        _ => {
            return numbered("s", 0, named::VCC.into())
                .or_else(|| numbered("ttmp", named::TTMP, 16));
        }
    })
}

/// A scalar register that is written, or that must hold an address.
pub(super) fn sgpr(text: &str) -> Decoded<Sgpr> {
    let register = if text == "null" { Some(named::DISCARD) } else { scalar_register(text) };
    register.ok_or_else(|| unknown("operand", text))
}

/// The bits that the hardware supplies for a constant of that type.
fn constant(text: &str, of: Type) -> Option<u64> {
    let text = inside(text, "lit(", ")").unwrap_or(text);
    if let Some(value) = number(text) {
        // Only 32-bit literals print in hexadecimal. Inline integers are sign-extended.
        return Some(match (of.bits, of.kind) {
            (64, Kind::Float) if text.starts_with("0x") => (value as u64) << 32,
            (64, Kind::Signed) => i64::from(value as i32) as u64,
            _ => value as u64,
        });
    }
    let value = text.parse().ok().filter(|_| text.contains('.'))?;
    match (of.bits, of.kind) {
        (_, Kind::Halves | Kind::Flag) => None,
        // The hardware's 1/2π is an ulp below what the printed digits give.
        (64, _) if text.starts_with("0.159") => Some(0x3fc4_5f30_6dc9_c882),
        (64, _) => Some(Double::round(value)),
        (16, Kind::Float) => Some(Half::round(value)),
        _ => Some(Single::round(value)),
    }
}

/// A scalar register or a constant that is read.
pub(super) fn uniform(text: &str, of: Type) -> Decoded<Uniform> {
    Ok(match text {
        "null" | "off" => Uniform::Constant(0),
        "src_scc" if of.bits == 32 => Uniform::Register(named::SCC),
        "src_shared_base" => Uniform::Constant(LDS_APERTURE),
        "src_private_base" => Uniform::Constant(STACK_APERTURE),
        _ => (scalar_register(text).map(Uniform::Register))
            .or_else(|| constant(text, of).map(Uniform::Constant))
            .ok_or_else(|| unknown("operand", text))?,
    })
}

/// Splits `v1.h` into the register and whether the high half is meant.
pub(super) fn split_half(text: &str) -> (&str, Option<bool>) {
    match text.split_at_checked(text.len().saturating_sub(2)) {
        Some((register, ".l")) => (register, Some(false)),
        Some((register, ".h")) => (register, Some(true)),
        _ => (text, None),
    }
}

fn strip<'a>(text: &mut &'a str, remove: impl Fn(&'a str) -> Option<&'a str>) -> bool {
    remove(text).map(|rest| *text = rest).is_some()
}

impl Source {
    pub(super) fn plain(place: Place, of: Type) -> Self {
        Self { place, of, adjustment: Adjustment::NONE }
    }

    pub(super) fn negate(&mut self, of: Type) {
        self.adjustment.flip ^= sign_bit(of);
    }
}

fn sign_bit(of: Type) -> u32 {
    1 << (of.bits.min(32) - 1)
}

impl Decoder {
    fn vector_register(&self, text: &str) -> Option<Vgpr> {
        match text.split_at_checked(1)? {
            ("v", range) => first_of_range(range),
            ("a", range) => first_of_range(range)?.checked_add(self.first_accumulator),
            _ => None,
        }
    }

    /// What assembly calls a vector register.
    pub(in crate::emu) fn name_of_vector(&self, register: Vgpr) -> String {
        match register.checked_sub(self.first_accumulator) {
            Some(number) if self.isa.accumulators != Accumulators::None => format!("a{number}"),
            _ => format!("v{register}"),
        }
    }

    /// The first of `count` vector registers.
    pub(super) fn vgpr(&self, text: &str, count: usize) -> Decoded<Vgpr> {
        let first = self.vector_register(text).ok_or_else(|| unknown("operand", text))?;
        let limit =
            if text.starts_with('v') { self.general_registers } else { self.vector_registers };
        if usize::from(first) + count > limit.into() {
            return Err(Cause::Fault.because(format!(
                "`{text}` is beyond the {limit} vector registers that the kernel descriptor asks for"
            )));
        }
        Ok(first)
    }

    /// An operand of a vector operation, with the modifiers that are written around it.
    pub(super) fn source(&self, mut text: &str, of: Type) -> Decoded<Source> {
        if of.kind == Kind::Flag {
            return Ok(Source::plain(Place::Flag(uniform(text, of)?), of));
        }
        let negates = strip(&mut text, |text| {
            let is_number = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_digit());
            inside(text, "neg(", ")").or(text.strip_prefix('-').filter(|rest| !is_number(rest)))
        });
        let is_absolute = strip(&mut text, |text| inside(text, "|", "|"));
        let sign_extends = strip(&mut text, |text| inside(text, "sext(", ")"));
        let (text, half) = split_half(text);
        let place = match self.vector_register(text) {
            Some(_) => Place::Vector(self.vgpr(text, of.words())?),
            None => Place::Uniform(uniform(text, of)?),
        };
        let adjustment = Adjustment {
            field: if half == Some(true) { Field::half(true) } else { Field::WORD },
            sign_extends,
            clear: if is_absolute { sign_bit(of) } else { 0 },
            flip: if negates { sign_bit(of) } else { 0 },
        };
        Ok(Source { adjustment, ..Source::plain(place, of) })
    }
}
