//! Which branches every thread of a workgroup takes alike.
//!
//! A value is uniform if it is computed, under uniform control, from constants, kernel arguments,
//! the workgroup's index and sizes, and memory that nothing has written. All else is divergent.

use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::unchanged::unchanged_loads;
use crate::analysis::{Context, Node};
use crate::ir::{Block, Call, Function, Instruction, Opcode, Place, Value};

const UNIFORM_INTRINSICS: [&str; 8] = [
    "amdgcn.workgroup.id.",
    "amdgcn.implicitarg.ptr",
    "amdgcn.dispatch.ptr",
    "amdgcn.kernarg.segment.ptr",
    "amdgcn.wavefrontsize",
    "nvvm.read.ptx.sreg.ctaid.",
    "nvvm.read.ptx.sreg.ntid.",
    "nvvm.read.ptx.sreg.nctaid.",
];

/// The divergent regions of each function. A region is the blocks between a divergent branch and
/// the place where all its arms have met again.
pub(super) type Regions<'m> = FxHashMap<Function<'m>, Vec<Vec<Block<'m>>>>;

struct Solver<'a, 'm> {
    context: &'a Context<'m>,
    divergent: FxHashSet<Node<'m>>,
    pending: Vec<Node<'m>>,
    in_region: FxHashSet<Block<'m>>,
    joins: FxHashMap<Function<'m>, FxHashMap<Block<'m>, Block<'m>>>,
    regions: Regions<'m>,
}

pub(super) fn divergent_regions<'m>(context: &Context<'m>) -> Regions<'m> {
    let mut solver = Solver {
        context,
        divergent: FxHashSet::default(),
        pending: Vec::new(),
        in_region: FxHashSet::default(),
        joins: FxHashMap::default(),
        regions: Regions::default(),
    };
    let unchanged = unchanged_loads(context);
    for (id, &function) in context.graph.functions.iter().enumerate() {
        if context.graph.kernels_reaching(id).is_clear() {
            continue;
        }
        if !function.is_kernel() && !context.flow.exposure(function).has_only_plain_calls() {
            function.parameters().for_each(|parameter| solver.mark(Node::Value(parameter)));
        }
        function
            .instructions()
            .filter(|&at| !follows_its_inputs(context, at) && !unchanged.contains(&at))
            .for_each(|at| solver.mark(Node::Value(at.value())));
    }
    while let Some(node) = solver.pending.pop() {
        solver.spread(node);
    }
    solver.regions
}

impl<'m> Solver<'_, 'm> {
    fn mark(&mut self, node: Node<'m>) {
        if self.divergent.insert(node) {
            self.pending.push(node);
        }
    }

    fn spread(&mut self, node: Node<'m>) {
        let flow = &self.context.flow;
        match node {
            Node::Slot(slot) => {
                flow.loads_of(slot).iter().for_each(|&load| self.mark(Node::Value(load)))
            }
            Node::Return(function) => flow
                .exposure(function)
                .calls
                .iter()
                .for_each(|call| self.mark(Node::Value(call.value()))),
            Node::Value(value) => {
                if let Some(instruction) = value.as_instruction() {
                    self.diverge(instruction);
                }
                for user in value.users().into_iter().filter_map(Value::as_instruction) {
                    match user
                        .as_call()
                        .and_then(|call| Some((call, visible_callee(self.context, call)?)))
                    {
                        Some((call, callee)) => {
                            let given = call
                                .arguments()
                                .zip(callee.parameters())
                                .filter(|&(argument, _)| argument == value);
                            given.for_each(|(_, parameter)| self.mark(Node::Value(parameter)));
                        }
                        // Each thread has its own slot, so only what is stored in it matters.
                        None if flow.slot_accessed_by(user).is_some()
                            && (user.opcode() == Opcode::Load || user.operand(0) != value) => {}
                        None => self.mark(Node::Value(user.value())),
                    }
                }
            }
        }
    }

    /// Marks what a divergent store, return or branch makes divergent in turn.
    fn diverge(&mut self, instruction: Instruction<'m>) {
        let block = instruction.block();
        match (instruction.opcode(), self.context.flow.slot_accessed_by(instruction)) {
            (Opcode::Store, Some(slot)) => self.mark(Node::Slot(slot)),
            (Opcode::Return, _) => self.mark(Node::Return(instruction.function())),
            // A region inside another adds nothing to it.
            _ if block.terminator() == Some(instruction)
                && ways_on(block).len() > 1
                && !self.in_region.contains(&block) =>
            {
                self.open_region(instruction.function(), block);
            }
            _ => {}
        }
    }

    fn open_region(&mut self, function: Function<'m>, branch: Block<'m>) {
        let join = self
            .joins
            .entry(function)
            .or_insert_with(|| post_dominators(function))
            .get(&branch)
            .copied();
        let (mut region, mut seen, mut pending) =
            (Vec::new(), FxHashSet::from_iter(join), branch.successors());
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                region.push(block);
                pending.extend(block.successors());
            }
        }
        let fresh: Vec<_> =
            region.iter().copied().filter(|&block| self.in_region.insert(block)).collect();
        let phis =
            join.into_iter().flat_map(Block::instructions).filter(|at| at.opcode() == Opcode::Phi);
        fresh
            .into_iter()
            .flat_map(Block::instructions)
            .chain(phis)
            .for_each(|at| self.mark(Node::Value(at.value())));
        self.regions.entry(function).or_default().push(region);
    }
}

