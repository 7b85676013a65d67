//! Happens-before through atomics, fences and the synchronisation of part of a wave.
//!
//! What a thread knows to have happened is a node of a graph that only grows: a node holds one
//! fact and inherits those of its two parents. Passing knowledge on costs one node. The graph is
//! searched only when two accesses conflict.

use std::collections::VecDeque;

use lowering::ir::SyncScope;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{MemoryId, Order};
use super::clock::Time;

/// The most nodes in one graph.
pub(super) const MAX_NODES: usize = 1 << 25;

/// A node; `NOTHING` knows nothing.
type Knowledge = u32;
const NOTHING: Knowledge = 0;

/// What some lanes of one wave did at one time.
#[derive(Clone, Copy)]
pub(super) struct WaveAccess {
    pub workgroup: u32,
    pub wave: u8,
    pub lanes: u64,
    pub time: Time,
}

/// Accesses of one workgroup that have happened.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    /// Those of these lanes, before this one's time.
    pub own: WaveAccess,
    /// Those of their whole wave, before this time.
    pub wave_time: Time,
    /// Those of every thread, before this time.
    pub barrier_time: Time,
}

impl Fact {
    /// The lanes of an access by the same workgroup that this says nothing about.
    fn lanes_left(&self, access: WaveAccess) -> u64 {
        let is_same_wave = access.wave == self.own.wave;
        if access.time < self.barrier_time || (is_same_wave && access.time < self.wave_time) {
            0
        } else if is_same_wave && access.time < self.own.time {
            access.lanes & !self.own.lanes
        } else {
            access.lanes
        }
    }
}

struct Node {
    fact: Option<Fact>,
    parents: [Knowledge; 2],
}

/// A location, and the workgroup that a release is limited to.
type Channel = (MemoryId, u64, Option<u32>);

/// What is known about the accesses to one space.
#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    released: FxHashMap<Channel, Knowledge>,
}

impl Graph {
    pub(super) fn is_full(&self) -> bool {
        self.nodes.len() >= MAX_NODES
    }

    fn node(&self, knowledge: Knowledge) -> &Node {
        &self.nodes[knowledge as usize - 1]
    }

    fn add(&mut self, fact: Option<Fact>, parents: [Knowledge; 2]) -> Knowledge {
        self.nodes.push(Node { fact, parents });
        self.nodes.len() as Knowledge
    }

    fn join(&mut self, a: Knowledge, b: Knowledge) -> Knowledge {
        let (older, newer) = (a.min(b), a.max(b));
        if older == NOTHING || older == newer || self.node(newer).parents.contains(&older) {
            newer
        } else {
            self.add(None, [a, b])
        }
    }
}

/// Knowledge is kept at two levels: 0 for the workgroup's scope and 1 for the device's.
fn levels(scope: SyncScope) -> std::ops::Range<usize> {
    match scope {
        SyncScope::Thread | SyncScope::Wave => 0..0,
        SyncScope::Workgroup => 0..1,
        SyncScope::Device => 0..2,
    }
}

#[derive(Clone, Copy, Default)]
struct Observer {
    known: Knowledge,
    /// What relaxed reads have seen, for a later fence to acquire.
    seen: [Knowledge; 2],
}

impl Observer {
    fn merge(self, other: Self, graph: &mut Graph) -> Self {
        Self {
            known: graph.join(self.known, other.known),
            seen: [0, 1].map(|level| graph.join(self.seen[level], other.seen[level])),
        }
    }
}

/// What a release passes on. Most fences are followed by no atomic, so its node is made late.
#[derive(Clone, Copy)]
enum Release {
    Pending(Fact, [Knowledge; 2]),
    Made(Knowledge),
}

impl Release {
    fn knowledge(&mut self, graph: &mut Graph) -> Knowledge {
        let node = match *self {
            Self::Pending(fact, parents) => graph.add(Some(fact), parents),
            Self::Made(node) => node,
        };
        *self = Self::Made(node);
        node
    }
}

/// The knowledge of one workgroup's threads.
pub(super) struct Observers {
    everyone: Observer,
    threads: Vec<Observer>,
    fences: Vec<[Release; 2]>,
    search: Search,
}

impl Observers {
    pub(super) fn new(threads: usize) -> Self {
        let fences = vec![[Release::Made(NOTHING); 2]; threads];
        Self {
            everyone: Observer::default(),
            threads: vec![Observer::default(); threads],
            fences,
            search: Search::default(),
        }
    }

    fn release(&self, thread: usize, past: Fact) -> Release {
        Release::Pending(past, [self.threads[thread].known, self.everyone.known])
    }

