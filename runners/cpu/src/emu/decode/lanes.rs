//! Instructions and modifiers that move data between lanes.

use std::array;

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement, inside, number, numbers};
use crate::emu::instruction::{Absent, LaneOp, Selectors, Shuffle, Step, VectorOp};
use crate::emu::semantics::Type;
use crate::lanes::{MAX_LANES, lanes_where};
use crate::permute::{SWIZZLE_QUADS, dpp_source, is_dpp_enabled, permute_span, swizzle_source};

type Pattern = [Option<u8>; MAX_LANES];

fn pattern(from: impl Fn(i64) -> Option<i64>) -> Pattern {
    array::from_fn(|lane| {
        from(lane as i64).filter(|from| (0..64).contains(from)).map(|from| from as u8)
    })
}

/// Each group of as many lanes as there are `choices` is permuted alike.
fn in_groups(choices: &[i64]) -> Pattern {
    let size = choices.len() as i64;
    pattern(|lane| Some(lane - lane % size + choices[(lane % size) as usize]))
}

/// The names of DPP controls, each with the number that its amount is added to.
const CONTROLS: [(&str, i64); 12] = [
    ("row_shl", 0x100),
    ("row_shr", 0x110),
    ("row_ror", 0x120),
    ("wave_shl", 0x130 - 1),
    ("wave_rol", 0x134 - 1),
    ("wave_shr", 0x138 - 1),
    ("wave_ror", 0x13c - 1),
    ("row_mirror", 0x140),
    ("row_half_mirror", 0x141),
    ("row_share", 0x150),
    ("row_newbcast", 0x150),
    ("row_xmask", 0x160),
];

/// Four lanes of a quad, in two bits each.
fn quad_bits(choices: &[i64]) -> i64 {
    choices.iter().rfold(0, |bits, choice| bits << 2 | choice)
}

/// Takes the modifiers of a DPP instruction.
pub(super) fn data_parallel(statement: &mut Statement<'_>) -> Decoded<Shuffle> {
    let listed = |list: &str| numbers(inside(list, "[", "]")?);
    let by_eights = statement.value("dpp8", listed)?.map(|choices| in_groups(&choices));
    let mut control = statement.value("quad_perm", listed)?.map(|choices| quad_bits(&choices));
    control = control.or(statement.value("row_bcast", number)?.map(|last| 0x142 + last / 16));
    for (name, base) in CONTROLS {
        let amount = |text: &str| if text.is_empty() { Some(0) } else { number(text) };
        control = control.or(statement.value(name, amount)?.map(|by| base + by));
    }
    let source = |lane: i64, control: i64| Some(dpp_source(lane as u64, control as u64)? as i64);
    let from = control.map(|control| pattern(|lane| source(lane, control))).or(by_eights);
    let rows = statement.value("row_mask", number)?.unwrap_or(15);
    let banks = statement.value("bank_mask", number)?.unwrap_or(15);
    Ok(Shuffle {
        source: 0,
        from: from.ok_or_else(|| statement.unknown())?,
        enabled: lanes_where(u64::MAX, |lane| {
            is_dpp_enabled(lane as u64, rows as u64, banks as u64)
        }),
        policy: Absent {
            reads_inactive: statement.number("fi")? != 0,
            reads_zero: statement.flag("bound_ctrl") || by_eights.is_some(),
        },
    })
}

/// The pattern of `ds_swizzle_b32`, from the way that LLVM prints its offset.
fn swizzle(text: &str) -> Option<i64> {
    let masks = |and: i64, or: i64, xor: i64| Some(and & 31 | or << 5 | xor << 10);
    let (mode, arguments) = inside(text, "swizzle(", ")")?.split_once(',')?;
    if let Some(bits) = inside(arguments, "\"", "\"").filter(|_| mode == "BITMASK_PERM") {
        let having = |letters: &str| {
            bits.chars().fold(0, |mask, bit| mask << 1 | i64::from(letters.contains(bit)))
        };
        return masks(!having("01"), 0, having("1i"));
    }
    match (mode, &numbers(arguments)?[..]) {
        ("QUAD_PERM", choices) => Some(SWIZZLE_QUADS as i64 | quad_bits(choices)),
        ("SWAP", &[size]) => masks(!0, 0, size),
        ("REVERSE", &[size]) => masks(!0, 0, size - 1),
        ("BROADCAST", &[size, from]) => masks(-size, from, 0),
        _ => None,
    }
}

