//! Turning an indirect call into a choice among direct calls.
//!
//! Each callee can then be copied for its kernel, and `ptxas` no longer charges one kernel for
//! another's address-taken functions. Every candidate is tested, and any other pointer traps. So if
//! a callee were missing from the candidates, no other function would run in its place.

use super::traps::trap_function;
use crate::analysis::Context;
use crate::ir::{Builder, Call, Function, IntPredicate, Opcode, TypeKind};

/// A longer chain of comparisons would cost more than the indirect call.
const MOST_CANDIDATES: usize = 32;

/// Replaces the indirect calls that can lead to LDS. Returns whether there were any.
pub(crate) fn make_calls_direct(context: &Context<'_>) -> bool {
    let (graph, on_the_way) = (&context.graph, context.on_the_way_to_lds());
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
    call.ensure_location();
    let (mut test, rest) = (call.split_block(), call.block());
    let result = (call.ty().kind() != TypeKind::Void).then(|| Builder::phi(rest, call.ty()));
    for &candidate in candidates {
        let (arm, next) = (rest.insert_before("direct"), rest.insert_before("otherwise"));
        let builder = Builder::at_end(test);
        let address = builder.cast(Opcode::AddrSpaceCast, candidate.value(), call.callee().ty());
        builder.branch(builder.compare(IntPredicate::EQ, call.callee(), address), arm, next);
        test = next;

        let builder = Builder::at_end(arm);
        let direct = builder.duplicate(*call);
        direct.set_operand(direct.operands().len() - 1, candidate.value());
        ["callees", "callee_type"].into_iter().for_each(|kind| direct.remove_metadata(kind));
        builder.jump(rest);
        result.into_iter().for_each(|result| result.add_incoming(direct.value(), arm));
    }
    Builder::at_end(test).abort_by(trap_function(call.module())).ensure_location();
    result.into_iter().for_each(|result| call.replace_uses(result.value()));
    call.retire();
}
