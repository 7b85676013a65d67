//! The `ptx` device: runs PTX on [`sim`](crate::sim)'s executor, with all of its checks.
//!
//! `translate` turns statements into the executor's operations, whether they come from a module
//! or from inline assembly in IR. `kernel` links a kernel with the functions that it can call, and
//! `module` gives the variables their memory.

mod kernel;
mod module;
pub(crate) mod translate;

pub use module::ENGINE;
