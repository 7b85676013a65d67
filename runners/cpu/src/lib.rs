//! Devices that run GPU kernels on the CPU: one [`Machine`], and an [`Engine`] for each kind of code.
#![warn(missing_docs)]

mod arith;
mod check;
pub mod emu;
mod lanes;
mod machine;
mod matrix;
mod memory;
mod permute;
mod polls;
pub mod ptx;
mod schedule;
pub mod sim;

pub use machine::{Engine, KernelId, KernelInfo, Machine, ModuleId, Owner, Printed, Touch, Unset};

/// A panic on another CPU thread ends the run anyway, so poisoning is of no interest.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
