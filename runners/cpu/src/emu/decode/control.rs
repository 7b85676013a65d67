//! Branches, calls, barriers, and instructions on a wave's own state.

use results::Cause;

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement, inside, numbers, unknown};
use crate::emu::instruction::{Condition, DESTINATION, Exit, Field, Instruction, StateOp, Step};
use crate::emu::semantics::Type;
use crate::emu::wave::{Uniform, named};

fn condition(mnemonic: &str) -> Option<Condition> {
    Some(match mnemonic {
        "s_branch" => Condition::Always,
        "s_cbranch_scc0" => Condition::Scc(false),
        "s_cbranch_scc1" => Condition::Scc(true),
        "s_cbranch_vccz" => Condition::AnyLane(named::VCC, false),
        "s_cbranch_vccnz" => Condition::AnyLane(named::VCC, true),
        "s_cbranch_execz" => Condition::AnyLane(named::EXEC, false),
        "s_cbranch_execnz" => Condition::AnyLane(named::EXEC, true),
        _ => return None,
    })
}

/// The bits of MODE that `hwreg(HW_REG_MODE, 4, 2)` names.
fn mode_field(text: &str) -> Decoded<Field> {
    let field = || {
        let (register, bits) = inside(text, "hwreg(", ")")?.split_once(',')?;
        match (register, &numbers(bits)?[..]) {
            ("HW_REG_MODE" | "HW_REG_WAVE_MODE", &[offset @ 0..10, width @ 1..=10])
                if offset + width <= 10 =>
            {
                Some(Field { offset: offset as u8, width: width as u8 })
            }
            _ => None,
        }
    };
    field().ok_or_else(|| unknown("operand", text))
}

/// The operands that `gpr_idx(SRC0,DST)` names.
fn indexed_operands(text: &str) -> Decoded<u8> {
    let bit = |name| match name {
        "SRC0" => Some(1),
        "SRC1" => Some(2),
        "SRC2" => Some(4),
        "DST" => Some(DESTINATION),
        _ => None,
    };
    let bits = inside(text, "gpr_idx(", ")").and_then(|names| names.split(',').map(bit).sum());
    bits.ok_or_else(|| unknown("operand", text))
}

/// Only the workgroup's own barrier, number -1, exists on these targets.
fn workgroup_barrier(statement: &mut Statement<'_>) -> Decoded<()> {
    match statement.next()? {
        "-1" | "0xffff" => Ok(()),
        other => Err(unknown("barrier", other)),
    }
}

fn exit(statement: &mut Statement<'_>, next: u64) -> Decoded<Option<Exit>> {
    if let Some(condition) = condition(statement.mnemonic) {
        let words = i64::from(statement.next_number()? as i16);
        return Ok(Some(Exit::Branch { condition, target: next.wrapping_add_signed(4 * words) }));
    }
    Ok(Some(match statement.mnemonic {
        "s_setpc_b64" => Exit::Jump { target: uniform(statement.next()?, Type::WORD)?, link: None },
        "s_swappc_b64" => {
            let link = Some(sgpr(statement.next()?)?);
            Exit::Jump { target: uniform(statement.next()?, Type::WORD)?, link }
        }
        "s_barrier" => Exit::Barrier { arrives: true },
        "s_barrier_wait" => {
            workgroup_barrier(statement).map(|()| Exit::Barrier { arrives: false })?
        }
        "s_endpgm" => Exit::End,
        "s_trap" | "s_sethalt" => return Err(Cause::Fault.because("the kernel trapped")),
        "s_code_end" => {
            return Err(Cause::Fault.because("execution ran past the end of the code"));
        }
        _ => return Ok(None),
    }))
}

fn state(statement: &mut Statement<'_>) -> Decoded<Option<StateOp>> {
    Ok(Some(match statement.mnemonic {
        "s_barrier_signal" => workgroup_barrier(statement).map(|()| StateOp::Arrive)?,
        "s_getreg_b32" => {
            StateOp::ReadMode(sgpr(statement.next()?)?, mode_field(statement.next()?)?)
        }
        "s_setreg_b32" | "s_setreg_imm32_b32" => {
            let field = mode_field(statement.next()?)?;
            StateOp::WriteMode(uniform(statement.next()?, Type::WORD)?, field)
        }
        "s_round_mode" | "s_denorm_mode" => {
            let offset = if statement.mnemonic == "s_round_mode" { 0 } else { 4 };
            StateOp::WriteMode(uniform(statement.next()?, Type::WORD)?, Field { offset, width: 4 })
        }
        "s_set_gpr_idx_on" => {
            let index = uniform(statement.next()?, Type::WORD)?;
            StateOp::Index(indexed_operands(statement.next()?)?, Some(index))
        }
        "s_set_gpr_idx_off" => StateOp::Index(0, None),
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => {
            let (wide, reads) =
                (statement.mnemonic.ends_with("64"), statement.mnemonic.contains("rels"));
            let destination = sgpr(statement.next()?)?;
            StateOp::MoveIndexed {
                destination,
                source: uniform(
                    statement.next()?,
                    Type { bits: if wide { 64 } else { 32 }, ..Type::WORD },
                )?,
                wide,
                reads,
            }
        }
        "s_memtime" | "s_memrealtime" => StateOp::ReadClock(sgpr(statement.next()?)?),
        "s_sendmsg_rtn_b64" => match (sgpr(statement.next()?)?, statement.next()?) {
            (destination, "sendmsg(MSG_RTN_GET_REALTIME)") => StateOp::ReadClock(destination),
            (_, other) => return Err(unknown("operand", other)),
        },
        _ => return Ok(None),
    }))
}

impl Decoder {
    /// Gives nothing for an instruction of another class.
    pub(super) fn control(
        &self,
        statement: &mut Statement<'_>,
        next: u64,
    ) -> Decoded<Option<Instruction>> {
        if statement.mnemonic == "s_getpc_b64" {
            let operation = self.scalar_move(statement, Uniform::Constant(next))?;
            return Ok(Some(Instruction::Step(Step::Scalar(operation))));
        }
        if let Some(exit) = exit(statement, next)? {
            return Ok(Some(Instruction::Exit(exit)));
        }
        Ok(state(statement)?.map(|operation| Instruction::Step(Step::State(operation))))
    }
}
