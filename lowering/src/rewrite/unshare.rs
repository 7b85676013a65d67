//! Giving each kernel its own copy of the functions on its way to LDS.
//!
//! A function that one kernel alone reaches can name that kernel's frame, so its LDS addresses are
//! constants whatever the layout.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::traps::copy_in_place_of;
use crate::analysis::{Context, FunctionId};

/// The instructions that copies may add to a module.
const MOST_COPIED: usize = 50_000;

/// Copies the functions that a kernel cannot have to itself. Returns whether there were any.
pub(crate) fn copy_per_kernel(context: &Context<'_>) -> bool {
    let (graph, on_the_way) = (&context.graph, context.on_the_way_to_lds());
    let below_address_taken = context.below_address_taken();
    let wants_copy = |&id: &FunctionId| {
        context.is_live_callee(id)
            && (context.is_shared(id) || below_address_taken.contains(id))
            && graph.functions[id].can_be_copied()
    };
    let wanted = on_the_way.ones().filter(wants_copy).collect_vec();
    let cost = |&id: &FunctionId| {
        graph.functions[id].instructions().count() * graph.kernels_reaching(id).count_ones(..)
    };
    if wanted.is_empty() || wanted.iter().map(cost).sum::<usize>() > MOST_COPIED {
        return false;
    }

    let wanted: rustc_hash::FxHashSet<_> =
        wanted.into_iter().map(|id| graph.functions[id]).collect();
    for &kernel in &graph.kernels {
        // Each function that the kernel now calls, and the body that serves it.
        let mut own = FxHashMap::default();
        let mut pending = vec![graph.functions[kernel]];
        while let Some(caller) = pending.pop() {
            for call in caller.instructions().filter_map(|instruction| instruction.as_call()) {
                let Some(callee) = call.target() else { continue };
                let id = graph.id(callee);
                if !wanted.contains(&callee)
                    && (!on_the_way.contains(id) || context.is_shared(id) || callee.is_kernel())
                {
                    continue;
                }
                let body = *own.entry(callee).or_insert_with(|| {
                    let body = if wanted.contains(&callee) {
                        copy_in_place_of(callee, &format!("{}.k{kernel}", callee.name()))
                    } else {
                        callee
                    };
                    pending.push(body);
                    body
                });
                call.set_operand(call.operands().len() - 1, body.value());
            }
        }
    }
    true
}
