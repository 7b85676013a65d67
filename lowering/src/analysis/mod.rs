//! Facts about a module, which the passes share. Nothing here changes the IR.

mod accesses;
mod call_graph;
mod callees;
mod context;
mod exposure;
mod flow;
mod lds_uses;
mod overlay;
mod spaces;

pub use accesses::{Access, Effect, accesses, whole_accesses};
pub(crate) use call_graph::{CallGraph, FunctionId, KernelSet};
pub(crate) use context::Context;
pub(crate) use exposure::{Exposure, USED_LISTS};
pub(crate) use flow::{Flow, Node};
pub(crate) use lds_uses::{LdsUses, LdsVariable, VariableId};
pub(crate) use overlay::{Conflicts, Overlays};
pub(crate) use spaces::Spaces;
