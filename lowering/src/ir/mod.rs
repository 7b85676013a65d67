//! A safe view of LLVM IR. Every raw LLVM handle in the project stays in this module.
//!
//! A [`Module`] owns its LLVM context. The other types are copyable handles that borrow the
//! module. Nothing is freed while a handle could exist: removing an instruction or a symbol only
//! retires it, and `Module::sweep`, which needs the module to itself, frees it.
#![allow(unsafe_code)]

mod builder;
mod debug;
mod disassembler;
mod flags;
mod function;
mod global;
mod instruction;
mod machine;
mod module;
mod newer;
mod surgery;
mod types;
mod value;

pub(crate) use builder::Builder;
pub use disassembler::Disassembler;
pub use function::{Attributes, Block, Function, Place};
pub use global::{Linkage, Symbol, Variable};
pub use inkwell::values::InstructionOpcode as Opcode;
pub use inkwell::{AtomicOrdering, AtomicRMWBinOp, FloatPredicate, IntPredicate};
pub use instruction::{Call, Instruction, SourceLine, SyncScope};
pub use machine::{Machine, llvm_version};
pub use module::Module;
pub(crate) use types::Shape;
pub use types::{FloatKind, Space, Type, TypeKind};
pub use value::{Displacement, Value, ValueKind};
