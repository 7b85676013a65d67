//! From suites to the cases of a run, each with its device.

use std::collections::HashMap;
use std::fmt::Write;
use std::str::FromStr;
use std::sync::Arc;

use device::DeviceInfo;
use itertools::{Itertools, iproduct};
use lowering::names::UnknownName;
use lowering::{Lowering, OptLevel, Overrides, Source, Target, Tool, Toolchain};
use results::{Key, Shard};
use wildmatch::WildMatch;
use xxhash_rust::xxh3::xxh3_64;

use crate::suite::{Facts, MOST_COMBINATIONS, NamedToolchain, Test, Variant};
use crate::{Axes, Mistake, Suite};

/// A value of the `target` axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetChoice {
    /// The architecture of each GPU that is attached.
    Native,
    Named(Target),
}

impl FromStr for TargetChoice {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        if name.trim().eq_ignore_ascii_case("native") {
            Ok(Self::Native)
        } else {
            name.parse().map(Self::Named)
        }
    }
}

/// Which cases to take from suites, and where to run them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Axes that replace the suites' own.
    pub axes: Axes,
    /// Globs of which an id must match one. One without `*` or `?` matches anywhere in the id.
    pub filters: Vec<String>,
    pub shard: Option<Shard>,
    /// Every device that was found, the preferred ones first.
    pub devices: Vec<DeviceInfo>,
    /// The only kind of device to use, if one was asked for by name.
    pub only: Option<String>,
    /// What a suite's named toolchains start from.
    pub toolchain: Toolchain,
}

/// One test, compiled one way.
#[derive(Debug)]
pub struct Case<'a> {
    /// Such as `reduce/sum[gfx942,lds-args,O2,BLOCK=64]`.
    pub id: String,
    /// The first device that can load the target; failing that, the one that was asked for.
    pub device: &'a DeviceInfo,
    pub(crate) suite: &'a Suite,
    pub(crate) test: &'a Test,
    pub(crate) variant: &'a Variant,
    pub target: Target,
    pub lowering: Lowering,
    pub opt: OptLevel,
    pub(crate) toolchain: &'a NamedToolchain,
    /// The version of the LLVM that generates its code.
    llvm: Arc<str>,
    /// Whether neither the suite nor the command line changes the toolchain.
    pub(crate) has_installed_tools: bool,
}

