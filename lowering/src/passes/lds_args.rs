//! `lds-args`: each kernel has one frame, and functions are handed addresses in it.
//!
//! ```llvm
//! define internal void @f() {               define internal void @f(ptr addrspace(3) %lds) {
//!   store i32 1, ptr addrspace(3) @tile       store i32 1, ptr addrspace(3) %lds
//! }                                         }
//! define amdgpu_kernel void @k() {          define amdgpu_kernel void @k() {
//!   call void @f()                            call void @f(ptr addrspace(3) @__lds_frame_k)
//! }                                         }
//! ```
//!
//! A kernel pays for exactly what it reaches, and each call pays a register. One parameter per
//! variable would make the module grow with functions times variables, so variables that the same
//! kernels reach, and that are equally aligned, travel together behind one address.
//!
//! A function keeps its signature if it is exported, has its address taken, or would need too many
//! addresses. It names the frame if only one kernel reaches it, and otherwise reads a slot as under
//! `lds-pointer`.

use std::collections::{BTreeMap, BTreeSet};

use super::Unit;
use crate::Error;
use crate::analysis::{Context, FunctionId};
use crate::rewrite::{Bundle, BundleId, Placement};

/// Past this many, added parameters would start to spill to the stack.
const MOST_PARAMETERS: usize = 16;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    unit.place(|context| {
        let variables = &context.uses.variables;
        let bundles = context.bundle_by(|id| (&variables[id].kernels, variables[id].alignment));
        let parameters = parameters(context, &bundles);
        Placement { bundles, parameters, name_frames: true, ..Placement::default() }
    })
}

/// The bundles that each function is handed: all that are on the way below it.
fn parameters(context: &Context<'_>, bundles: &[Bundle]) -> BTreeMap<FunctionId, Vec<BundleId>> {
    let Context { graph, flow, .. } = context;
    let direct = context.direct_needs(bundles);
    let can_take = |&id: &FunctionId| {
        context.is_live_callee(id) && flow.exposure(graph.functions[id]).is_closed()
    };
    let mut parameters = BTreeMap::<_, Vec<_>>::new();
    for cycle in &graph.bottom_up {
        // The members of a cycle call each other, so they all need the same.
        let mut needed = BTreeSet::<BundleId>::new();
        for member in cycle.iter().copied().filter(can_take) {
            let passed_on =
                graph.callees(member).filter_map(|callee| parameters.get(&callee)).flatten();
            needed.extend(direct[member].iter().chain(passed_on));
        }
        if (1..=MOST_PARAMETERS).contains(&needed.len()) {
            parameters.extend(
                cycle
                    .iter()
                    .copied()
                    .filter(can_take)
                    .map(|member| (member, needed.iter().copied().collect())),
            );
        }
    }
    parameters
}
