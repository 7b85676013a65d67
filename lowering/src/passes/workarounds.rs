//! Changes that keep LLVM 22 away from its own bugs. The `field` suite has a kernel for each.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ir::{
    AtomicOrdering, Builder, Function, Instruction, Module, Opcode, Space, SyncScope, Value,
    ValueKind,
};
use crate::{Target, Vendor};

/// Makes every LDS access on AMDGPU end before the release that follows it, as at a barrier.
///
/// LLVM has two ways to break that. `machine-sink` moves a load below a fence unless a store stands
/// in the way (<https://github.com/llvm/llvm-project/issues/181708>), and an empty statement that
/// clobbers memory counts as one. And the wait that a release implies is deleted if nothing is in
/// flight on the way into a loop, though a store is on the way round it
/// (<https://github.com/llvm/llvm-project/pull/220357>). An explicit wait is never deleted.
pub(super) fn finish_accesses_before_releases(module: &Module, target: Target) {
    if target.vendor() != Vendor::Amd {
        return;
    }
    let releases = module.instructions().filter(|&at| releases_lds(at)).collect_vec();
    for release in releases.into_iter().filter(|&at| !is_guarded(at)) {
        let builder = Builder::before(release);
        let (wait, counters) = lds_wait(module, target);
        builder.intrinsic(wait, &[counters]);
        builder.clobber_memory();
    }
}

fn releases_lds(instruction: Instruction<'_>) -> bool {
    let ordering = match instruction.opcode() {
        Opcode::Fence => instruction.lds_fence(),
        Opcode::Load => None,
        _ => instruction
            .atomicity()
            .filter(|&(_, scope)| scope >= SyncScope::Workgroup)
            .map(|it| it.0),
    };
    ordering.is_some_and(|ordering| ordering >= AtomicOrdering::Release)
}

/// Whether an earlier run has put its two calls in front of `release`.
fn is_guarded(release: Instruction<'_>) -> bool {
    let guard = || {
        let clobber = release.previous()?.as_call()?;
        let (_, constraints) = clobber.callee().inline_asm()?;
        let wait = clobber.previous()?.as_call()?.intrinsic_name()?;
        Some(constraints.contains("~{memory}") && wait.starts_with("amdgcn.s.wait"))
    };
    guard() == Some(true)
}

/// The intrinsic and the operand that wait for all LDS accesses, and for nothing in global memory.
fn lds_wait(module: &Module, target: Target) -> (&'static str, Value<'_>) {
    let (name, bits, counters) = match target.name() {
        name if name.starts_with("gfx12") => ("llvm.amdgcn.s.wait.dscnt", 16, 0),
        // `lgkmcnt` is 0 and the other fields are all ones. gfx11 moved the fields.
        name if name.starts_with("gfx11") => ("llvm.amdgcn.s.waitcnt", 32, 0xfc07),
        _ => ("llvm.amdgcn.s.waitcnt", 32, 0xc07f),
    };
    (name, module.int_type(bits).constant(counters))
}

/// LLVM's `infer-address-spaces`, which the NVPTX back end runs, crashes on a pointer that is
/// chosen among nulls alone (<https://github.com/llvm/llvm-project/issues/171890>).
pub(super) fn fold_choices_of_null(function: Function<'_>) {
    let is_choice = |value: &Value<'_>| {
        value.space() == Some(Space::GENERIC)
            && matches!(value.operation(), Some(Opcode::Phi | Opcode::Select))
    };
    let choices = function.instructions().filter(|at| is_choice(at)).collect_vec();
    let is_settled = |input: Value<'_>| {
        input.space().is_none()
            || is_choice(&input)
            || matches!(input.kind(), ValueKind::Zero | ValueKind::Undefined)
    };

    let mut has_address = FxHashSet::default();
    let mut pending = choices
        .iter()
        .filter(|choice| !choice.operands().all(is_settled))
        .map(|choice| choice.value())
        .collect_vec();
    while let Some(choice) = pending.pop() {
        if has_address.insert(choice) {
            pending.extend(choice.users().into_iter().filter(is_choice));
        }
    }
    for choice in choices.into_iter().filter(|choice| !has_address.contains(&choice.value())) {
        choice.replace_uses(choice.ty().zero());
        choice.retire();
    }
}
