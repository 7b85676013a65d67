//! Instructions and modifiers that move data between lanes.

use std::array;

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement, inside, number, numbers};
use crate::emu::instruction::{Absent, LaneOp, Shuffle, Step, VectorOp};
use crate::emu::isa::Generation;
use crate::emu::semantics::Type;
use crate::lanes::{MAX_LANES, lanes_where};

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

/// The lane that a lane reads under a DPP control with a value.
type Control = fn(i64, i64) -> Option<i64>;

fn in_row(lane: i64, position: i64) -> Option<i64> {
    (0..16).contains(&position).then_some(lane & !15 | position)
}

const CONTROLS: [(&str, Control); 13] = [
    ("row_shl", |lane, by| in_row(lane, lane % 16 + by)),
    ("row_shr", |lane, by| in_row(lane, lane % 16 - by)),
    ("row_ror", |lane, by| in_row(lane, (lane - by) & 15)),
    ("row_share", in_row),
    ("row_newbcast", in_row),
    ("row_xmask", |lane, mask| Some(lane ^ mask)),
    ("row_mirror", |lane, _| Some(lane ^ 15)),
    ("row_half_mirror", |lane, _| Some(lane ^ 7)),
    ("row_bcast", |lane, last| Some((lane & !last) - 1)),
    ("wave_shl", |lane, by| Some(lane + by)),
    ("wave_shr", |lane, by| Some(lane - by)),
    ("wave_rol", |lane, by| Some((lane + by) & 63)),
    ("wave_ror", |lane, by| Some((lane - by) & 63)),
];

/// Takes the modifiers of a DPP instruction.
pub(super) fn data_parallel(statement: &mut Statement<'_>) -> Decoded<Shuffle> {
    let listed = |list: &str| Some(in_groups(&numbers(inside(list, "[", "]")?)?));
    let by_eights = statement.value("dpp8", listed)?;
    let mut from = statement.value("quad_perm", listed)?.or(by_eights);
    for (name, control) in CONTROLS {
        let amount = |text: &str| if text.is_empty() { Some(0) } else { number(text) };
        from = from.or(statement.value(name, amount)?.map(|by| pattern(|lane| control(lane, by))));
    }
    let rows = statement.value("row_mask", number)?.unwrap_or(15);
    let banks = statement.value("bank_mask", number)?.unwrap_or(15);
    Ok(Shuffle {
        source: 0,
        from: from.ok_or_else(|| statement.unknown())?,
        enabled: lanes_where(u64::MAX, |lane| {
            (rows >> (lane / 16)) & (banks >> (lane / 4 % 4)) & 1 != 0
        }),
        policy: Absent {
            reads_inactive: statement.number("fi")? != 0,
            reads_zero: statement.flag("bound_ctrl") || by_eights.is_some(),
        },
    })
}

/// The pattern of `ds_swizzle_b32`, from the way that LLVM prints its offset.
fn swizzle(text: &str) -> Option<Pattern> {
    let (mode, arguments) = inside(text, "swizzle(", ")")?.split_once(',')?;
    if let Some(bits) = inside(arguments, "\"", "\"").filter(|_| mode == "BITMASK_PERM") {
        let having = |letters: &str| {
            bits.chars().fold(0, |mask, bit| mask << 1 | i64::from(letters.contains(bit)))
        };
        let (cleared, flipped) = (having("01"), having("1i"));
        return Some(pattern(|lane| Some(lane & !cleared ^ flipped)));
    }
    match (mode, &numbers(arguments)?[..]) {
        ("QUAD_PERM", choices) => Some(in_groups(choices)),
        ("SWAP", &[size]) => Some(pattern(|lane| Some(lane ^ size))),
        ("REVERSE", &[size]) => Some(pattern(|lane| Some(lane ^ (size - 1)))),
        ("BROADCAST", &[size, from]) => Some(pattern(|lane| Some(lane & -size | from))),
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
            "v_permlane16_b32" | "v_permlanex16_b32" => {
                let [reads_inactive, reads_zero, ..] = statement.switches("op_sel", false)?;
                LaneOp::Rows {
                    destination: vgpr(statement)?,
                    source: vgpr(statement)?,
                    selectors: [scalar(statement)?, scalar(statement)?],
                    crosses: mnemonic == "v_permlanex16_b32",
                    policy: Absent { reads_inactive, reads_zero },
                }
            }
            "ds_bpermute_b32" | "ds_permute_b32" => LaneOp::Permute {
                destination: vgpr(statement)?,
                address: vgpr(statement)?,
                source: vgpr(statement)?,
                offset: statement.number("offset")? as u32,
                span: if self.isa.generation == Generation::Gfx11 {
                    32
                } else {
                    self.wave_size as usize
                },
                reads: mnemonic == "ds_bpermute_b32",
            },
            "ds_swizzle_b32" => {
                let from = statement
                    .value("offset", swizzle)?
                    .unwrap_or_else(|| pattern(|lane| Some(lane & 32)));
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
