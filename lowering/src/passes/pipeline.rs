//! Running passes in order.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use itertools::Itertools;

use super::PASSES;
use crate::analysis::Context;
use crate::ir::{Machine, Module};
use crate::layout::Plan;
use crate::names::{UnknownName, look_up, serde_as_text};
use crate::rewrite::{Placement, place};
use crate::{Error, Toolchain};

/// What a pass works on.
pub(crate) struct Unit<'a> {
    pub module: &'a mut Module,
    pub machine: &'a Machine,
    /// The LDS layout, once a pass has decided it.
    pub plan: Option<Plan>,
}

impl Unit<'_> {
    /// Lays out the module's LDS as `decide` says. The first layout stands.
    pub(crate) fn place(
        &mut self,
        decide: impl for<'m> FnOnce(&Context<'m>) -> Placement,
    ) -> Result<(), Error> {
        let plan = place(self.module, self.machine, decide)?;
        self.plan = self.plan.take().or(plan);
        Ok(())
    }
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
///
/// `llvm:gvn` is one of LLVM's passes, and `llvm:my-pass@plugin.so` is one from a pass plugin.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lowering {
    stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Stage {
    /// A position in [`PASSES`].
    Own(usize),
    /// What `opt -passes` takes.
    Llvm { pipeline: String, plugin: Option<PathBuf> },
}

const VENDOR: Stage = Stage::Own(0);

impl Lowering {
    /// Runs the passes, and returns the LDS layout if one of them decided it.
    ///
    /// After an error the module may be half changed.
    pub fn run(&self, module: &mut Module, machine: &Machine) -> Result<Option<Plan>, Error> {
        self.run_with(module, machine, &Toolchain::find(None))
    }

    pub(crate) fn run_with(
        &self,
        module: &mut Module,
        machine: &Machine,
        toolchain: &Toolchain,
    ) -> Result<Option<Plan>, Error> {
        let mut unit = Unit { module, machine, plan: None };
        for stage in &self.stages {
            match stage {
                Stage::Own(at) => (PASSES[*at].run)(&mut unit)?,
                Stage::Llvm { pipeline, plugin } => {
                    toolchain.run_passes(unit.module, machine, pipeline, plugin.as_deref())?
                }
            }
            unit.module.sweep();
            unit.module
                .verify()
                .map_err(|why| Error::Crashed(format!("`{stage}` produced invalid IR: {why}")))?;
        }
        Ok(unit.plan)
    }

    /// Whether it leaves everything to the back end.
    pub fn is_vendor(&self) -> bool {
        self.stages.iter().all(|stage| *stage == VENDOR)
    }

    /// What `opt -passes` calls `pipeline`, perhaps from a plugin.
    pub fn llvm(pipeline: &str, plugin: Option<PathBuf>) -> Self {
        Self { stages: vec![Stage::Llvm { pipeline: pipeline.to_owned(), plugin }] }
    }

    /// The pipeline and the plugin, if it is one `llvm:` pass.
    pub fn llvm_pipeline(&self) -> Option<(&str, Option<&Path>)> {
        match &self.stages[..] {
            [Stage::Llvm { pipeline, plugin }] => Some((pipeline, plugin.as_deref())),
            _ => None,
        }
    }

    /// Each of its passes, as a lowering of its own.
    pub fn passes(&self) -> impl Iterator<Item = Self> {
        self.stages.iter().map(|stage| Self { stages: vec![stage.clone()] })
    }

    /// The pass plugins that it loads.
    pub fn plugins(&self) -> impl Iterator<Item = &Path> {
        self.stages.iter().filter_map(|stage| match stage {
            Stage::Llvm { plugin, .. } => plugin.as_deref(),
            Stage::Own(_) => None,
        })
    }

    /// The same lowering, with each plugin taken from `folder` if it is there.
    pub fn with_plugins_from(mut self, folder: &Path) -> Self {
        for stage in &mut self.stages {
            if let Stage::Llvm { plugin: Some(path), .. } = stage
                && folder.join(&path).is_file()
            {
                *path = folder.join(&path);
            }
        }
        self
    }
}

impl Default for Lowering {
    fn default() -> Self {
        Self { stages: vec![VENDOR] }
    }
}

/// One lowering after the other. With none, it is `vendor`.
impl FromIterator<Self> for Lowering {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let stages = parts.into_iter().flat_map(|part| part.stages).collect_vec();
        if stages.is_empty() { Self::default() } else { Self { stages } }
    }
}

impl FromStr for Lowering {
    type Err = UnknownName;

    fn from_str(names: &str) -> Result<Self, UnknownName> {
        Ok(Self { stages: names.split('+').map(Stage::parse).try_collect()? })
    }
}

impl fmt::Display for Lowering {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.stages.iter().join("+"))
    }
}

serde_as_text!(Lowering);

impl Stage {
    fn parse(name: &str) -> Result<Self, UnknownName> {
        let Some(rest) = name.trim().strip_prefix("llvm:") else {
            return look_up("pass", name, 0..PASSES.len(), |&at| PASSES[at].name).map(Self::Own);
        };
        let (pipeline, plugin) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        if pipeline.is_empty() || plugin == Some("") {
            let advice = "write `llvm:PASS` or `llvm:PASS@PLUGIN`".to_owned();
            return Err(UnknownName { what: "pass", name: name.to_owned(), advice });
        }
        Ok(Self::Llvm { pipeline: pipeline.to_owned(), plugin: plugin.map(PathBuf::from) })
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(at) => out.write_str(PASSES[*at].name),
            Self::Llvm { pipeline, plugin: None } => write!(out, "llvm:{pipeline}"),
            Self::Llvm { pipeline, plugin: Some(path) } => {
                write!(out, "llvm:{pipeline}@{}", path.display())
            }
        }
    }
}
