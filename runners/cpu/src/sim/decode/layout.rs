//! The order of a function's blocks, and what else depends only on its control flow.
//!
//! Lanes that have diverged run lowest address first and merge when their addresses meet. They
//! reconverge as a GPU's do if blocks come after their predecessors, each loop is contiguous, and
//! its back edges pass through one latch at its end.

use lowering::ir::{Block, Function, Opcode};
use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Decoded, Unsupported};

const MAX_LOOP_DEPTH: u32 = 256;

/// Blocks are numbered in the function's order, so the entry is 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Block(u32),
    /// Goes back to the loop header with that number.
    Latch(u32),
}

pub(super) struct Layout<'m> {
    pub blocks: Vec<Block<'m>>,
    pub numbers: FxHashMap<Block<'m>, u32>,
    /// Only what the entry can reach.
    pub order: Vec<Item>,
    graph: DiGraphMap<u32, ()>,
}

impl<'m> Layout<'m> {
    pub(super) fn new(function: Function<'m>) -> Decoded<Self> {
        let blocks: Vec<_> = function.blocks().collect();
        let numbers: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
        let mut graph = DiGraphMap::new();
        for (from, block) in (0..).zip(&blocks) {
            graph.add_node(from);
            graph.extend(block.successors().iter().map(|to| (from, numbers[to])));
        }
        Ok(Self { blocks, numbers, order: order(&graph)?, graph })
    }

    /// For each block, the nearest other one that every path to a `ret` goes through.
    pub(super) fn post_dominators(&self) -> Vec<Option<u32>> {
        let exit = self.blocks.len() as u32;
        let mut reversed: DiGraphMap<u32, ()> =
            self.graph.all_edges().map(|(from, to, ())| (to, from)).collect();
        let returns = |block: &u32| {
            self.blocks[*block as usize]
                .terminator()
                .is_some_and(|last| last.opcode() == Opcode::Return)
        };
        reversed.add_node(exit);
        reversed.extend((0..exit).filter(returns).map(|block| (exit, block)));
        let tree = dominators::simple_fast(&reversed, exit);
        (0..exit)
            .map(|block| tree.immediate_dominator(block).filter(|&found| found != exit))
            .collect()
    }

    /// Whether a path leads from the entry to one of `targets` without leaving a block of `stops`.
    pub(super) fn reaches_avoiding(
        &self,
        mut targets: Vec<u32>,
        mut stops: FxHashSet<u32>,
    ) -> bool {
        while let Some(block) = targets.pop() {
            if block == 0 {
                return true;
            }
            targets.extend(
                self.graph
                    .neighbors_directed(block, petgraph::Incoming)
                    .filter(|&from| stops.insert(from)),
            );
        }
        false
    }
}

/// The blocks that block 0 can reach, and their latches.
pub(super) fn order(graph: &DiGraphMap<u32, ()>) -> Decoded<Vec<Item>> {
    let mut search = DfsPostOrder::new(graph, 0);
    let mut reachable: Vec<_> = std::iter::from_fn(|| search.next(graph)).collect();
    reachable.reverse();
    let mut order = Vec::new();
    arrange(graph, &reachable, 0, &mut order).map(|()| order)
}

/// Appends `members`, which are in reverse post-order, with each cycle among them as a loop.
fn arrange(
    graph: &DiGraphMap<u32, ()>,
    members: &[u32],
    depth: u32,
    order: &mut Vec<Item>,
) -> Decoded<()> {
    if depth > MAX_LOOP_DEPTH {
        return Err(Unsupported(format!("a nest of more than {MAX_LOOP_DEPTH} loops")));
    }
    let ranks: FxHashMap<_, _> = members.iter().copied().zip(0usize..).collect();
    let mut inner = DiGraphMap::<usize, ()>::new();
    for (rank, &block) in members.iter().enumerate() {
        inner.add_node(rank);
        inner.extend(graph.neighbors(block).filter_map(|to| Some((rank, *ranks.get(&to)?))));
    }
    for mut component in kosaraju_scc(&inner).into_iter().rev() {
        component.sort_unstable();
        let blocks: Vec<_> = component.iter().map(|&rank| members[rank]).collect();
        let header = blocks[0];
        order.push(Item::Block(header));
        if blocks.len() > 1 || graph.contains_edge(header, header) {
            arrange(graph, &blocks[1..], depth + 1, order)?;
            order.push(Item::Latch(header));
        }
    }
    Ok(())
}
