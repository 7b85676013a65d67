//! Running passes in order.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::PASSES;
use crate::Error;
use crate::ir::{Machine, Module};
use crate::layout::Plan;
use crate::names::{UnknownName, look_up, serde_as_text};

/// What a pass works on.
pub(crate) struct Unit<'a> {
    pub module: &'a mut Module,
    pub machine: &'a Machine,
    /// The LDS layout, once a pass has decided it.
    pub plan: Option<Plan>,
}

/// A named change to a module.
#[derive(Debug)]
pub struct Pass {
    name: &'static str,
    run: fn(&mut Unit<'_>) -> Result<(), Error>,
}

impl Pass {
    pub(super) const fn new(
        name: &'static str,
        run: fn(&mut Unit<'_>) -> Result<(), Error>,
    ) -> Self {
        Self { name, run }
    }

    /// What a lowering calls it.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// Passes to run in order, written as their names joined by `+`. The default is `vendor`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lowering {
    /// Positions in [`PASSES`].
    passes: Vec<usize>,
}

impl Lowering {
    /// Runs the passes, and returns the LDS layout if one of them decided it.
    ///
    /// After an error the module may be half changed.
    pub fn run(&self, module: &mut Module, machine: &Machine) -> Result<Option<Plan>, Error> {
        let mut unit = Unit { module, machine, plan: None };
        for pass in self.passes.iter().map(|&at| &PASSES[at]) {
            (pass.run)(&mut unit)?;
            unit.module.sweep();
            unit.module.verify().map_err(|why| {
                Error::Crashed(format!("`{}` produced invalid IR: {why}", pass.name))
            })?;
        }
        Ok(unit.plan)
    }
}

impl Default for Lowering {
    fn default() -> Self {
        Self { passes: vec![0] }
    }
}

impl FromStr for Lowering {
    type Err = UnknownName;

    fn from_str(names: &str) -> Result<Self, UnknownName> {
        let passes = names
            .split('+')
            .map(|name| look_up("pass", name, 0..PASSES.len(), |&at| PASSES[at].name));
        Ok(Self { passes: passes.try_collect()? })
    }
}

impl fmt::Display for Lowering {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.passes.iter().map(|&at| PASSES[at].name).join("+"))
    }
}

serde_as_text!(Lowering);