impl Selection {
    /// The cases, in the order of the files.
    pub fn cases<'a>(&'a self, suites: &'a [Suite]) -> Result<Vec<Case<'a>>, Mistake> {
        if let Some(name) = suites.iter().map(|suite| &suite.name).duplicates().next() {
            return Err(Mistake::new(format!(
                "two suites are called `{name}`, so their cases could not be told apart"
            )));
        }
        let globs = self
            .filters
            .iter()
            .map(|glob| {
                if glob.contains(['*', '?']) {
                    WildMatch::new(glob)
                } else {
                    WildMatch::new(&format!("*{glob}*"))
                }
            })
            .collect_vec();
        // By the id alone, so that a case stays in its shard when others are added or skipped.
        let is_wanted = |id: &str| {
            (globs.is_empty() || globs.iter().any(|glob| glob.matches(id)))
                && self
                    .shard
                    .is_none_or(|shard| xxh3_64(id.as_bytes()) % shard.count + 1 == shard.index)
        };
        let is_installed = self.toolchain == self.toolchain.independent();
        let mut versions = HashMap::new();
        let defaults = Axes {
            targets: Vec::new(),
            lowerings: vec![Lowering::default()],
            opts: vec![OptLevel::default()],
        };
        let (mut cases, mut expanded) = (Vec::new(), 0usize);
        for (suite, test) in
            suites.iter().flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)))
        {
            let Axes { targets, lowerings, opts } = self.axes.or(&test.axes).or(&defaults);
            if targets.is_empty() {
                let problem = test.span.problem("this test has no target");
                return Err(suite.mistake(
                    problem.advise("add `matrix: { target: [gfx942, sm_90] }`, or pass --target"),
                ));
            }
            let targets =
                targets.into_iter().flat_map(|choice| self.resolve(choice)).unique().collect_vec();
            let (lowerings, opts) = (
                lowerings.into_iter().unique().collect_vec(),
                opts.into_iter().unique().collect_vec(),
            );
            expanded += test.variants.len()
                * targets.len()
                * lowerings.len()
                * opts.len()
                * test.toolchains.len();
            if expanded > MOST_COMBINATIONS {
                return Err(suite.mistake(test.span.problem(format!(
                    "with this test, the run has more than {MOST_COMBINATIONS} cases"
                ))));
            }
            for (variant, toolchain, &target, &opt, lowering) in
                iproduct!(&test.variants, &test.toolchains, &targets, &opts, &lowerings)
            {
                let mut id = format!("{}/{}[{target},{lowering},{opt}", suite.name, test.name);
                toolchain.name.iter().for_each(|name| _ = write!(id, ",toolchain={name}"));
                variant.params.iter().for_each(|(name, value)| _ = write!(id, ",{name}={value}"));
                id.push(']');
                if is_wanted(&id) {
                    let case = Case {
                        id,
                        device: self.device_for(target)?,
                        suite,
                        test,
                        variant,
                        target,
                        lowering: lowering.clone(),
                        opt,
                        toolchain,
                        has_installed_tools: is_installed
                            && *toolchain.overrides == Overrides::default(),
                        llvm: Arc::clone(
                            versions
                                .entry(&toolchain.overrides)
                                .or_insert_with(|| self.llvm_version(&toolchain.overrides)),
                        ),
                    };
                    let is_excluded = !test.exclude.is_empty()
                        && case.with_facts(|facts| {
                            test.exclude.iter().any(|when| when.matches(facts))
                        });
                    cases.extend((!is_excluded).then_some(case));
                }
            }
        }
        Ok(cases)
    }

    fn llvm_version(&self, overrides: &Overrides) -> Arc<str> {
        let toolchain = self.toolchain.with(overrides);
        let theirs = toolchain.is_chosen(Tool::Llc).then(|| toolchain.version(Tool::Llc).ok());
        theirs.flatten().unwrap_or_else(lowering::ir::llvm_version).into()
    }

    /// The targets that a value of the axis stands for.
    pub fn resolve(&self, choice: TargetChoice) -> Vec<Target> {
        match choice {
            TargetChoice::Named(target) => vec![target],
            TargetChoice::Native => self
                .devices
                .iter()
                .filter_map(|device| device.gpu.as_ref()?.architecture.parse().ok())
                .collect(),
        }
    }

    fn device_for(&self, target: Target) -> Result<&DeviceInfo, Mistake> {
        let mut allowed = self
            .devices
            .iter()
            .filter(|device| self.only.as_ref().is_none_or(|name| *name == device.name));
        let able = allowed.clone().find(|device| device.can_load(target));
        able.or_else(|| allowed.next()).ok_or_else(|| Mistake::new("there is no device to run on"))
    }
}

impl Case<'_> {
    /// Its file, with the macros and flags.
    pub fn source(&self) -> &Source {
        &self.variant.source
    }

    /// The key that its result will have.
    pub fn key(&self) -> Key<'_> {
        (&self.id, &self.device.name)
    }

    /// Asks `question` of what is true of this case.
    pub(crate) fn with_facts<T>(&self, question: impl FnOnce(&Facts<'_>) -> T) -> T {
        let (target, lowering) = (self.target.to_string(), self.lowering.to_string());
        question(&Facts {
            axes: [
                &target,
                &lowering,
                self.opt.name(),
                self.toolchain.label(),
                &self.device.name,
                &self.llvm,
            ],
            params: &self.variant.params,
        })
    }
}
