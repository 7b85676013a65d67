//! Applies decoded instructions to a wave.

mod access;
mod buffer;
mod definedness;
mod executor;
mod lanes;
mod matrix;
mod races;
mod report;
mod scalar;
mod scalar_load;
mod spread;
mod transfer;
mod vector;
mod watch;

pub(super) use executor::{Common, Executor, Pause, Stop, Workbench};
