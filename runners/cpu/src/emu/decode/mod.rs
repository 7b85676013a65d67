//! From the disassembler's text to an [`Instruction`](super::instruction::Instruction).

mod control;
mod decoder;
mod floats;
mod lanes;
mod matrix;
mod memory;
mod operand;
mod scalar;
mod statement;
mod vector;
mod waits;

pub(super) use decoder::Decoder;
