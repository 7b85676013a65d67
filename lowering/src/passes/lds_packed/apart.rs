//! The variables that NVPTX kernels leave out of their frames, because `ptxas` does better alone.
//!
//! `ptxas` drops a symbol that nothing accesses, but cannot drop part of a frame. And a function that
//! several kernels share would need slots to find their frames, while it can name such a symbol directly.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::analysis::{Context, Overlays, VariableId};
use crate::layout::{Extent, in_order};

/// The largest slot.
const SLOT_BYTES: u64 = 4;

/// The variables that a frame would make dearer.
pub(super) fn dearer_in_a_frame(
    context: &Context<'_>,
    analysis: &Overlays<'_, '_>,
) -> BTreeSet<VariableId> {
    let variables = &context.uses.variables;
    let with_own_frame = context.with_own_frame();
    let is_stranger =
        |&user: &usize| context.is_live_callee(user) && !with_own_frame.contains(user);
    let needing_slots = variables.iter().positions(|each| each.users.iter().any(is_stranger));
    let is_static = |&id: &VariableId| !variables[id].is_dynamic();
    let mut apart: BTreeSet<_> = needing_slots.filter(is_static).collect();
    if slots_pay(context, &apart) {
        apart.clear();
    }
    apart.extend(analysis.idle_variables().filter(is_static));
    apart
}

/// The rest of a kernel's variables, if its `frame` behind those that are `apart` needs more
/// padding than it saves.
pub(super) fn dearer_with_padding(
    context: &Context<'_>,
    kernel: usize,
    frame: Extent,
    apart: &BTreeSet<VariableId>,
) -> Vec<VariableId> {
    let variables = &context.uses.variables;
    let extent = |&id: &VariableId| variables[id].extent();
    let own_apart = apart.iter().filter(|&&id| variables[id].kernels.contains(kernel));
    let in_front = own_apart.map(extent).collect_vec();
    if in_front.is_empty() {
        return Vec::new();
    }
    let all =
        variables.iter().positions(|each| each.kernels.contains(kernel) && !each.is_dynamic());
    let all = all.collect_vec();
    let with_frame = in_order(in_front.into_iter().chain([frame])).extent.size;
    if with_frame > in_order(all.iter().map(extent)).extent.size { all } else { Vec::new() }
}

/// Whether slots for `wanted` cost each kernel less than they spare it. Without them, a kernel that
/// makes an indirect call pays for the variables of every address-taken function.
fn slots_pay(context: &Context<'_>, wanted: &BTreeSet<VariableId>) -> bool {
    let variables = &context.uses.variables;
    let (calling, below) =
        (context.graph.kernels_calling_indirectly(), context.below_address_taken());
    let charged =
        variables.iter().filter(|each| each.users.iter().any(|&user| below.contains(user)));
    let charged = charged.collect_vec();
    let padding = variables.iter().map(|each| each.alignment).max().unwrap_or(1);
    let mut payers = wanted.iter().flat_map(|&id| variables[id].kernels.ones()).unique();
    payers.all(|kernel| {
        let unreached = charged.iter().filter(|each| !each.kernels.contains(kernel));
        let spared = unreached.map(|each| each.size).fold(0, u64::saturating_add);
        calling.contains(kernel) && spared >= SLOT_BYTES * wanted.len() as u64 + padding
    })
}
