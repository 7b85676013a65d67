//! The LDS that each kernel can reach, for people to read.

use serde::{Deserialize, Serialize};

use crate::Target;
use crate::analysis::Context;
use crate::ir::Module;
use crate::signature::source_name;

/// Of a longer call path, only the end is given.
const LONGEST_PATH: usize = 8;

/// An LDS variable that a kernel can reach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// Its symbol, which may be empty.
    pub symbol: String,
    /// Its name, demangled.
    pub name: String,
    /// Its bytes; 0 for a dynamic array.
    pub size: u64,
    /// The functions on a shortest way from the kernel to a use, the kernel first.
    pub path: Vec<String>,
}

/// Each kernel's symbol, with the variables that it can reach.
pub fn survey(module: &Module, target: Target) -> Vec<(String, Vec<Reach>)> {
    let Context { graph, uses, .. } = Context::of(module, target);
    let name = |id: usize| source_name(&graph.functions[id].name());
    let of_kernel = |(position, &kernel): (usize, &usize)| {
        let ways = graph.shortest_paths(kernel);
        let reached = uses.variables.iter().filter(|variable| variable.kernels.contains(position));
        let reaches = reached.filter_map(|variable| {
            let (calls, nearest) =
                variable.users.iter().filter_map(|&user| Some((ways.get(&user)?.0, user))).min()?;
            let callers = std::iter::successors(Some(nearest), |at| Some(ways[at].1));
            let mut path: Vec<_> = callers.take(calls.min(LONGEST_PATH)).map(name).collect();
            path.extend((calls > LONGEST_PATH).then(|| format!("({} more)", calls - LONGEST_PATH)));
            path.push(name(kernel));
            path.reverse();
            Some(Reach {
                symbol: variable.variable.name(),
                name: variable.name.clone(),
                size: variable.size,
                path,
            })
        });
        (graph.functions[kernel].name(), reaches.collect())
    };
    graph.kernels.iter().enumerate().map(of_kernel).collect()
}
