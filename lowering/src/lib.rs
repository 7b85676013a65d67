//! Lowers the LDS and the address spaces of GPU kernel IR, and compiles it for AMD and NVIDIA GPUs.
//!
//! LDS (`addrspace(3)`, `__shared__`) is allocated per kernel, so a device function that owns a
//! variable needs some way to find it. A [`Lowering`] is a list of [passes](PASSES) that give it
//! one, or that tell generic pointers which memory they point into.
//!
//! A compiler that has IR in hand needs only LLVM's library:
//!
//! ```
//! use lowering::ir::Machine;
//! use lowering::{Lowering, OptLevel};
//!
//! let ir = b"
//!     @tile = internal addrspace(3) global [64 x i32] poison
//!     define internal void @fill() {
//!       store i32 1, ptr addrspace(3) @tile
//!       ret void
//!     }
//!     define amdgpu_kernel void @kernel() {
//!       call void @fill()
//!       ret void
//!     }";
//! let machine = Machine::new("gfx942".parse()?, OptLevel::O2)?;
//! let mut module = machine.load(ir, "example.ll")?;
//! let plan = "lds-args".parse::<Lowering>()?.run(&mut module, &machine)?;
//!
//! assert_eq!(plan.unwrap()["kernel"].bytes, 256);
//! assert!(module.text().contains("@fill(ptr addrspace(3) %lds)"));
//! let object = machine.object(&mut module)?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Toolchain`] adds the programs around that: [`Toolchain::front_end`] compiles HIP or CUDA
//! source, and [`Toolchain::build`] goes on to a linked code object or a cubin and reads each
//! kernel's LDS bytes from it.
#![warn(missing_docs)]

pub mod analysis;
mod error;
pub mod ir;
mod layout;
pub mod names;
mod passes;
pub mod ptx;
mod resources;
mod rewrite;
mod signature;
mod survey;
mod target;
mod toolchain;
mod usage;

pub use error::Error;
pub use layout::{KernelPlan, Plan, PlannedVariable};
use names::demangle;
pub use passes::{Lowering, PASSES, Pass};
pub use resources::Resources;
pub use signature::{Field, Interface, Parameter, Signature, source_name};
pub use survey::{Reach, survey};
pub use target::{OptLevel, Target, Vendor};
pub use toolchain::{
    ArgumentMetadata, Artifact, Build, Driver, FrontEndOutput, HeaderStore, Invocation,
    KernelMetadata, Language, LdsUsage, Memo, Overrides, Precompiled, PtxFunctions, Source, Tool,
    Toolchain, code_objects, function_listing, kernel_metadata, rocm_folders,
};
pub use toolchain::{Unit, embedded_ir, offload_bundle};
pub use usage::Usage;

/// The same cases on every run, so that CI cannot fail by chance.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
