//! Facts about a module, which the passes share. Nothing here changes the IR.

mod accesses;

pub use accesses::{Access, Effect, accesses, whole_accesses};
