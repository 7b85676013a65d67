//! The `sim` device: runs a module's IR wave by wave, and checks what a GPU would let pass.
//!
//! `decode` turns a kernel into a flat `program` once. `execute` runs it, and asks `crate::check` about
//! each access and each use of a value. `run` repeats a run when the checks need more detail.

mod decode;
mod execute;
mod formula;
mod program;
mod run;
mod spread;

pub use run::run;
