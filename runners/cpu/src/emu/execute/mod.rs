//! Applies decoded instructions to a wave.

mod access;
mod executor;
mod lanes;
mod scalar;
mod transfer;
mod vector;

pub(super) use executor::{Executor, Failure};
