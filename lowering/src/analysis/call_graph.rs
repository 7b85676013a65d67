//! Which function can call which, and so which kernels can reach each function.
//!
//! Besides a node for each function, the graph has one for each table that is called through, one
//! for each function type that is called through an unknown pointer, and one for the code outside the
//! module. They keep the number of edges linear. Nothing here walks call paths, of which there can be
//! exponentially many.

use std::collections::VecDeque;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::Flow;
use super::callees::{Candidates, callees};
use crate::ir::{Call, Function, Module, Shape};

/// A node of the [`CallGraph`]. Functions come first, in module order.
pub(crate) type FunctionId = usize;

/// Positions in [`CallGraph::kernels`].
pub(crate) type KernelSet = FixedBitSet;

type IndirectCall<'m> = (Call<'m>, Option<Candidates<'m>>);

pub(crate) struct CallGraph<'m> {
    pub functions: Vec<Function<'m>>,
    pub kernels: Vec<FunctionId>,
    ids: FxHashMap<Function<'m>, FunctionId>,
    graph: DiGraph<(), (), usize>,
    /// The strongly connected components, callees before their callers.
    pub bottom_up: Vec<Vec<FunctionId>>,
    reached_by: Vec<KernelSet>,
    /// Each indirect call, with its callees if they are known.
    indirect: Vec<IndirectCall<'m>>,
    /// The address-taken functions of each type.
    by_type: FxHashMap<Shape, Vec<Function<'m>>>,
}

impl<'m> CallGraph<'m> {
    pub(crate) fn of(module: &'m Module, flow: &Flow<'m>) -> Self {
        let functions: Vec<_> = module.functions().collect();
        let ids: FxHashMap<_, _> = functions.iter().copied().zip(0..).collect();
        let kernels = module.kernels().map(|kernel| ids[&kernel]).collect();
        let calls = module.instructions().filter_map(|instruction| instruction.as_call());
        let calls: Vec<_> = calls.filter(|call| call.is_indirect()).collect();
        let indirect: Vec<_> = calls.iter().copied().zip(callees(module, flow, &calls)).collect();
        let mut by_type = FxHashMap::<_, Vec<_>>::default();
        for &function in functions
            .iter()
            .filter(|&&function| flow.exposure(function).address_taken && !function.is_kernel())
        {
            by_type.entry(function.value_type().shape()).or_default().push(function);
        }
        let mut graph = DiGraph::from_edges(edges(flow, &functions, &ids, &indirect));
        while graph.node_count() < functions.len() {
            graph.add_node(());
        }
        let indices = |component: Vec<NodeIndex<usize>>| {
            component.into_iter().map(NodeIndex::index).collect()
        };
        let bottom_up = kosaraju_scc(&graph).into_iter().map(indices).collect();
        let mut this = Self {
            functions,
            kernels,
            ids,
            graph,
            bottom_up,
            reached_by: Vec::new(),
            indirect,
            by_type,
        };
        this.reached_by = this.spread_kernels();
        this
    }

    pub(crate) fn id(&self, function: Function<'m>) -> FunctionId {
        self.ids[&function]
    }

    /// The node of a function, unless it was added to the module after the graph was made.
    pub(crate) fn find(&self, function: Function<'m>) -> Option<FunctionId> {
        self.ids.get(&function).copied()
    }

    /// The number of nodes, which is at least the number of functions.
    pub(crate) fn len(&self) -> usize {
        self.graph.node_count()
    }

    pub(crate) fn callees(&self, caller: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.graph.neighbors(caller.into()).map(NodeIndex::index)
    }

