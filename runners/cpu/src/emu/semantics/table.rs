//! Finds an operation by the name and the types in its mnemonic.

use super::formula::Formula;
use super::{float, integer, media, mixed};
use crate::arith::float::relation::{EQUAL, GREATER, LESS, UNORDERED};
use crate::arith::float::{Double, Half, Single};

/// Splits `mul_hi_u32_u24` into the operation `mul_hi` and the types `u32_u24`.
pub(in crate::emu) fn split_types(name: &str) -> (&str, &str) {
    let is_type = |word: &str| {
        let letters = word.trim_end_matches(|digit: char| digit.is_ascii_digit());
        letters.len() < word.len() && matches!(letters, "b" | "u" | "i" | "f" | "bf" | "fp" | "iu")
    };
    let mut operation = name;
    while let Some((rest, _)) = operation.rsplit_once('_').filter(|(_, last)| is_type(last)) {
        operation = rest;
    }
    (operation, name[operation.len()..].trim_start_matches('_'))
}

/// The name in the table for one that differs between generations or units.
pub(super) fn common_name<'a>(operation: &'a str, types: &str) -> &'a str {
    match operation {
        // At 32 bits, "legacy" is Direct3D 9's rule that zero times anything is zero.
        "mad_legacy" | "mac_legacy" if types == "f32" => "mad_dx9_zero",
        "fma_legacy" | "fmac_legacy" | "fmac_dx9_zero" if types == "f32" => "fma_dx9_zero",
        "add_nc" => "add",
        "sub_nc" => "sub",
        "add_co_ci" | "addc_co" => "addc",
        "sub_co_ci" | "subb_co" => "subb",
        "add_co_ci_clamp" | "addc_co_clamp" => "addc_clamp",
        "sub_co_ci_clamp" | "subb_co_clamp" => "subb_clamp",
        "mul_lo" => "mul",
        "mad_co" | "mad_legacy" | "mac" | "madak" | "madmk" => "mad",
        "fma_legacy" | "fmac" | "fmaak" | "fmamk" => "fma",
        "div_fixup_legacy" => "div_fixup",
        "mul_dx9_zero" => "mul_legacy",
        "rcp_iflag" => "rcp",
        "and_not0" => "andn1",
        "and_not1" => "andn2",
        "or_not0" => "orn1",
        "or_not1" => "orn2",
        "bfrev" => "brev",
        "ffbh" | "flbit" | "cls" => "clz",
        "ffbl" | "ff1" => "ctz",
        "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => "mov",
        "cvt_rpi" => "cvt_nearest",
        "cvt_flr" => "cvt_floor",
        "cvt_pk_rtz" => "cvt_pkrtz",
        "dot2c" | "dot2acc" => "dot2",
        other => other,
    }
}

/// The relations for which a comparison holds. Only integers have `ne`.
pub(super) fn relations(predicate: &str) -> Option<u64> {
    const ALL: u64 = LESS | EQUAL | GREATER | UNORDERED;
    Some(match predicate {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => ALL ^ UNORDERED,
        "u" => UNORDERED,
        "t" | "tru" => ALL,
        _ => ALL ^ relations(predicate.strip_prefix('n')?)?,
    })
}

/// The formula for an operation on those types.
pub(in crate::emu) fn look_up(operation: &str, types: &str) -> Option<Formula> {
    let operation = common_name(operation, types);
    let of_one_type = match types {
        "b16" | "u16" => {
            integer::narrow::<u16>(operation).or_else(|| integer::bitwise::<u16>(operation))
        }
        "b32" | "u32" => {
            integer::narrow::<u32>(operation).or_else(|| integer::bitwise::<u32>(operation))
        }
        "b64" | "u64" => {
            integer::any::<u64>(operation).or_else(|| integer::bitwise::<u64>(operation))
        }
        "i16" => integer::narrow::<i16>(operation),
        "i32" => integer::narrow::<i32>(operation),
        "i64" => integer::any::<i64>(operation),
        "f16" => float::narrow::<Half>(operation),
        "f32" => float::narrow::<Single>(operation),
        "f64" => float::any::<Double>(operation),
        _ => None,
    };
    of_one_type
        .or_else(|| integer::irregular(operation, types))
        .or_else(|| mixed::conversion(operation, types))
        .or_else(|| media::any(operation, types))
}
