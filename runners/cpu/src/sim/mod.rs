//! The `sim` device: runs a module's IR wave by wave, and checks what a GPU would let pass.
//!
//! `decode` turns a kernel into a flat `program` once. `execute` runs it, and asks `crate::check`
//! about each access and each use of a value. `module` and `kernel` plug both into the machine.

pub(crate) mod decode;
mod execute;
pub(crate) mod formula;
pub(crate) mod kernel;
pub(crate) mod mbarrier;
mod module;
pub(crate) mod program;
mod spread;

pub use module::ENGINE;
