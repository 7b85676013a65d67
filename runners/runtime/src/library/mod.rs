//! The library that a program loads in place of the vendors', and the way back into the program.

mod build;
mod caller;
mod shared_memory;

pub use build::write_driver_library;
pub(crate) use build::{imports, write_libraries};
pub(crate) use caller::Caller;
pub(crate) use shared_memory::SharedMemory;
