//! From the disassembler's text to an [`Instruction`](super::instruction::Instruction).

mod control;
mod decoder;
mod floats;
mod lanes;
mod memory;
mod operand;
mod scalar;
mod statement;
mod vector;

pub(super) use decoder::Decoder;
