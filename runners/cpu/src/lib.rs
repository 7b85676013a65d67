//! Devices that run GPU kernels on the CPU, and the memory, arithmetic and scheduling they share.
#![warn(missing_docs)]

mod arith;
mod check;
mod coverage;
pub mod emu;
mod lanes;
pub mod memory;
mod schedule;
pub mod sim;

pub use coverage::Coverage;

/// A panic on another CPU thread ends the run anyway, so poisoning is of no interest.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
