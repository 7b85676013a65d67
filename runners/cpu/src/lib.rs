//! Devices that run GPU kernels on the CPU, and the memory, arithmetic and scheduling they share.
#![warn(missing_docs)]

pub mod arith;
pub mod emu;
mod finding;
pub mod lanes;
pub mod memory;
mod options;
pub mod schedule;
pub mod sim;

pub use finding::{Finding, FindingKind};
pub use options::{Coverage, Options, Overlay};
