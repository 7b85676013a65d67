//! `hip`: AMD GPUs, through the HIP runtime.
#![allow(unsafe_code)]

mod bindings;
mod driver;
mod runtime;

pub(super) use driver::TYPE;
