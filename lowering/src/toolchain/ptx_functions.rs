//! What each function of a PTX module names, read from its text.

use petgraph::algo::kosaraju_scc;
use petgraph::prelude::{Dfs, DiGraphMap};
use petgraph::visit::Walker;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::symbol_started_by;

/// Words that show a call through a pointer, or stack that is allocated at run time.
const UNCOUNTABLE: [&str; 3] = ["callprototype", "calltargets", "alloca"];

/// The functions of a PTX module, and their calls.
pub struct PtxFunctions {
    numbers: FxHashMap<String, usize>,
    /// The words in each function's body.
    words: Vec<FxHashSet<String>>,
    calls: DiGraphMap<usize, ()>,
}

impl PtxFunctions {
    /// Reads PTX as LLVM and nvcc lay it out.
    pub fn of(ptx: &str) -> Self {
        let (mut numbers, mut words) = (FxHashMap::default(), Vec::<FxHashSet<_>>::new());
        let (mut called, mut current, mut in_call) = (Vec::new(), None, false);
        for line in ptx.lines().filter_map(|line| line.split("//").next()) {
            if let Some(symbol) = symbol_started_by(line).filter(|_| line.starts_with('.')) {
                current = Some(*numbers.entry(symbol.to_owned()).or_insert(words.len()));
                words.resize_with(numbers.len(), FxHashSet::default);
            } else if let Some(function) = current.filter(|_| line.starts_with(['\t', ' '])) {
                for word in line.split(|c: char| !c.is_alphanumeric() && !"_$%".contains(c)) {
                    in_call |= word == "call";
                    called.extend(in_call.then_some((function, word)));
                    if !words[function].contains(word) {
                        words[function].insert(word.to_owned());
                    }
                }
                in_call &= !line.contains(';');
            }
        }
        let edges = called.into_iter().filter_map(|(from, word)| Some((from, *numbers.get(word)?)));
        let calls = DiGraphMap::from_edges(edges);
        Self { numbers, words, calls }
    }

    /// Whether `kernel` can recurse, call through a pointer or `alloca`, so that no compiler can
    /// count its stack.
    pub fn has_dynamic_stack(&self, kernel: &str) -> bool {
        let reached: FxHashSet<_> = self.reached_by(kernel).collect();
        let is_cycle =
            |group: &Vec<usize>| group.len() > 1 || self.calls.contains_edge(group[0], group[0]);
        let named = self.names_reached_by(kernel);
        UNCOUNTABLE.iter().any(|word| named.contains(word))
            || kosaraju_scc(&self.calls)
                .iter()
                .any(|group| reached.contains(&group[0]) && is_cycle(group))
    }

    /// Every word in `kernel` and in the functions that it reaches by direct calls.
    pub(super) fn names_reached_by(&self, kernel: &str) -> FxHashSet<&str> {
        self.reached_by(kernel)
            .flat_map(|function| &self.words[function])
            .map(String::as_str)
            .collect()
    }

    fn reached_by(&self, kernel: &str) -> impl Iterator<Item = usize> {
        let start = self.numbers.get(kernel).into_iter();
        start.flat_map(|&start| Dfs::new(&self.calls, start).iter(&self.calls))
    }
}
