//! `lds-module`: all LDS that functions use is one block, at the same address in every kernel.
//!
//! ```llvm
//! define internal void @f() {               define internal void @f() {
//!   store i32 1, ptr addrspace(3) @a          store i32 1, ptr addrspace(3) @__lds_common
//!   store i32 2, ptr addrspace(3) @b          store i32 2, ptr addrspace(3) getelementptr (i8, @__lds_common, 4)
//! }                                         }
//! ```
//!
//! Every address is a constant and no signature changes, so this costs nothing at run time. But a
//! kernel that reaches one of the variables pays for them all. The block is at address 0 on
//! AMDGPU, and wherever `ptxas` puts it on NVPTX. What only kernels name goes in their frames.
//!
//! Dynamic LDS starts where each kernel's static bytes end, so on AMDGPU a function that several
//! kernels reach finds it through a slot at the end of the block.

use super::Unit;
use crate::Error;
use crate::rewrite::Placement;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    unit.place(|context| {
        let is_shared = |id: usize| {
            context.uses.variables[id].users.iter().any(|&user| context.is_live_callee(user))
        };
        let bundles = context.bundle_by(|id| (!is_shared(id)).then_some(id));
        let common = bundles
            .iter()
            .position(|bundle| !bundle.is_dynamic() && is_shared(bundle.members[0].0));
        Placement { bundles, common, name_frames: true, ..Placement::default() }
    })
}