    /// The indirect calls that can only go to functions that the module names, with those functions.
    pub(crate) fn indirect_calls(&self) -> impl Iterator<Item = (Call<'m>, &[Function<'m>])> {
        // Code outside the module may hand back the address of anything.
        let outside = self.functions.len();
        let is_closed_world = self.reached_by.get(outside).is_none_or(KernelSet::is_clear);
        self.indirect.iter().filter_map(move |(call, known)| {
            let of_type =
                || self.by_type.get(&call.callee_type().shape()).filter(|_| is_closed_world);
            Some((*call, known.as_deref().or_else(|| Some(of_type()?))?))
        })
    }

    /// The kernels that can make an indirect call.
    pub(crate) fn kernels_calling_indirectly(&self) -> KernelSet {
        let callers = self.indirect.iter().map(|(call, _)| self.id(call.function())).dedup();
        callers.flat_map(|caller| self.reached_by[caller].ones()).collect()
    }

    /// The kernels during which `function` can run. A kernel is in its own set.
    pub(crate) fn kernels_reaching(&self, function: FunctionId) -> &KernelSet {
        &self.reached_by[function]
    }

    /// `roots`, and everything that they can call.
    pub(crate) fn with_callees(&self, roots: impl IntoIterator<Item = FunctionId>) -> FixedBitSet {
        self.closure(roots, petgraph::Outgoing)
    }

    /// `roots`, and everything that can call them.
    pub(crate) fn with_callers(&self, roots: impl IntoIterator<Item = FunctionId>) -> FixedBitSet {
        self.closure(roots, petgraph::Incoming)
    }

    /// For each function that `root` reaches: the calls on a shortest way there, and the last caller.
    pub(crate) fn shortest_paths(
        &self,
        root: FunctionId,
    ) -> FxHashMap<FunctionId, (usize, FunctionId)> {
        let mut paths = FxHashMap::from_iter([(root, (0, root))]);
        let mut queue = VecDeque::from([root]);
        while let Some(node) = queue.pop_front() {
            let (calls, previous) = paths[&node];
            let way =
                if node < self.functions.len() { (calls + 1, node) } else { (calls, previous) };
            for callee in self.callees(node) {
                paths.entry(callee).or_insert_with(|| {
                    queue.push_back(callee);
                    way
                });
            }
        }
        paths
    }

    fn closure(
        &self,
        roots: impl IntoIterator<Item = FunctionId>,
        direction: petgraph::Direction,
    ) -> FixedBitSet {
        let mut seen = FixedBitSet::with_capacity(self.len());
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(node) = pending.pop() {
            if !seen.put(node) {
                pending.extend(
                    self.graph.neighbors_directed(node.into(), direction).map(NodeIndex::index),
                );
            }
        }
        seen
    }

    fn spread_kernels(&self) -> Vec<KernelSet> {
        let mut reached_by = vec![KernelSet::with_capacity(self.kernels.len()); self.len()];
        for (position, &kernel) in self.kernels.iter().enumerate() {
            reached_by[kernel].insert(position);
        }
        for component in self.bottom_up.iter().rev() {
            let mut kernels = KernelSet::with_capacity(self.kernels.len());
            component.iter().for_each(|&member| kernels.union_with(&reached_by[member]));
            // In a cycle, every member is the callee of another.
            for callee in component.iter().flat_map(|&member| self.callees(member)) {
                reached_by[callee].union_with(&kernels);
            }
        }
        reached_by
    }
}

fn edges<'m>(
    flow: &Flow<'m>,
    functions: &[Function<'m>],
    ids: &FxHashMap<Function<'m>, FunctionId>,
    indirect: &[IndirectCall<'m>],
) -> Vec<(FunctionId, FunctionId)> {
    let outside = functions.len();
    let (mut type_nodes, mut table_nodes) = (FxHashMap::default(), FxHashMap::default());
    let mut edges = Vec::new();
    let callable = |callee: &Function<'m>| (!callee.is_kernel()).then(|| ids[callee]);
    for (caller, function) in functions.iter().enumerate() {
        let direct =
            function.instructions().filter_map(|instruction| instruction.as_call()?.target());
        edges.extend(direct.filter_map(|callee| Some((caller, callable(&callee)?))));
    }
    for (call, known) in indirect {
        let next = outside + 1 + type_nodes.len() + table_nodes.len();
        let node = match known {
            Some(callees) => *table_nodes.entry(Rc::as_ptr(callees)).or_insert_with(|| {
                edges.extend(callees.iter().filter_map(|callee| Some((next, callable(callee)?))));
                next
            }),
            None => *type_nodes.entry(call.callee_type().shape()).or_insert(next),
        };
        edges.push((ids[&call.function()], node));
    }
    for (id, &function) in
        functions.iter().enumerate().filter(|(_, function)| !function.is_kernel())
    {
        let exposure = flow.exposure(function);
        if exposure.address_taken {
            edges.extend(type_nodes.get(&function.value_type().shape()).map(|&node| (node, id)));
        }
        if !function.is_defined() {
            edges.extend(function.may_call_back().then_some((id, outside)));
        } else if exposure.address_taken || exposure.exported {
            edges.push((outside, id));
        }
    }
    edges.sort_unstable();
    edges.dedup();
    edges
}
