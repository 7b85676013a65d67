//! `lds-packed`: variables that are never in use together share their bytes.
//!
//! ```c
//! __shared__ int first[256], second[256];       __shared__ int frame[256];
//! first[t] = x;        __syncthreads();         frame[t] = x;        __syncthreads();
//! y = first[255 - t];  __syncthreads();         y = frame[255 - t];  __syncthreads();
//! second[t] = y;                                frame[t] = y;
//! ```
//!
//! [`Overlays`] says what may share, and why that is sound. It costs nothing at run time: no
//! barrier is added, and each kernel gets its own copy of the functions on its way to LDS, so every
//! address is a constant. Where copies would be too large or cannot be made, a function looks its
//! variables up in a table on AMDGPU, and on NVPTX they mostly stay [`apart`]. Neither takes LDS.
//!
//! The back end has to be told. What reaches shared bytes loses every promise that it does not
//! alias something else, or a read could sink below a barrier and the write after it. On AMDGPU, each
//! barrier also gets a wait, and an empty statement that no read can pass.

mod apart;
mod explain;

use std::collections::BTreeSet;

use itertools::Itertools;

use self::explain::{Span, explain};
use super::{Unit, workarounds};
use crate::analysis::{Context, FunctionId, Overlays, VariableId};
use crate::layout::overlay;
use crate::rewrite::{
    BundleId, Lookup, Overlaid, Placement, copy_per_kernel, make_calls_direct, needs_placing,
    repair_after_overlay,
};
use crate::{Error, Vendor};

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    separate_kernels(unit)?;
    unit.place(decide)?;
    workarounds::finish_accesses_before_releases(unit.module, unit.machine.target());
    Ok(())
}

/// Gives each kernel its own way to its LDS, by direct calls.
pub(super) fn separate_kernels(unit: &mut Unit<'_>) -> Result<(), Error> {
    let target = unit.machine.target();
    let mut has_copies = false;
    let context = Context::of(unit.module, target);
    if needs_placing(unit.module, &context)? {
        let context =
            if make_calls_direct(&context) { Context::of(unit.module, target) } else { context };
        has_copies = copy_per_kernel(&context);
    }
    if has_copies { unit.machine.run_passes(unit.module, "globaldce") } else { Ok(()) }
}

fn decide(context: &Context<'_>) -> Placement {
    let analysis = Overlays::of(context);
    let (lookup, mut apart) = match context.target.vendor() {
        Vendor::Amd => (Lookup::Table, BTreeSet::new()),
        Vendor::Nvidia => (Lookup::Slot, apart::dearer_in_a_frame(context, &analysis)),
    };
    loop {
        let mut bundles = context.bundle_by(|id| id);
        bundles.retain(|bundle| !apart.contains(&bundle.members[0].0));
        let lay_out = |(&kernel, reached): (&FunctionId, Vec<BundleId>)| {
            let own =
                reached.into_iter().map(|id| &bundles[id]).filter(|bundle| !bundle.is_dynamic());
            frame(context, &analysis, kernel, &own.map(|bundle| bundle.members[0].0).collect_vec())
        };
        let kernels = context.graph.kernels.iter();
        let overlays = kernels.zip(context.bundles_by_kernel(&bundles)).map(lay_out).collect_vec();

        let dearer = overlays.iter().enumerate().flat_map(|(kernel, frame)| {
            apart::dearer_with_padding(context, kernel, frame.packing.extent, &apart)
        });
        let dearer = dearer.filter(|id| !apart.contains(id)).collect_vec();
        if dearer.is_empty() {
            return Placement {
                bundles,
                apart,
                overlays,
                lookup,
                name_frames: true,
                ..Placement::default()
            };
        }
        apart.extend(dearer);
    }
}

/// Lays out the variables that are `kernel`'s `own`, and repairs what their sharing makes untrue.
fn frame<'m>(
    context: &Context<'m>,
    analysis: &Overlays<'_, 'm>,
    kernel: FunctionId,
    own: &[VariableId],
) -> Overlaid {
    let variables = &context.uses.variables;
    let conflicts = analysis.conflicts_in(kernel);
    let extents = own.iter().map(|&id| variables[id].extent()).collect_vec();
    let packing = overlay(&extents, |a, b| conflicts.between(own[a], own[b]).is_some());
    let span = |(&id, &start): (&VariableId, &u64)| (id, start..start + variables[id].size);
    let spans = own.iter().zip(&packing.offsets).map(span).collect_vec();
    if overlaps(&spans) {
        repair_after_overlay(
            context,
            kernel,
            own.iter().flat_map(|&id| analysis.carriers(id)).copied(),
        );
    }
    Overlaid { packing, notes: explain(context, &conflicts, &spans) }
}

fn overlaps(spans: &[Span]) -> bool {
    spans
        .iter()
        .map(|(_, span)| span)
        .sorted_by_key(|span| span.start)
        .tuple_windows()
        .any(|(low, high)| low.end > high.start)
}
