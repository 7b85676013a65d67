//! For each function: which variables it uses in one phase, and which it uses before which.
//!
//! Functions are summarised callees first, so a call is one event and no path is ever walked.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sync::{Sync, sync_of};
use super::touches::Touches;
use super::uniformity::Regions;
use crate::analysis::{Context, FunctionId};
use crate::ir::{Block, Function, Instruction, ValueKind};

pub(super) type Variables = FixedBitSet;

/// Relations between variables, each as pairs of sets: every member of one with each of the other.
#[derive(Clone, Default)]
pub(super) struct Facts {
    /// The two can be in use with no barrier between them.
    pub together: FxHashSet<(Variables, Variables)>,
    /// The first can be used before the second.
    pub before: FxHashSet<(Variables, Variables)>,
    /// Why the workgroup's threads may not take the same barriers.
    pub irregular: Option<String>,
}

/// What an instruction, or a function with its callees, looks like from outside.
#[derive(Clone, Default)]
struct Event {
    all: Variables,
    /// What it can use before its first ordering barrier, and after its last.
    first: Variables,
    last: Variables,
    /// Whether every way through it has an ordering barrier.
    separates: bool,
    /// Whether it can wait at a barrier of any kind.
    waits: bool,
}

impl Event {
    /// This event, with `variables` in use from its start to its end.
    fn holding(mut self, variables: &Variables) -> Self {
        [&mut self.all, &mut self.first, &mut self.last]
            .into_iter()
            .for_each(|set| set.union_with(variables));
        self
    }
}

/// What is known at one point of a function.
#[derive(Clone, Default, PartialEq)]
struct State {
    /// Used so far, and used since the last ordering barrier.
    earlier: Variables,
    open: Variables,
    /// Whether some way here has had no ordering barrier.
    in_first_phase: bool,
}

/// The facts of each node of the call graph, about its own body only.
pub(super) fn facts<'m>(
    context: &Context<'m>,
    touches: &Touches<'m>,
    regions: &Regions<'m>,
) -> Vec<Facts> {
    let graph = &context.graph;
    let mut reader =
        Reader { context, touches, regions, summaries: vec![Event::default(); graph.len()] };
    let mut facts = vec![Facts::default(); graph.len()];
    for cycle in graph.bottom_up.iter().filter(|cycle| !graph.kernels_reaching(cycle[0]).is_clear())
    {
        let bodies = cycle
            .iter()
            .filter_map(|&id| Some((id, *graph.functions.get(id)?)))
            .filter(|(_, body)| body.is_defined())
            .collect_vec();
        if let ([(id, body)], 1) = (&bodies[..], cycle.len())
            && !graph.callees(*id).contains(id)
        {
            reader.summaries[*id] = reader.read(*id, *body, &mut facts[*id]);
            continue;
        }
        // In recursion, or where a node stands for many functions, any of their variables can be
        // used at any time.
        let mut whole = reader.any_callee(cycle);
        for event in bodies.iter().map(|&(id, body)| reader.read(id, body, &mut Facts::default())) {
            whole.waits |= event.waits;
            whole = whole.holding(&event.all);
        }
        cycle.iter().for_each(|&id| reader.summaries[id] = whole.clone());
        bodies.iter().for_each(|&(id, body)| _ = reader.read(id, body, &mut facts[id]));
        relate(&mut facts[cycle[0]].together, &whole.all, &whole.all);
    }
    facts
}

fn relate(relation: &mut FxHashSet<(Variables, Variables)>, left: &Variables, right: &Variables) {
    if !left.is_clear() && !right.is_clear() {
        relation.insert((left.clone(), right.clone()));
    }
}

struct Reader<'a, 'm> {
    context: &'a Context<'m>,
    touches: &'a Touches<'m>,
    regions: &'a Regions<'m>,
    summaries: Vec<Event>,
}

