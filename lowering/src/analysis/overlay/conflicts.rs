//! From the facts of each function to the conflicts in each kernel.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::phases::{self, Facts, Variables};
use super::touches::Touches;
use super::uniformity::divergent_regions;
use crate::analysis::{Context, FunctionId, VariableId};
use crate::ir::Value;

/// The analysis of a whole module.
pub(crate) struct Overlays<'a, 'm> {
    context: &'a Context<'m>,
    touches: Touches<'m>,
    facts: Vec<Facts>,
}

/// For each variable, those that it is related to.
#[derive(Default)]
struct Relation(FxHashMap<VariableId, Variables>);

/// What keeps the variables of one kernel apart.
pub(crate) struct Conflicts<'a> {
    /// Why nothing in this kernel may share.
    pub irregular: Option<&'a str>,
    escapes: FxHashMap<VariableId, &'static str>,
    together: Relation,
    before: Relation,
}

impl<'a, 'm> Overlays<'a, 'm> {
    pub(crate) fn of(context: &'a Context<'m>) -> Self {
        let touches = Touches::of(context);
        let facts = phases::facts(context, &touches, &divergent_regions(context));
        Self { context, touches, facts }
    }

    pub(crate) fn conflicts_in(&self, kernel: FunctionId) -> Conflicts<'_> {
        let reached = self.context.graph.with_callees([kernel]);
        let facts = || reached.ones().map(|function| &self.facts[function]);
        let places = reached.ones().map(Some).chain([None]);
        Conflicts {
            irregular: facts().find_map(|facts| facts.irregular.as_deref()),
            escapes: places
                .filter_map(|place| self.touches.escapes.get(&place))
                .flatten()
                .copied()
                .collect(),
            together: facts().flat_map(|facts| &facts.together).collect(),
            before: facts().flat_map(|facts| &facts.before).collect(),
        }
    }

    /// The variables whose address some kernel only passes on or compares.
    pub(crate) fn idle_variables(&self) -> impl Iterator<Item = VariableId> {
        let Context { graph, uses, .. } = self.context;
        let mut idle_in: Vec<_> = uses.variables.iter().map(|each| each.kernels.clone()).collect();
        for &(variable, function) in &self.touches.uses {
            match function {
                Some(function) => {
                    idle_in[variable].difference_with(graph.kernels_reaching(function))
                }
                None => idle_in[variable].clear(),
            }
        }
        idle_in.into_iter().positions(|kernels| !kernels.is_clear())
    }

    /// The parameters that can point to `variable`, and the instructions that use it.
    pub(crate) fn carriers(&self, variable: VariableId) -> &[Value<'m>] {
        &self.touches.carriers[variable]
    }
}

impl Conflicts<'_> {
    /// What is done with the variable's address that keeps it in use throughout.
    pub(crate) fn escape(&self, variable: VariableId) -> Option<&'static str> {
        self.escapes.get(&variable).copied()
    }

    /// Why the two may not share bytes, or `None` if they may.
    pub(crate) fn between(&self, a: VariableId, b: VariableId) -> Option<&'static str> {
        if self.together.holds(a, b) || self.together.holds(b, a) {
            Some("they can be in use with no barrier between them")
        } else if self.before.holds(a, b) && self.before.holds(b, a) {
            Some("each can be used again after the other")
        } else if self.irregular.is_some() || self.escape(a).or(self.escape(b)).is_some() {
            Some("not all their uses are known")
        } else {
            None
        }
    }
}

impl Relation {
    fn holds(&self, left: VariableId, right: VariableId) -> bool {
        self.0.get(&left).is_some_and(|related| related.contains(right))
    }
}

impl<'a> FromIterator<&'a (Variables, Variables)> for Relation {
    fn from_iter<I: IntoIterator<Item = &'a (Variables, Variables)>>(pairs: I) -> Self {
        let mut relation = Self::default();
        for (left, right) in FxHashSet::from_iter(pairs) {
            left.ones()
                .for_each(|variable| relation.0.entry(variable).or_default().union_with(right));
        }
        relation
    }
}
