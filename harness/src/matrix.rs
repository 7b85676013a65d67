//! From suites to the cases of a run, each with its device.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use device::DeviceInfo;
use itertools::{Itertools, iproduct};
use lowering::{Lowering, OptLevel, Overrides, Source, Target, Tool, Toolchain};
use results::{CaseResult, Key, Shard};
use wildmatch::WildMatch;
use xxhash_rust::xxh3::xxh3_64;

use crate::mistake::Mistake;
use crate::suite::{
    Axes, Facts, MOST_COMBINATIONS, NamedToolchain, Suite, TargetChoice, Test, Variant,
};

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
    /// The version of each toolchain's `llc`, where it has its own.
    pub llc_versions: HashMap<Overrides, String>,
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
    /// Whether its toolchain has its own `llc`, or flags for one.
    pub(crate) tests_a_back_end: bool,
}

/// One combination of a test's axes.
struct Point<'a, 'l> {
    suite: &'a Suite,
    test: &'a Test,
    variant: &'a Variant,
    toolchain: &'a NamedToolchain,
    target: TargetChoice,
    lowering: &'l Lowering,
    opt: OptLevel,
}

impl Point<'_, '_> {
    fn id(&self) -> String {
        let Self { suite, test, variant, toolchain, target, lowering, opt } = self;
        let mut id = format!("{}/{}[{target},{lowering},{opt}", suite.name, test.name);
        toolchain.name.iter().for_each(|name| _ = write!(id, ",toolchain={name}"));
        variant.params.iter().for_each(|(name, value)| _ = write!(id, ",{name}={value}"));
        id + "]"
    }
}

impl Selection {
    /// The cases, in the order of the files.
    pub fn cases<'a>(&'a self, suites: &'a [Suite]) -> Result<Vec<Case<'a>>, Mistake> {
        if let Some(name) = suites.iter().map(|suite| &suite.name).duplicates().next() {
            return Err(Mistake::new(format!(
                "two suites are called `{name}`, so their cases could not be told apart"
            )));
        }
        let is_installed = self.toolchain == self.toolchain.independent();
        let (mut cases, mut back_ends) = (Vec::new(), HashMap::new());
        self.for_each_point(suites, |id, point| {
            let Point { suite, test, variant, toolchain, target, lowering, opt } = point;
            let TargetChoice::Named(target) = target else { return Ok(()) };
            let overrides = &*toolchain.overrides;
            let (llvm, tests_a_back_end) =
                back_ends.entry(overrides).or_insert_with(|| self.back_end(overrides)).clone();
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
                llvm,
                has_installed_tools: is_installed && *overrides == Overrides::default(),
                tests_a_back_end,
            };
            if !test.exclude.iter().any(|when| case.with_facts(|facts| when.matches(facts))) {
                variant.program.fit(target).map_err(|problem| suite.mistake(problem))?;
                cases.push(case);
            }
            Ok(())
        })?;
        Ok(cases)
    }

    /// The results of the tests that have no case, since their only target is `native`.
    pub fn skipped_for_want_of_a_gpu(&self, suites: &[Suite]) -> Result<Vec<CaseResult>, Mistake> {
        let mut results = Vec::new();
        let mut tests = suites.iter().flat_map(|suite| &suite.tests);
        if !tests.any(|test| self.axes_of(test).targets == [TargetChoice::Native]) {
            return Ok(results);
        }
        self.for_each_point(suites, |id, point| {
            results.extend((point.target == TargetChoice::Native).then(|| CaseResult {
                id,
                suite: point.suite.name.clone(),
                test: point.test.name.clone(),
                target: point.target.to_string(),
                lowering: point.lowering.to_string(),
                opt: point.opt.to_string(),
                toolchain: point.toolchain.name.clone(),
                params: point.variant.params.clone(),
                device: results::NO_DEVICE.to_owned(),
                message: Some("the only target is `native`, and no GPU was found".to_owned()),
                ..CaseResult::default()
            }));
            Ok(())
        })?;
        Ok(results)
    }

    /// Visits each point that the filters and the shard keep, with its id.
    fn for_each_point<'a>(
        &self,
        suites: &'a [Suite],
        mut visit: impl FnMut(String, Point<'a, '_>) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let glob = |glob: &String| match glob.contains(['*', '?']) {
            true => WildMatch::new(glob),
            false => WildMatch::new(&format!("*{glob}*")),
        };
        let globs = self.filters.iter().map(glob).collect_vec();
        // By the id alone, so that a case stays in its shard when others are added or skipped.
        let is_wanted = |id: &str| {
            (globs.is_empty() || globs.iter().any(|glob| glob.matches(id)))
                && self.shard.is_none_or(|it| xxh3_64(id.as_bytes()) % it.count + 1 == it.index)
        };
        let mut expanded = 0usize;
        for (suite, test) in
            suites.iter().flat_map(|it| it.tests.iter().map(move |test| (it, test)))
        {
            let Axes { targets, lowerings, opts } = self.axes_of(test);
            let (variants, toolchains) = (&test.variants, &test.toolchains);
            expanded +=
                variants.len() * toolchains.len() * targets.len() * opts.len() * lowerings.len();
            if targets.is_empty() {
                let advice = "add `matrix: { target: [gfx942, sm_90] }`, or pass --target";
                return Err(
                    suite.mistake(test.span.problem("this test has no target").advise(advice))
                );
            } else if expanded > MOST_COMBINATIONS {
                let why =
                    format!("with this test, the run has more than {MOST_COMBINATIONS} cases");
                return Err(suite.mistake(test.span.problem(why)));
            }
            for (variant, toolchain, &target, &opt, lowering) in
                iproduct!(variants, toolchains, &targets, &opts, &lowerings)
            {
                let point = Point { suite, test, variant, toolchain, target, lowering, opt };
                Some(point.id())
                    .filter(|id| is_wanted(id))
                    .map_or(Ok(()), |id| visit(id, point))?;
            }
        }
        Ok(())
    }

    /// The test's axes in this run. `native` stays only if it is all that there is, and has no GPU.
    fn axes_of(&self, test: &Test) -> Axes {
        let axes = self.axes.or(&test.axes);
        let targets = axes.targets.iter().flat_map(|&choice| self.resolve(choice));
        Axes { targets: targets.map(TargetChoice::Named).collect(), ..Axes::default() }.or(&axes)
    }

    /// The version of LLVM that generates a toolchain's code, and whether that is under test.
    fn back_end(&self, overrides: &Overrides) -> (Arc<str>, bool) {
        let version = self.llc_versions.get(overrides).cloned();
        let is_own = self.toolchain.with(overrides).is_chosen(Tool::Llc);
        (
            version.unwrap_or_else(lowering::ir::llvm_version).into(),
            is_own || !overrides.flags.is_empty(),
        )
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

    /// Whether its own host code makes the launches.
    pub fn is_a_program(&self) -> bool {
        self.variant.whole.is_some()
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
