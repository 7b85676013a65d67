//! Runs whole HIP and CUDA programs on the CPU devices.
//!
//! ```text
//! the program's process                         wavecheck's process
//! main -> libamdhip64, libcudart, libcuda  <->  api -> state -> the machine
//! ```
//!
//! The three libraries are one small C file that forwards every call over a socket (`library`).
//! All else happens here, so a program that crashes or overwrites its heap cannot damage the checks,
//! and the installed binary is all that is needed. `api` has the vendors' functions, and `state`
//! what they act on. Work is done as soon as it is queued; streams only say what may overlap.
#![warn(missing_docs)]

mod api;
mod call;
mod child;
mod failure;
mod fat_binary;
mod library;
mod properties;
mod recording;
mod server;
mod state;

pub use child::{interrupt, run_natively, was_interrupted};
pub use library::write_driver_library;
pub use recording::{RecordedBuffer, RecordedLaunch, Recording};
pub use server::{Report, Settings, device_names, run};

/// A panic on another thread ends the run anyway, so poisoning is of no interest.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
