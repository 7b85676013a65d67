//! Lowers the LDS and the address spaces of GPU kernel IR, and compiles it for AMD and NVIDIA GPUs.
#![warn(missing_docs)]

pub mod analysis;
mod error;
pub mod ir;
pub mod launch;
pub mod names;
mod target;
mod toolchain;

pub use error::Error;
use names::demangle;
pub use target::{OptLevel, Target, Vendor};
pub use toolchain::{Source, Tool, Toolchain};
