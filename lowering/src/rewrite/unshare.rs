//! Giving each kernel its own copy of the functions on its way to LDS.
//!
//! A function that one kernel alone reaches can name that kernel's frame, so its LDS addresses are
//! constants whatever the layout. An indirect call on the way first becomes a choice among direct
//! calls. That also keeps `ptxas` from charging one kernel for another's address-taken functions.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::{Context, FunctionId};
use crate::ir::{Builder, Call, Function, IntPredicate, Opcode, TypeKind};

/// A longer chain of comparisons would cost more than the indirect call.
const MOST_CANDIDATES: usize = 32;
/// The instructions that copies may add to a module.
const MOST_COPIED: usize = 50_000;

/// The functions that name an LDS variable, and all that can call them.
fn on_the_way(context: &Context<'_>) -> fixedbitset::FixedBitSet {
    context.graph.with_callers(
        context.uses.variables.iter().flat_map(|variable| variable.users.iter().copied()),
    )
}

/// Replaces the indirect calls that can lead to LDS. Returns whether there were any.
pub(crate) fn make_calls_direct(context: &Context<'_>) -> bool {
    let (graph, on_the_way) = (&context.graph, on_the_way(context));
    let mut changed = false;
    for (call, candidates) in graph.indirect_calls().filter(|(_, all)| all.len() <= MOST_CANDIDATES)
    {
        let fits = |candidate: &Function<'_>| candidate.value_type() == call.callee_type();
        let is_worthwhile =
            candidates.iter().any(|&candidate| on_the_way.contains(graph.id(candidate)));
        let is_live = !graph.kernels_reaching(graph.id(call.function())).is_clear();
        if is_live && is_worthwhile && call.is_rewritable() && candidates.iter().all(fits) {
            choose_among(call, candidates);
            changed = true;
        }
    }
    changed
}

fn choose_among<'m>(call: Call<'m>, candidates: &[Function<'m>]) {
    let (mut test, rest) = (call.split_block(), call.block());
    let result = (call.ty().kind() != TypeKind::Void).then(|| Builder::phi(rest, call.ty()));
    for (position, &candidate) in candidates.iter().enumerate() {
        // The last candidate needs no test.
        let arm =
            if position + 1 == candidates.len() { test } else { rest.insert_before("direct") };
        if arm != test {
            let (builder, next) = (Builder::at_end(test), rest.insert_before("otherwise"));
            let address =
                builder.cast(Opcode::AddrSpaceCast, candidate.value(), call.callee().ty());
            builder.branch(builder.compare(IntPredicate::EQ, call.callee(), address), arm, next);
            test = next;
        }
        let builder = Builder::at_end(arm);
        let direct = builder.duplicate(*call);
        direct.set_operand(direct.operands().len() - 1, candidate.value());
        direct.remove_metadata("callees");
        builder.jump(rest);
        result.into_iter().for_each(|result| result.add_incoming(direct.value(), arm));
    }
    result.into_iter().for_each(|result| call.replace_uses(result.value()));
    call.retire();
}

/// Copies the functions that a kernel cannot have to itself. Returns whether there were any.
pub(crate) fn copy_per_kernel(context: &Context<'_>) -> bool {
    let (graph, on_the_way) = (&context.graph, on_the_way(context));
    let address_taken =
        graph.functions.iter().positions(|&function| context.flow.exposure(function).address_taken);
    let below_address_taken = graph.with_callees(address_taken);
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
                        callee.copy(&format!("{}.k{kernel}", callee.name()))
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
