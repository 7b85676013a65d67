//! Devices that run GPU kernels on the CPU, and the memory, arithmetic and scheduling they share.
#![warn(missing_docs)]

mod arith;
mod coverage;
pub mod emu;
mod lanes;
pub mod memory;
mod schedule;
pub mod sim;

pub use coverage::Coverage;
