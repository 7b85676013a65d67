//! The `emu` device: executes an AMD code object, instruction by instruction.
//!
//! LLVM's disassembler turns each basic block into text when a wave first reaches it. `decode`
//! reads that text into an `Instruction`, whose arithmetic comes from the table in `semantics`, and
//! `execute` applies it to all of a wave's lanes at once. Whatever `decode` does not know, down to
//! a single modifier, stops the run as unsupported if it is reached.

mod atomicity;
mod decode;
mod descriptor;
mod dispatch;
mod execute;
mod flight;
mod image;
mod instruction;
mod isa;
mod lines;
mod mode;
mod module;
mod program;
mod row;
mod scratch;
mod semantics;
mod taints;
mod uses;
mod wave;
mod workgroup;

pub use isa::supports;
pub use module::ENGINE;