    /// `past` is what the thread has done and what barriers have told it.
    pub(super) fn fence(&mut self, graph: &mut Graph, thread: usize, order: Order, past: Fact) {
        for level in levels(order.scope).filter(|_| order.acquires) {
            let own = &mut self.threads[thread];
            let seen = graph.join(own.seen[level], self.everyone.seen[level]);
            own.known = graph.join(own.known, seen);
        }
        for level in levels(order.scope).filter(|_| order.releases) {
            self.fences[thread][level] = self.release(thread, past);
        }
    }

    pub(super) fn atomic_read(
        &mut self,
        graph: &mut Graph,
        thread: usize,
        order: Order,
        (memory, offset, workgroup): (MemoryId, u64, u32),
    ) {
        for level in levels(order.scope) {
            let released = graph
                .released
                .get(&(memory, offset, (level == 0).then_some(workgroup)))
                .copied()
                .unwrap_or(NOTHING);
            let own = &mut self.threads[thread];
            let into = if order.acquires { &mut own.known } else { &mut own.seen[level] };
            *into = graph.join(*into, released);
        }
    }

    pub(super) fn atomic_write(
        &mut self,
        graph: &mut Graph,
        thread: usize,
        order: Order,
        (memory, offset): (MemoryId, u64),
        past: Fact,
        is_update: bool,
    ) {
        // A later reader gets the releases of a chain of updates, but none from before a store.
        for workgroup in [Some(past.own.workgroup), None].into_iter().filter(|_| !is_update) {
            graph.released.remove(&(memory, offset, workgroup));
        }
        let mut own = self.release(thread, past);
        for level in levels(order.scope) {
            let passed = if order.releases { &mut own } else { &mut self.fences[thread][level] }
                .knowledge(graph);
            if passed != NOTHING {
                let channel = (memory, offset, (level == 0).then_some(past.own.workgroup));
                let joined =
                    graph.join(passed, graph.released.get(&channel).copied().unwrap_or(NOTHING));
                graph.released.insert(channel, joined);
            }
        }
    }

    pub(super) fn barrier(&mut self, graph: &mut Graph) {
        let mut last = (NOTHING, [NOTHING; 2]);
        for observer in self.threads.iter_mut().map(std::mem::take) {
            // Neighbours mostly know the same.
            if std::mem::replace(&mut last, (observer.known, observer.seen)) != last {
                self.everyone = self.everyone.merge(observer, graph);
            }
        }
    }

    /// These threads tell each other what they know, and learn `fact`.
    pub(super) fn synchronise(
        &mut self,
        graph: &mut Graph,
        threads: impl Iterator<Item = usize> + Clone,
        fact: Option<Fact>,
    ) {
        let mut all = threads
            .clone()
            .fold(Observer::default(), |all, thread| all.merge(self.threads[thread], graph));
        if fact.is_some() {
            all.known = graph.add(fact, [all.known, NOTHING]);
        }
        threads.for_each(|thread| self.threads[thread] = all);
    }

    /// The lanes of `earlier` that do not happen before the thread's next access. A volatile access
    /// counts as acquiring what relaxed atomics have read.
    pub(super) fn unknown_lanes(
        &mut self,
        graph: &Graph,
        thread: usize,
        is_volatile: bool,
        earlier: WaveAccess,
    ) -> u64 {
        let (own, everyone) = (self.threads[thread], self.everyone);
        let seen = |observer: Observer| if is_volatile { observer.seen } else { [NOTHING; 2] };
        let roots = [[own.known, everyone.known], seen(own), seen(everyone)];
        self.search.lanes_left(graph, roots, earlier)
    }
}

/// A breadth-first search that later questions about the same knowledge take up again.
#[derive(Default)]
struct Search {
    roots: [[Knowledge; 2]; 3],
    frontier: VecDeque<Knowledge>,
    visited: FxHashSet<Knowledge>,
    /// By workgroup.
    facts: FxHashMap<u32, Vec<Fact>>,
}

impl Search {
    fn lanes_left(
        &mut self,
        graph: &Graph,
        roots: [[Knowledge; 2]; 3],
        mut access: WaveAccess,
    ) -> u64 {
        if roots != self.roots {
            *self =
                Self { roots, frontier: roots.into_iter().flatten().collect(), ..Self::default() };
        }
        for fact in self.facts.get(&access.workgroup).into_iter().flatten() {
            access.lanes = fact.lanes_left(access);
            if access.lanes == 0 {
                return 0;
            }
        }
        while access.lanes != 0
            && let Some(knowledge) = self.frontier.pop_front()
        {
            if knowledge == NOTHING || !self.visited.insert(knowledge) {
                continue;
            }
            let node = graph.node(knowledge);
            self.frontier.extend(node.parents);
            if let Some(fact) = node.fact {
                self.facts.entry(fact.own.workgroup).or_default().push(fact);
                if fact.own.workgroup == access.workgroup {
                    access.lanes = fact.lanes_left(access);
                }
            }
        }
        access.lanes
    }
}
