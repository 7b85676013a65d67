//! The programs around LLVM's library: compilers, SDKs, the AMD linker and NVIDIA's assembler.

mod accounting;
mod artifact;
mod back_end;
mod bundle;
mod choice;
mod code_object;
mod front_end;
mod listing;
mod llvm_tools;
mod machine_interface;
mod machine_source;
mod memo;
mod prelude;
mod program;
mod ptx_functions;
mod ptxas;
mod runtime_needs;
mod sdk;
mod source;
mod tool;
mod transcript;

pub use accounting::LdsUsage;
pub use artifact::Artifact;
pub use back_end::Build;
pub use bundle::code_objects;
pub use choice::{Driver, Overrides, Toolchain};
pub use code_object::{ArgumentMetadata, KernelMetadata, kernel_metadata};
pub use front_end::FrontEndOutput;
pub use listing::function_listing;
pub use memo::Memo;
pub use program::{Unit, embedded_ir, offload_bundle};
pub use ptx_functions::PtxFunctions;
pub use source::{Language, Source};
pub use tool::{Tool, rocm_folders};
pub use transcript::Invocation;
