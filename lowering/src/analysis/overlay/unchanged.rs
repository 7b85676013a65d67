//! Loads of memory that nothing has written, which give every thread the same value for one address.
//!
//! Memory is unchanged if it is read-only, or if the kernel has done nothing before the load that
//! could write global memory or wait for a thread that does. A write that comes later, in any
//! thread, is then either after the load or in a race with it.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::sync::{Sync, sync_of};
use crate::analysis::{Access, Context, Spaces, accesses};
use crate::ir::{Function, Instruction, Opcode, Place, Space, Value};

/// Intrinsics that LLVM counts as writes only so that they stay where they are.
const MARKERS: [&str; 5] =
    ["lifetime.start", "lifetime.end", "assume", "experimental.noalias.scope.decl", "trap"];

struct Finder<'a, 'm> {
    context: &'a Context<'m>,
    spaces: Spaces<'m>,
}

pub(super) fn unchanged_loads<'m>(context: &Context<'m>) -> FxHashSet<Instruction<'m>> {
    let graph = &context.graph;
    let instructions = || graph.functions.iter().flat_map(|function| function.instructions());
    let generic =
        instructions().filter_map(address).filter(|it| it.space() == Some(Space::GENERIC));
    let spaces = Spaces::solve(&context.flow, context.target.vendor(), generic);
    let finder = Finder { context, spaces };

    let writers =
        graph.functions.iter().positions(|it| it.instructions().any(|at| finder.may_write(at)));
    let writers = graph.with_callers(writers);
    let early =
        graph.kernels.iter().flat_map(|&id| finder.before_writes(graph.functions[id], &writers));
    let early = early.filter(|&at| is_plain_load(at) && finder.space(at) == Some(Space::GLOBAL));
    let read_only = instructions().filter(|&at| is_plain_load(at) && reads_fixed_memory(at));
    early.chain(read_only).collect()
}

impl<'m> Finder<'_, 'm> {
    /// The instructions of `kernel` that no write can come before.
    fn before_writes(&self, kernel: Function<'m>, writers: &FixedBitSet) -> Vec<Instruction<'m>> {
        let writes = |at: &Instruction<'m>| {
            let callee = at.as_call().and_then(|call| call.target());
            self.may_write(*at)
                || callee.is_some_and(|it| writers.contains(self.context.graph.id(it)))
        };
        let writing = kernel.blocks().filter(|block| block.instructions().any(|at| writes(&at)));
        let mut pending = writing.flat_map(|block| block.successors()).collect_vec();
        let mut later = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if later.insert(block) {
                pending.extend(block.successors());
            }
        }
        let early = kernel.blocks().filter(|block| !later.contains(block));
        early.flat_map(|block| block.instructions().take_while(|at| !writes(at))).collect()
    }

    /// Whether the instruction itself can write global memory, or wait for another thread's write.
    fn may_write(&self, instruction: Instruction<'m>) -> bool {
        let is_local = || matches!(self.space(instruction), Some(Space::LDS | Space::PRIVATE));
        let Some(call) = instruction.as_call() else {
            // A fence makes no write visible unless an atomic access has seen a later one.
            let is_atomic =
                instruction.opcode() != Opcode::Fence && instruction.atomicity().is_some();
            let is_store = instruction.opcode() == Opcode::Store;
            return is_atomic || instruction.is_volatile() || (is_store && !is_local());
        };
        match (call.target(), call.intrinsic_name()) {
            _ if matches!(sync_of(call, self.context.target.vendor()), Sync::Barrier { .. }) => {
                false
            }
            _ if call.attributes(Place::Function).promises_no_memory() => false,
            (Some(callee), _) if callee.attributes(Place::Function).promises_no_memory() => false,
            (_, Some(_)) if address(instruction).is_some() => !is_local(),
            (_, Some(name)) => !MARKERS.contains(&name.as_str()),
            (callee, None) => !callee.is_some_and(|callee| callee.is_definitive()),
        }
    }

    fn space(&self, access: Instruction<'m>) -> Option<Space> {
        let address = address(access)?;
        let is_stack = address.underlying_object().operation() == Some(Opcode::Alloca);
        if is_stack {
            Some(Space::PRIVATE)
        } else {
            self.spaces.pointee(address).or(address.space())
        }
    }
}

/// The address of an access, or the one that a memory intrinsic writes to.
fn address(instruction: Instruction<'_>) -> Option<Value<'_>> {
    let fills = || {
        let name = instruction.as_call()?.intrinsic_name()?;
        ["memcpy", "memmove", "memset"].contains(&name.as_str()).then_some(0)
    };
    Some(instruction.operand(instruction.address_operand().or_else(fills)?))
}

fn is_plain_load(instruction: Instruction<'_>) -> bool {
    instruction.opcode() == Opcode::Load
        && !instruction.is_volatile()
        && instruction.atomicity().is_none()
}

fn reads_fixed_memory(load: Instruction<'_>) -> bool {
    let object = load.operand(0).underlying_object();
    // A by-value argument is the kernel's own, and `noalias` rules out writes through other pointers.
    let is_unchanged_argument = |(kernel, position): (Function<'_>, usize)| {
        let promises = kernel.attributes(Place::Parameter(position));
        kernel.is_kernel()
            && (kernel.passed_in_memory(position).is_some() || promises.has("noalias"))
            && (promises.has("readonly")
                || accesses(object).is_some_and(|all| !all.iter().any(Access::writes)))
    };
    load.has_metadata("invariant.load")
        || object.space() == Some(Space::CONSTANT)
        || object.as_variable().is_some_and(|variable| variable.is_read_only())
        || object.as_parameter().is_some_and(is_unchanged_argument)
}
