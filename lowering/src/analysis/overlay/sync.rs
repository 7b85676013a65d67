//! What a call means for the synchronisation of a workgroup.

use std::iter::successors;

use super::assembly::is_harmless;
use crate::Vendor;
use crate::ir::{AtomicOrdering, Call, Instruction, Opcode, Place};

/// Libraries of arithmetic and printing, none of whose functions waits for other threads.
const QUIET_LIBRARIES: [&str; 4] = ["__ocml_", "__nv_", "__assert", "vprintf"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sync {
    None,
    /// A barrier for the whole workgroup, which may or may not order LDS accesses.
    Barrier {
        orders_lds: bool,
    },
    /// Something that may wait for, or end, only some threads. The text says what it is.
    Unknown(&'static str),
}

/// What a call of an intrinsic, of a declaration or of inline assembly does.
pub(super) fn sync_of(call: Call<'_>, vendor: Vendor) -> Sync {
    if let Some((text, _)) = call.callee().inline_asm() {
        return if is_harmless(&text, vendor) {
            Sync::None
        } else {
            Sync::Unknown("inline assembly that may synchronise")
        };
    }
    let Some(callee) = call.target() else { return Sync::None };
    let Some(name) = callee.intrinsic_name() else {
        let is_quiet = QUIET_LIBRARIES.iter().any(|prefix| callee.name().starts_with(prefix))
            || ["malloc", "free"].contains(&callee.name().as_str());
        let promises = callee.attributes(Place::Function);
        let is_visible = callee.is_definitive()
            || is_quiet
            || (promises.has("nosync") && promises.has("nocallback"));
        return if is_visible {
            Sync::None
        } else {
            Sync::Unknown("a call of a function whose body is not known")
        };
    };
    let is_whole_block = (name.starts_with("nvvm.barrier.cta.sync")
        || name.starts_with("nvvm.barrier.cta.red"))
        && name.ends_with(".all");
    match name.as_str() {
        "amdgcn.s.barrier" => Sync::Barrier { orders_lds: is_fenced(*call) },
        _ if is_whole_block && call.operand(0).is_constant() => Sync::Barrier { orders_lds: true },
        "amdgcn.wave.barrier" | "amdgcn.sched.barrier" | "amdgcn.sched.group.barrier" => Sync::None,
        "amdgcn.endpgm" | "nvvm.exit" => Sync::Unknown("an exit from the middle of the kernel"),
        _ if name.contains("barrier") => Sync::Unknown("a split or partial barrier"),
        _ => Sync::None,
    }
}

/// AMDGPU's barrier only waits. It orders memory between a release fence and an acquire fence.
fn is_fenced(barrier: Instruction<'_>) -> bool {
    let has_fence = |step: fn(Instruction<'_>) -> Option<Instruction<'_>>, wanted| {
        let is_in_the_way =
            |at: &Instruction<'_>| at.address_operand().is_some() || at.opcode() == Opcode::Call;
        let mut beside =
            successors(step(barrier), |&at| step(at)).take_while(|at| !is_in_the_way(at));
        beside.any(|at| {
            at.lds_fence().is_some_and(|ordering| {
                ordering == wanted || ordering >= AtomicOrdering::AcquireRelease
            })
        })
    };
    has_fence(|at| at.previous(), AtomicOrdering::Release)
        && has_fence(|at| at.next(), AtomicOrdering::Acquire)
}
