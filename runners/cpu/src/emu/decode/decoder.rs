//! Sorts instructions into their classes.

use super::statement::{Decoded, Statement};
use crate::emu::flight::Counter;
use crate::emu::instruction::{Counted, Exit, Instruction, StateOp, Step};
use crate::emu::isa::Isa;
use crate::emu::mode::Mode;
use crate::emu::uses::{Role, Uses};
use crate::emu::wave::Vgpr;

/// What decoding needs to know of the kernel.
#[derive(Clone, Copy)]
pub(in crate::emu) struct Decoder {
    pub isa: Isa,
    pub wave_size: u32,
    /// The registers that may be named as `v`.
    pub general_registers: Vgpr,
    /// The vector registers that a wave has, accumulators included.
    pub vector_registers: Vgpr,
    pub first_accumulator: Vgpr,
    pub mode: Mode,
}

const HINTS: [&str; 21] = [
    "s_nop",
    "s_wait_alu",
    "s_wait_event",
    "s_waitcnt_depctr",
    "s_delay_alu",
    "s_clause",
    "s_setprio",
    "s_sleep",
    "s_wakeup",
    "s_set_inst_prefetch_distance",
    "s_inst_prefetch",
    "s_prefetch_",
    "s_buffer_prefetch_",
    "s_gl1_inv",
    "s_version",
    "s_ttracedata",
    "s_singleuse_vdst",
    "s_icache_inv",
    "s_dcache_",
    "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)",
    "v_nop",
];

impl Decoder {
    /// `next` is the address after the instruction. One that cannot be run fails when it is.
    pub(in crate::emu) fn decode(&self, text: &str, next: u64) -> Instruction {
        self.try_decode(text, next).unwrap_or_else(|finding| Instruction::Exit(Exit::Fail(finding)))
    }

    fn try_decode(&self, text: &str, next: u64) -> Decoded<Instruction> {
        if HINTS.iter().any(|start| text.starts_with(start)) {
            return Ok(Instruction::Hint);
        }
        if text.starts_with("s_wait") {
            return self.wait(text).map(Instruction::Step);
        }
        if let Some(step) = self.cache_operation(text) {
            return Ok(Instruction::Step(step));
        }
        if let Some((first, second)) = text.split_once(" :: ") {
            return self.dual(first, second).map(Instruction::Step);
        }
        let statement = &mut Statement::parse(text);
        let (unit, name) = statement.mnemonic.split_once('_').ok_or_else(|| statement.unknown())?;
        let instruction = if let Some(instruction) = self.control(statement, next)? {
            instruction
        } else if let Some(step) = self.across_lanes(statement)? {
            Instruction::Step(step)
        } else {
            Instruction::Step(match unit {
                "s" if name.starts_with("load_") || name.starts_with("buffer_load_") => {
                    Step::ScalarLoad(self.scalar_load(name, statement)?)
                }
                "s" => Step::Scalar(self.scalar(name, statement)?),
                "v" if name.starts_with("mfma_") || name.starts_with("wmma_") => {
                    Step::Matrix(Box::new(self.matrix(name, statement)?))
                }
                "v" => self.vector(name, statement)?,
                "ds" => Step::Access(self.lds_access(name, statement)?),
                _ => Step::Access(self.access(unit, name, statement)?),
            })
        };
        statement.finish()?;
        Ok(match instruction {
            Instruction::Step(step) => Instruction::Step(self.counted(unit, step)),
            other => other,
        })
    }

    /// Permutations go through the LDS unit, and the clock is read as memory is.
    fn counted(&self, unit: &str, step: Step) -> Step {
        let counter = match step {
            Step::Lanes(_) | Step::Vector(_) if unit == "ds" => Counter::Lds,
            Step::State(StateOp::ReadClock(_)) => Counter::Scalar,
            _ => return step,
        };
        let mut uses = Uses::new(self.wave_size);
        uses.of_step(&step, None);
        match uses.list.iter().find(|each| each.role == Role::Write) {
            Some(each) => {
                Step::Counted(Box::new(Counted { step, counter, written: each.registers }))
            }
            None => step,
        }
    }
}
