//! Devices that run GPU kernels on the CPU, and the memory, arithmetic and scheduling they share.
#![warn(missing_docs)]

mod arith;
pub mod emu;
mod finding;
mod lanes;
pub mod memory;
mod options;
mod schedule;
pub mod sim;

pub use finding::{Finding, FindingKind};
pub use options::{Coverage, Options, Overlay};
