//! Where variables go in LDS. This is plain data, which knows nothing of LLVM.

mod order;
mod overlay;
mod pack;
mod plan;

pub(crate) use overlay::overlay;
pub(crate) use pack::{Extent, Packing, in_order, pack};
pub use plan::{KernelPlan, Plan, PlannedVariable};