impl Decoder {
    /// Gives nothing for an instruction of another class.
    pub(super) fn across_lanes(&self, statement: &mut Statement<'_>) -> Decoded<Option<Step>> {
        let vgpr = |statement: &mut Statement<'_>| self.vgpr(statement.next()?, 1);
        let scalar = |statement: &mut Statement<'_>| uniform(statement.next()?, Type::WORD);
        let mnemonic = statement.mnemonic;
        Ok(Some(Step::Lanes(match mnemonic {
            "v_readlane_b32" | "v_readfirstlane_b32" => LaneOp::Read {
                destination: sgpr(statement.next()?)?,
                source: vgpr(statement)?,
                lane: (statement.operands_left() > 0).then(|| scalar(statement)).transpose()?,
            },
            "v_writelane_b32" => LaneOp::Write {
                destination: vgpr(statement)?,
                source: scalar(statement)?,
                lane: scalar(statement)?,
            },
            "v_permlane16_b32"
            | "v_permlanex16_b32"
            | "v_permlane16_var_b32"
            | "v_permlanex16_var_b32" => {
                let [reads_inactive, reads_zero, ..] = statement.switches("op_sel", false)?;
                LaneOp::Rows {
                    destination: vgpr(statement)?,
                    source: vgpr(statement)?,
                    selectors: match mnemonic.contains("_var_") {
                        true => Selectors::PerLane(vgpr(statement)?),
                        false => Selectors::Packed([scalar(statement)?, scalar(statement)?]),
                    },
                    crosses: mnemonic.starts_with("v_permlanex"),
                    policy: Absent { reads_inactive, reads_zero },
                }
            }
            "ds_bpermute_b32" | "ds_permute_b32" => LaneOp::Permute {
                destination: vgpr(statement)?,
                address: vgpr(statement)?,
                source: vgpr(statement)?,
                offset: statement.number("offset")? as u32,
                span: permute_span(self.isa.target, self.wave_size) as usize,
                reads: mnemonic == "ds_bpermute_b32",
            },
            "ds_swizzle_b32" => {
                let bits = statement.value("offset", swizzle)?.unwrap_or(0) as u64;
                let from = pattern(|lane| Some(swizzle_source(lane as u64, bits) as i64));
                return self.shuffled_move(
                    statement,
                    from,
                    Absent { reads_inactive: false, reads_zero: true },
                );
            }
            "v_permlane64_b32" => {
                // With 32 lanes there is no other half, so nothing is written.
                let from = pattern(|lane| (self.wave_size == 64).then_some(lane ^ 32));
                return self.shuffled_move(
                    statement,
                    from,
                    Absent { reads_inactive: true, reads_zero: false },
                );
            }
            _ if mnemonic.starts_with("v_permlane") && mnemonic.contains("_swap_") => {
                LaneOp::Swap {
                    registers: [vgpr(statement)?, vgpr(statement)?],
                    span: if mnemonic.starts_with("v_permlane16") { 16 } else { 32 },
                }
            }
            _ => return Ok(None),
        })))
    }

    fn shuffled_move(
        &self,
        statement: &mut Statement<'_>,
        from: Pattern,
        policy: Absent,
    ) -> Decoded<Option<Step>> {
        let shuffle = Some(Box::new(Shuffle { source: 0, from, enabled: u64::MAX, policy }));
        Ok(Some(Step::Vector(Box::new(VectorOp { shuffle, ..self.vector_move(statement)? }))))
    }
}
