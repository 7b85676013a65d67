//! The programs around LLVM's library: clang, the AMD linker and NVIDIA's assembler.

mod accounting;
mod back_end;
mod code_object;
mod front_end;
mod listing;
mod ptxas;
mod tool;

pub use accounting::LdsUsage;
pub use back_end::{Artifact, Build};
pub use code_object::{ArgumentMetadata, KernelMetadata, kernel_metadata};
pub use front_end::Source;
pub use listing::function_listing;
pub use tool::{Tool, Toolchain};
