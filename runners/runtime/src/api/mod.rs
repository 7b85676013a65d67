//! The vendors' functions. HIP and CUDA mostly differ in their prefix alone, so each is written once.

mod copies;
mod device;
mod launch;
mod memory;
mod modules;
mod streams;
mod table;

pub(crate) use table::{Export, exports};
