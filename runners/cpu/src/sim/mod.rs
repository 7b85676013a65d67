//! The `sim` device: runs a module's IR wave by wave, and checks what a GPU would let pass.
//!
//! `decode` turns a kernel into a flat `program` once. `execute` runs it, and asks `crate::check`
//! about each access and each use of a value. `module` and `kernel` plug both into the machine.

mod decode;
mod execute;
mod formula;
mod kernel;
mod module;
mod program;
mod spread;

pub use module::ENGINE;
