//! The programs around LLVM's library: clang, the AMD linker and NVIDIA's assembler.

mod front_end;
mod tool;

pub use front_end::Source;
pub use tool::{Tool, Toolchain};
