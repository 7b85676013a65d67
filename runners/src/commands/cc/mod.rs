//! `wavecheck cc`

mod build;
mod invocation;

pub(crate) use build::{CcArguments, cc};
