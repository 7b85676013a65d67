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
//! address is a constant. Where copies would be too large or cannot be made, functions find their
//! variables as under `lds-args`.
//!
//! The back end has to be told. What reaches shared bytes loses every promise that it does not
//! alias something else, or a read could sink below a barrier and the write after it. On AMDGPU, each
//! barrier also gets an empty statement that no read can pass.

use itertools::Itertools;

use super::{Unit, lds_args};
use crate::analysis::{Conflicts, Context, Overlays, VariableId};
use crate::ir::{AtomicOrdering, Builder, Instruction, Place, Value};
use crate::layout::overlay;
use crate::rewrite::{
    Bundle, Overlaid, Placement, copy_per_kernel, is_placed, make_calls_direct, place,
};
use crate::{Error, Vendor};

const ALIAS_PROMISES: [&str; 6] =
    ["alias.scope", "noalias", "invariant.load", "invariant.group", "tbaa", "tbaa.struct"];

/// A kernel with more variables is explained only for its first ones.
const MOST_EXPLAINED: usize = 24;

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    separate_kernels(unit)?;
    place(unit, decide)?;
    if unit.machine.target().vendor() == Vendor::Amd {
        unit.module.instructions().for_each(pin_loads_above);
    }
    Ok(())
}

/// LLVM 22's `machine-sink` moves a load below a fence unless a store stands in the way
/// (<https://github.com/llvm/llvm-project/issues/181708>). There it would read the next variable.
fn pin_loads_above(fence: Instruction<'_>) {
    let releases = fence.lds_fence().is_some_and(|ordering| ordering != AtomicOrdering::Acquire);
    let assembly = || fence.previous()?.as_call()?.callee().inline_asm();
    if releases && assembly().is_none_or(|(_, constraints)| !constraints.contains("~{memory}")) {
        Builder::before(fence).clobber_memory();
    }
}

/// Gives each kernel its own way to its LDS, by direct calls.
pub(super) fn separate_kernels(unit: &mut Unit<'_>) -> Result<(), Error> {
    let target = unit.machine.target();
    let mut has_copies = false;
    let context = Context::of(unit.module, target);
    if !is_placed(&context)? {
        let context =
            if make_calls_direct(&context) { Context::of(unit.module, target) } else { context };
        has_copies = copy_per_kernel(&context);
    }
    if has_copies { unit.machine.run_passes(unit.module, "globaldce") } else { Ok(()) }
}

fn decide(context: &Context<'_>) -> Placement {
    let variables = &context.uses.variables;
    let is_shared =
        |id: VariableId| variables[id].users.iter().any(|&user| context.is_shared(user));
    let bundles = context.bundle_by(|id| {
        if is_shared(id) { Err((&variables[id].kernels, variables[id].alignment)) } else { Ok(id) }
    });
    let parameters =
        lds_args::parameters(context, &bundles, |function| context.is_shared(function));

    let analysis = Overlays::of(context);
    let lay_out = |(kernel, reached): (&usize, Vec<usize>)| {
        let own = reached.into_iter().filter(|&id| !bundles[id].is_dynamic()).collect_vec();
        let conflicts = analysis.conflicts_in(*kernel);
        let conflict = |a: usize, b: usize| {
            members(&bundles[own[a]])
                .cartesian_product(members(&bundles[own[b]]))
                .any(|(a, b)| conflicts.between(a, b).is_some())
        };
        let packing = overlay(&own.iter().map(|&id| bundles[id].extent).collect_vec(), conflict);

        let placed = own.iter().zip(&packing.offsets).flat_map(|(&id, base)| {
            bundles[id].members.iter().map(move |&(member, at)| (member, base + at))
        });
        let spans = placed.map(|(id, start)| (id, start..start + variables[id].size)).collect_vec();
        if overlaps(&spans) {
            spans
                .iter()
                .flat_map(|&(id, _)| analysis.carriers(id))
                .for_each(|&carrier| drop_alias_promises(carrier));
        }
        Overlaid { packing, notes: explain(context, &conflicts, &spans) }
    };
    let overlays = context
        .graph
        .kernels
        .iter()
        .zip(context.bundles_by_kernel(&bundles))
        .map(lay_out)
        .collect();
    Placement { bundles, parameters, overlays, name_frames: true, ..Placement::default() }
}

fn members(bundle: &Bundle) -> impl Iterator<Item = VariableId> + Clone {
    bundle.members.iter().map(|&(member, _)| member)
}

type Span = (VariableId, std::ops::Range<u64>);

fn overlaps(spans: &[Span]) -> bool {
    spans
        .iter()
        .map(|(_, span)| span)
        .sorted_by_key(|span| span.start)
        .tuple_windows()
        .any(|(low, high)| low.end > high.start)
}

fn drop_alias_promises(carrier: Value<'_>) {
    if let Some((function, position)) = carrier.as_parameter() {
        function.attributes(Place::Parameter(position)).remove("noalias");
    }
    if let Some(call) = carrier.as_call() {
        (0..call.arguments().len())
            .for_each(|position| call.attributes(Place::Parameter(position)).remove("noalias"));
    }
    if let Some(instruction) = carrier.as_instruction() {
        ALIAS_PROMISES.into_iter().for_each(|kind| instruction.remove_metadata(kind));
    }
}

/// What shares with what, and what keeps the others apart.
fn explain(context: &Context<'_>, conflicts: &Conflicts<'_>, spans: &[Span]) -> Vec<String> {
    let name = |id: VariableId| format!("`{}`", context.uses.variables[id].name);
    if let Some(why) = conflicts.irregular.filter(|_| spans.len() > 1) {
        return vec![format!("nothing shares bytes, because {why}")];
    }
    let spans = &spans[..spans.len().min(MOST_EXPLAINED)];
    let mut notes = Vec::new();
    for (position, (id, span)) in spans.iter().enumerate().filter(|_| spans.len() > 1) {
        if let Some(how) = conflicts.escape(*id) {
            notes.push(format!("{} is in use throughout, because its address is {how}", name(*id)));
            continue;
        }
        let later =
            spans[position + 1..].iter().filter(|(other, _)| conflicts.escape(*other).is_none());
        let relations = later.filter_map(|(other, theirs)| match conflicts.between(*id, *other) {
            None if theirs.start >= span.end || span.start >= theirs.end => None,
            why => Some((why, name(*other))),
        });
        for (why, others) in &relations.sorted_by_key(|(why, _)| *why).chunk_by(|(why, _)| *why) {
            let others = others.map(|(_, other)| other).join(", ");
            notes.push(match why {
                None => format!("{} shares bytes with {others}", name(*id)),
                Some(why) => format!("{} is apart from {others}: {why}", name(*id)),
            });
        }
    }
    notes
}
