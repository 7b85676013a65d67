//! Happens-before through atomics, fences and the synchronisation of part of a wave.
//!
//! What a thread knows to have happened is a node of a graph that only grows: a node holds one
//! fact and inherits those of its two parents. Passing knowledge on costs one node. The graph is
//! searched only when two accesses conflict.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lowering::ir::SyncScope;
use rustc_hash::{FxHashMap, FxHashSet};

use super::record::Event;
use super::taint::Holder;
use crate::sim::program::Order;

/// The most nodes in one launch.
pub(crate) const MAX_NODES: usize = 1 << 24;

/// A node; `NOTHING` knows nothing.
type Knowledge = u32;
const NOTHING: Knowledge = 0;

/// Accesses of one workgroup that have happened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fact {
    pub workgroup: u64,
    /// Those of every thread, before this time.
    pub barrier_time: u64,
    /// Those of the wave that starts at `first_thread`, before this time.
    pub wave_time: u64,
    /// Those of that wave's `lanes`, before this time.
    pub lane_time: u64,
    pub first_thread: u32,
    pub wave_size: u32,
    pub lanes: u64,
}

impl Fact {
    fn covers(&self, event: &Event) -> bool {
        let lane = event.thread.wrapping_sub(self.first_thread);
        let in_wave = lane < self.wave_size
            && (event.time < self.wave_time
                || (self.lanes >> lane & 1 != 0 && event.time < self.lane_time));
        event.workgroup == self.workgroup && (event.time < self.barrier_time || in_wave)
    }
}

struct Node {
    fact: Option<Fact>,
    parents: [Knowledge; 2],
}

/// A location, and the workgroup that a release is limited to.
type Channel = (Holder, u64, Option<u64>);

/// The knowledge of a whole launch.
#[derive(Default)]
pub(crate) struct Graph {
    nodes: Vec<Node>,
    released: FxHashMap<Channel, Knowledge>,
}

impl Graph {
    pub(crate) fn is_full(&self) -> bool {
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

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Indices of what is kept apart for the workgroup's scope and for the device's.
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
pub(crate) struct Observers {
    everyone: Observer,
    threads: Vec<Observer>,
    fences: Vec<[Release; 2]>,
    search: Search,
}

impl Observers {
    pub(crate) fn new(threads: usize) -> Self {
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
    pub(crate) fn fence(&mut self, graph: &mut Graph, thread: usize, order: Order, past: Fact) {
        for level in levels(order.scope).filter(|_| order.acquires) {
            let own = &mut self.threads[thread];
            let seen = graph.join(own.seen[level], self.everyone.seen[level]);
            own.known = graph.join(own.known, seen);
        }
        for level in levels(order.scope).filter(|_| order.releases) {
            self.fences[thread][level] = self.release(thread, past);
        }
    }

    pub(crate) fn atomic_read(
        &mut self,
        graph: &mut Graph,
        thread: usize,
        order: Order,
        (holder, offset, workgroup): (Holder, u64, u64),
    ) {
        for level in levels(order.scope) {
            let released = graph
                .released
                .get(&(holder, offset, (level == 0).then_some(workgroup)))
                .copied()
                .unwrap_or(NOTHING);
            let own = &mut self.threads[thread];
            let into = if order.acquires { &mut own.known } else { &mut own.seen[level] };
            *into = graph.join(*into, released);
        }
    }

    pub(crate) fn atomic_write(
        &mut self,
        graph: &mut Graph,
        thread: usize,
        order: Order,
        (holder, offset): (Holder, u64),
        past: Fact,
    ) {
        let mut own = self.release(thread, past);
        for level in levels(order.scope) {
            let passed = if order.releases { &mut own } else { &mut self.fences[thread][level] }
                .knowledge(graph);
            if passed != NOTHING {
                let channel = (holder, offset, (level == 0).then_some(past.workgroup));
                let joined =
                    graph.join(passed, graph.released.get(&channel).copied().unwrap_or(NOTHING));
                graph.released.insert(channel, joined);
            }
        }
    }

    pub(crate) fn barrier(&mut self, graph: &mut Graph) {
        let mut last = (NOTHING, [NOTHING; 2]);
        for observer in self.threads.iter_mut().map(std::mem::take) {
            // Neighbours mostly know the same.
            if std::mem::replace(&mut last, (observer.known, observer.seen)) != last {
                self.everyone = self.everyone.merge(observer, graph);
            }
        }
    }

    /// These threads tell each other what they know, and learn `fact`.
    pub(crate) fn synchronise(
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

    /// Whether `event` happens before the thread's next access. A volatile one counts as acquiring
    /// what relaxed atomics have seen, as CUDA's documented idioms assume.
    pub(crate) fn knows(
        &mut self,
        graph: &Graph,
        thread: usize,
        is_volatile: bool,
        event: &Event,
    ) -> bool {
        let (own, everyone) = (self.threads[thread], self.everyone);
        let seen = |observer: Observer| if is_volatile { observer.seen } else { [NOTHING; 2] };
        self.search.finds(graph, [[own.known, everyone.known], seen(own), seen(everyone)], event)
    }
}

/// A breadth-first search that later questions about the same knowledge take up again.
#[derive(Default)]
struct Search {
    roots: [[Knowledge; 2]; 3],
    frontier: VecDeque<Knowledge>,
    visited: FxHashSet<Knowledge>,
    facts: FxHashMap<u64, Vec<Fact>>,
}

impl Search {
    fn finds(&mut self, graph: &Graph, roots: [[Knowledge; 2]; 3], event: &Event) -> bool {
        if roots != self.roots {
            *self =
                Self { roots, frontier: roots.into_iter().flatten().collect(), ..Self::default() };
        }
        if self
            .facts
            .get(&event.workgroup)
            .is_some_and(|facts| facts.iter().any(|fact| fact.covers(event)))
        {
            return true;
        }
        while let Some(knowledge) = self.frontier.pop_front() {
            if knowledge == NOTHING || !self.visited.insert(knowledge) {
                continue;
            }
            let node = graph.node(knowledge);
            self.frontier.extend(node.parents);
            if let Some(fact) = node.fact {
                self.facts.entry(fact.workgroup).or_default().push(fact);
                if fact.covers(event) {
                    return true;
                }
            }
        }
        false
    }
}
