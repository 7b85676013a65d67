//! The state that the parts of the source share while they are written.

use std::collections::{BTreeMap, BTreeSet};

use crate::fuzz::syntax::{Dispatch, FunctionId, Module, VariableId};

/// Those of a device function that takes no struct, and of every method.
pub(super) const PARAMETERS: &str = "unsigned sum, unsigned n, unsigned* p";

pub(super) type Lines = Vec<String>;

pub(super) struct Writer<'a> {
    pub module: &'a Module,
    /// The function being written.
    pub function: FunctionId,
    /// The loops around the statement being written.
    pub loops: usize,
    /// The functions that name each variable.
    pub users: BTreeMap<VariableId, BTreeSet<FunctionId>>,
    /// What has to be declared at the top of the file, in order.
    pub helpers: Vec<String>,
    /// The different indirect calls. A position here ends the names of that call's declarations.
    pub indirect_calls: Vec<(Dispatch, [FunctionId; 2])>,
    /// Those declarations, which come after the functions' prototypes.
    pub tables_and_classes: Vec<String>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self {
            module,
            function: 0,
            loops: 0,
            users: BTreeMap::new(),
            helpers: Vec::new(),
            indirect_calls: Vec::new(),
            tables_and_classes: Vec::new(),
        }
    }

    /// Has `helper` declared at the top of the file.
    pub(super) fn require(&mut self, helper: &str) {
        self.helpers.push(helper.to_owned());
    }
}

/// `lines` in braces, after `head`.
pub(super) fn braced(head: &str, lines: Lines) -> Lines {
    let opening = format!("{head} {{").trim_start().to_owned();
    let inner = lines.into_iter().map(|line| format!("  {line}"));
    [opening].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}
