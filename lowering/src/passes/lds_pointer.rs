//! `lds-pointer`: a kernel tells its functions where each variable is, through slots in LDS.
//!
//! ```llvm
//! define internal void @f() {               define internal void @f() {
//!                                             %slot = load i16, ptr addrspace(3) @__lds_common
//!                                             %tile = inttoptr (zext %slot)
//!   store i32 1, ptr addrspace(3) @tile       store i32 1, ptr addrspace(3) %tile
//! }                                         }
//! ```
//!
//! Kernels share only the slots, no signature changes, and a kernel that reaches no slot pays
//! nothing. The price is a load in each function and a barrier at the start of the kernel: one
//! thread fills the slots, and the whole workgroup waits for it. Slots have 16 bits where that
//! covers every kernel's LDS, and 32 otherwise.

use super::Unit;
use crate::Error;
use crate::rewrite::Placement;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    unit.place(|context| Placement { bundles: context.bundle_by(|id| id), ..Placement::default() })
}
