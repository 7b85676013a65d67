//! Reads PTX: whole modules, and the fragments of inline assembly.
//!
//! Every instruction has the same shape, an opcode and operands, so the parser knows none of them
//! by name and takes those of later versions too. Their meaning is for the reader to judge.

mod declarations;
mod operands;
mod parser;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

pub use parser::{parse_fragment, parse_module};
pub use syntax::{
    Function, Instruction, Kind, Module, Number, Operand, Relocation, Space, Statement,
    SyntaxError, Type, Variable,
};