impl<'m> Reader<'_, 'm> {
    fn read(&self, id: FunctionId, function: Function<'m>, facts: &mut Facts) -> Event {
        let events: FxHashMap<_, _> = function
            .blocks()
            .map(|block| {
                (
                    block,
                    block.instructions().filter_map(|at| self.event(id, at, facts)).collect_vec(),
                )
            })
            .collect();
        for region in self.regions.get(&function).into_iter().flatten() {
            let mut used = Variables::new();
            for event in region.iter().flat_map(|block| &events[block]) {
                used.union_with(&event.all);
                if event.waits {
                    facts.irregular = Some(format!(
                        "`{}` has a barrier that some threads may not reach",
                        function.display_name()
                    ));
                }
            }
            relate(&mut facts.together, &used, &used);
        }

        // `separates` is cleared below if some return can be reached without a barrier.
        let mut summary = Event { separates: true, ..Event::default() };
        for (block, mut state) in entry_states(function, &events) {
            for event in &events[&block] {
                relate(&mut facts.together, &state.open, &event.first);
                relate(&mut facts.before, &state.earlier, &event.all);
                if state.in_first_phase {
                    summary.first.union_with(&event.first);
                }
                summary.all.union_with(&event.all);
                summary.waits |= event.waits;
                state.pass(event);
            }
            if block.successors().is_empty() {
                summary.last.union_with(&state.open);
                summary.separates &= !state.in_first_phase;
            }
        }
        summary
    }

    fn event(
        &self,
        function: FunctionId,
        instruction: Instruction<'m>,
        facts: &mut Facts,
    ) -> Option<Event> {
        let mut irregular = |what: &str| {
            facts.irregular =
                Some(format!("`{}` has {what}", instruction.function().display_name()))
        };
        let mut event = match instruction
            .as_call()
            .map(|call| (call, sync_of(call, self.context.target.vendor())))
        {
            None => Event::default(),
            Some((_, Sync::Barrier { orders_lds })) => {
                Event { separates: orders_lds, waits: true, ..Event::default() }
            }
            Some((_, Sync::Unknown(what))) => {
                irregular(what);
                Event::default()
            }
            Some((call, Sync::None)) if call.callee().kind() == ValueKind::InlineAsm => {
                Event::default()
            }
            Some((call, Sync::None)) => match call.target() {
                Some(callee) => self.summaries[self.context.graph.id(callee)].clone(),
                None => {
                    let any = self.any_callee(&[function]);
                    if any.waits {
                        irregular("an indirect call that can reach a barrier");
                    }
                    relate(&mut facts.together, &any.all, &any.all);
                    any
                }
            },
        };
        if let Some(touched) = self.touches.by_instruction.get(&instruction) {
            let touched = touched.iter().copied().collect();
            event = event.holding(&touched);
            relate(&mut facts.together, &touched, &event.all);
        }
        (event.waits || !event.all.is_clear()).then_some(event)
    }

    /// An event that stands for a call of anything that one of `callers` can call.
    fn any_callee(&self, callers: &[FunctionId]) -> Event {
        let callees = callers
            .iter()
            .flat_map(|&caller| self.context.graph.callees(caller))
            .map(|callee| &self.summaries[callee]);
        callees.fold(Event::default(), |any, callee| Event {
            waits: any.waits || callee.waits,
            ..any.holding(&callee.all)
        })
    }
}

impl State {
    fn pass(&mut self, event: &Event) {
        if event.separates {
            self.open.clear();
            self.in_first_phase = false;
        }
        self.open.union_with(&event.last);
        self.earlier.union_with(&event.all);
    }

    /// Merges the state of another path to this point, and returns whether anything changed.
    fn join(&mut self, other: &Self) -> bool {
        let is_news = !other.earlier.is_subset(&self.earlier)
            || !other.open.is_subset(&self.open)
            || (other.in_first_phase && !self.in_first_phase);
        self.earlier.union_with(&other.earlier);
        self.open.union_with(&other.open);
        self.in_first_phase |= other.in_first_phase;
        is_news
    }
}

/// The state at the start of each block that can run.
fn entry_states<'m>(
    function: Function<'m>,
    events: &FxHashMap<Block<'m>, Vec<Event>>,
) -> FxHashMap<Block<'m>, State> {
    let mut pending = indexmap::IndexSet::<_>::from_iter(function.blocks().next());
    let mut states: FxHashMap<_, _> = pending
        .iter()
        .map(|&entry| (entry, State { in_first_phase: true, ..State::default() }))
        .collect();
    while !pending.is_empty() {
        for block in std::mem::take(&mut pending) {
            let mut state = states[&block].clone();
            events[&block].iter().for_each(|event| state.pass(event));
            for next in block.successors() {
                let is_new = !states.contains_key(&next);
                if states.entry(next).or_default().join(&state) || is_new {
                    pending.insert(next);
                }
            }
        }
    }
    states
}
