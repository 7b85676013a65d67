//! Branches, calls, barriers, and instructions on a wave's own state.

use results::Cause;

use super::Decoder;
use super::operand::{sgpr, uniform};
use super::statement::{Decoded, Statement, inside, numbers, unknown};
use crate::emu::instruction::{
    Condition, DESTINATION, Exit, Field, Hardware, IndexedMove, Instruction, StateOp, Step,
};
use crate::emu::semantics::Type;
use crate::emu::wave::{Sgpr, Uniform, named};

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

/// The register and the bits that `hwreg(HW_REG_MODE, 4, 2)` names.
fn hardware_field(text: &str) -> Decoded<(&str, Field)> {
    let parse = || {
        let arguments = inside(text, "hwreg(HW_REG_", ")")?;
        let (name, bits) = arguments.split_once(',').unwrap_or((arguments, "0,32"));
        let &[offset @ 0..32, width @ 1..=32] = &numbers(bits)?[..] else { return None };
        let field = Field { offset: offset as u8, width: width.min(32 - offset) as u8 };
        Some((name.strip_prefix("WAVE_").unwrap_or(name), field))
    };
    parse().ok_or_else(|| unknown("operand", text))
}

/// gfx10 has the address of a wave's scratch among its hardware registers.
fn flat_scratch(name: &str) -> Option<Sgpr> {
    match name {
        "FLAT_SCR_LO" => Some(named::FLAT_SCRATCH),
        "FLAT_SCR_HI" => Some(named::FLAT_SCRATCH + 1),
        _ => None,
    }
}

fn write_hardware(statement: &mut Statement<'_>) -> Decoded<Instruction> {
    let (name, field) = match statement.mnemonic {
        "s_round_mode" => ("MODE", Field { offset: 0, width: 4 }),
        "s_denorm_mode" => ("MODE", Field { offset: 4, width: 4 }),
        _ => hardware_field(statement.next()?)?,
    };
    let value = uniform(statement.next()?, Type::WORD)?;
    match flat_scratch(name) {
        Some(register) => {
            Ok(Instruction::Step(Step::State(StateOp::WriteField(register, value, field))))
        }
        None if name == "MODE" => Ok(Instruction::Exit(Exit::SetMode(value, field))),
        None => Err(unknown("hardware register", name)),
    }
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
    let target = |statement: &mut Statement<'_>| -> Decoded<u64> {
        Ok(next.wrapping_add_signed(4 * i64::from(statement.next_number()? as i16)))
    };
    if let Some(condition) = condition(statement.mnemonic) {
        return Ok(Some(Exit::Branch { condition, target: target(statement)? }));
    }
    Ok(Some(match statement.mnemonic {
        "s_setpc_b64" => Exit::Jump { target: uniform(statement.next()?, Type::WORD)?, link: None },
        "s_swappc_b64" => {
            let link = Some(sgpr(statement.next()?)?);
            Exit::Jump { target: uniform(statement.next()?, Type::WORD)?, link }
        }
        "s_call_b64" => {
            let link = Some(sgpr(statement.next()?)?);
            Exit::Jump { target: Uniform::Constant(target(statement)?), link }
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
        "s_set_gpr_idx_on" => {
            let index = uniform(statement.next()?, Type::WORD)?;
            StateOp::Index(indexed_operands(statement.next()?)?, Some(index))
        }
        "s_set_gpr_idx_off" => StateOp::Index(0, None),
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => {
            let (wide, reads) =
                (statement.mnemonic.ends_with("64"), statement.mnemonic.contains("rels"));
            let destination = sgpr(statement.next()?)?;
            StateOp::MoveIndexed(IndexedMove {
                destination,
                source: uniform(
                    statement.next()?,
                    Type { bits: if wide { 64 } else { 32 }, ..Type::WORD },
                )?,
                wide,
                reads,
            })
        }
        "s_memtime" | "s_memrealtime" => StateOp::ReadClock(sgpr(statement.next()?)?),
        "s_sendmsg" => match statement.next()? {
            "sendmsg(MSG_INTERRUPT)" => StateOp::Interrupt,
            other => return Err(unknown("message", other)),
        },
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
        let step = match statement.mnemonic {
            "s_getpc_b64" => {
                Some(Step::Scalar(self.scalar_move(statement, Uniform::Constant(next))?))
            }
            "s_getreg_b32" => Some(Step::State(self.read_hardware(statement)?)),
            "s_setreg_b32" | "s_setreg_imm32_b32" | "s_round_mode" | "s_denorm_mode" => {
                return write_hardware(statement).map(Some);
            }
            _ => state(statement)?.map(Step::State),
        };
        match step {
            Some(step) => Ok(Some(Instruction::Step(step))),
            None => Ok(exit(statement, next)?.map(Instruction::Exit)),
        }
    }

    fn read_hardware(&self, statement: &mut Statement<'_>) -> Decoded<StateOp> {
        let destination = sgpr(statement.next()?)?;
        let (name, field) = hardware_field(statement.next()?)?;
        let hardware = match name {
            "MODE" => Hardware::Uniform(Uniform::Constant(self.mode.0.into())),
            // Every wave is in the first slot of the first compute unit.
            "HW_ID" | "HW_ID1" | "HW_ID2" | "XCC_ID" => Hardware::Uniform(Uniform::Constant(0)),
            "SHADER_CYCLES" | "SHADER_CYCLES_LO" => Hardware::Clock { high: false },
            "SHADER_CYCLES_HI" => Hardware::Clock { high: true },
            _ => {
                let register =
                    flat_scratch(name).ok_or_else(|| unknown("hardware register", name))?;
                Hardware::Uniform(Uniform::Register(register))
            }
        };
        Ok(StateOp::ReadHardware(destination, hardware, field))
    }
}