/// The successors, without those that do nothing but end the whole launch or never run.
fn ways_on(block: Block<'_>) -> Vec<Block<'_>> {
    let is_fatal = |at: Instruction<'_>| {
        let only_traps = |callee: Function<'_>| {
            callee.name().contains("__assert_fail")
                || (callee.is_definitive() && callee.instructions().next().is_some_and(is_trap))
        };
        at.opcode() == Opcode::Unreachable
            || is_trap(at)
            || at.as_call().and_then(Call::target).is_some_and(only_traps)
    };
    block.successors().into_iter().filter(|next| !next.instructions().all(is_fatal)).collect()
}

fn is_trap(instruction: Instruction<'_>) -> bool {
    instruction.as_call().and_then(Call::intrinsic_name).as_deref() == Some("trap")
}

/// For each block, the nearest one that every way to the function's end goes through.
fn post_dominators(function: Function<'_>) -> FxHashMap<Block<'_>, Block<'_>> {
    let blocks: Vec<_> = function.blocks().collect();
    let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let (exit, mut backwards) = (blocks.len(), DiGraphMap::<usize, ()>::new());
    backwards.add_node(exit);
    for (number, &block) in blocks.iter().enumerate() {
        let next: Vec<_> = ways_on(block).iter().map(|next| numbers[next]).collect();
        backwards.extend(
            next.iter().chain(next.is_empty().then_some(&exit)).map(|&next| (next, number)),
        );
    }
    let dominators: Dominators<usize> = simple_fast(&backwards, exit);
    let join = |number| blocks.get(dominators.immediate_dominator(number)?).copied();
    blocks.iter().enumerate().filter_map(|(number, &block)| Some((block, join(number)?))).collect()
}

/// The callee, if its returns are known to come back to this call.
fn visible_callee<'m>(context: &Context<'m>, call: Call<'m>) -> Option<Function<'m>> {
    call.target().filter(|&callee| {
        callee.is_definitive() && context.flow.exposure(callee).has_only_plain_calls()
    })
}

/// Whether threads that agree on the instruction's inputs agree on its result.
fn follows_its_inputs<'m>(context: &Context<'m>, instruction: Instruction<'m>) -> bool {
    if let Some(call) = instruction.as_call() {
        let Some(name) = call.intrinsic_name() else {
            return visible_callee(context, call).is_some();
        };
        let is_arithmetic = !name.starts_with("amdgcn.")
            && !name.starts_with("nvvm.")
            && call
                .target()
                .is_some_and(|intrinsic| intrinsic.attributes(Place::Function).has("speculatable"));
        return is_arithmetic || UNIFORM_INTRINSICS.iter().any(|known| name.starts_with(known));
    }
    match instruction.opcode() {
        Opcode::Load => context.flow.slot_accessed_by(instruction).is_some(),
        Opcode::Alloca
        | Opcode::AtomicRMW
        | Opcode::AtomicCmpXchg
        | Opcode::VAArg
        | Opcode::LandingPad => false,
        _ => true,
    }
}
