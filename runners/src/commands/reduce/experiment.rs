//! One case that can be changed, and the means to run it.

use std::fs;
use std::path::Path;

use harness::spec::{self, Many, Matrix, Shape, SuiteSpec, Test, list, one, text};
use harness::{Case, Form, Stopped, Transcript};
use lowering::{Driver, Language, Lowering, OptLevel, Target, Tool, Toolchain};
use results::{Finding, Status};
use tempfile::TempDir;

use crate::commands::runner::{Runner, temporary_folder, write};
use crate::devices::REFERENCE;
use crate::outcome::Exit;

/// The source of every experiment that starts from IR.
pub(super) const IR_FILE: &str = "reduced.ll";
/// The folder of the files that buffers are read from.
pub(super) const DATA: &str = "data";

#[derive(Clone)]
pub(super) struct Experiment {
    /// The keys at the top of the suite.
    pub heading: SuiteSpec,
    pub test: Test,
    /// The text of [`IR_FILE`], if that is the test's source.
    pub ir: Option<String>,
    pub target: Target,
    pub lowering: Lowering,
    pub opt: OptLevel,
    pub device: String,
}

impl Experiment {
    pub(super) fn suite(&self) -> SuiteSpec {
        let matrix = Matrix::new([self.target], [&self.lowering], [self.opt]);
        SuiteSpec { matrix, ..self.heading.clone() }.test(self.test.clone())
    }

    /// With clang and this lowering, on the reference device.
    pub(super) fn on_sim(&self, lowering: Lowering) -> Self {
        let mut changed = Self { lowering, device: REFERENCE.to_owned(), ..self.clone() };
        for toolchain in changed.heading.toolchains.values_mut() {
            (toolchain.value.compiler, toolchain.value.flags) = (None, None);
        }
        changed
    }

    /// With this IR as its source.
    pub(super) fn starting_from(&self, ir: String) -> Self {
        let SuiteSpec { name, toolchains, .. } = self.heading.clone();
        let heading = SuiteSpec { name, toolchains, ..SuiteSpec::default() };
        let (source, defines) = (one(IR_FILE), Default::default());
        let test =
            Test { source, defines, include: None, flags: None, sdk: None, ..self.test.clone() };
        Self { heading, test, ir: Some(ir), ..self.clone() }
    }

    /// The suite's one toolchain, which this adds if there is none.
    pub(super) fn toolchain_mut(&mut self) -> &mut spec::Toolchain {
        let toolchains = &mut self.heading.toolchains;
        let name = toolchains.keys().next().map_or("changed", String::as_str).to_owned();
        &mut toolchains.entry(name).or_default().value
    }

    /// With more arguments for clang, `opt` or `llc`.
    pub(super) fn with_flags(&self, tool: Tool, flags: &[&str]) -> Self {
        let mut changed = self.clone();
        let given = match tool {
            Tool::Opt => &mut changed.toolchain_mut().opt_flags,
            Tool::Llc => &mut changed.toolchain_mut().flags,
            _ => &mut changed.test.flags,
        };
        let quoted = flags.iter().flat_map(|flag| shlex::try_quote(flag)).map(String::from);
        *given = Some(list(values(given).into_iter().chain(quoted)));
        changed
    }

    /// With one more of LLVM's own options for that tool.
    pub(super) fn with_option(&self, tool: Tool, option: &str) -> Self {
        // Symbols in a crash's backtrace take seconds to find.
        [option, "-disable-symbolication"].iter().fold(self.clone(), |so_far, option| match tool {
            Tool::Clang => so_far.with_flags(tool, &["-mllvm", option]),
            _ => so_far.with_flags(tool, &[option]),
        })
    }

    /// Checking only that it compiles.
    pub(super) fn without_launches(&self) -> Self {
        let mut test = Test { source: self.test.source.clone(), ..Test::new(&*self.test.name, "") };
        test.check_at_least_that_it_compiles();
        Self { test, ..self.clone() }
    }

    /// Ways to check the launches that hold for any IR: against the reference run, in each one of
    /// the buffers that the test checks.
    pub(super) fn against_the_reference(&self) -> Vec<Self> {
        let (lds, code) = Default::default();
        let mut test = Test { lds, code, sanitize: None, ..self.test.clone() };
        let items = test.items_mut().into_iter().enumerate();
        let checked: Vec<_> =
            items.filter_map(|(at, item)| item.expect.as_ref().and(Some(at))).collect();
        let checking = |only: Option<usize>| {
            let mut test = test.clone();
            for (at, item) in test.items_mut().into_iter().enumerate() {
                item.expect = (Some(at) == only).then(|| one("reference"));
                if item.expect.is_none() {
                    (item.tolerance, item.range, item.order) = (None, None, None);
                }
            }
            test.check_at_least_that_it_compiles();
            Self { test, ..self.clone() }
        };
        // A fault shows even where no buffer can be checked.
        checked.into_iter().map(Some).chain([None]).map(checking).collect()
    }
}

fn values(given: &Option<Many>) -> Vec<String> {
    match given.as_ref().map(|given| &given.value) {
        Some(Shape::Scalar(only)) => vec![only.clone()],
        Some(Shape::List(all)) => all.iter().map(|each| each.value.clone()).collect(),
        _ => Vec::new(),
    }
}

/// How an experiment ended.
#[derive(Default)]
pub(super) struct Observation {
    pub findings: Vec<Finding>,
    /// One that was skipped has no findings either.
    pub has_passed: bool,
    pub seconds: f64,
}

/// A folder in which to run experiments on one case.
pub(super) struct Workspace<'a> {
    pub runner: &'a Runner<'a>,
    /// The case, as it failed.
    pub original: Experiment,
    pub toolchain: Toolchain,
    pub compiler: Driver,
    pub language: Language,
    folder: TempDir,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(runner: &'a Runner<'a>, case: &Case<'_>) -> Result<Self, Exit> {
        let (folder, mut heading) = (temporary_folder()?, case.alone());
        let mut test = heading.tests.0.pop().unwrap_or_default().value;
        for (number, file) in test.data_files_mut().into_iter().enumerate() {
            let name = Path::new(&file.value).file_name().unwrap_or_default().display();
            let copy = format!("{DATA}/{number}-{name}");
            fs::create_dir_all(folder.path().join(DATA)).map_err(Exit::unusable)?;
            // A name with a loop's variable in it stands for several files, which stay where they are.
            if fs::copy(&file.value, folder.path().join(&copy)).is_ok() {
                *file = text(copy);
            }
        }
        let (target, lowering, opt) = (case.target, case.lowering_with_full_paths(), case.opt);
        let device = case.device.name.clone();
        Ok(Self {
            runner,
            original: Experiment { heading, test, ir: None, target, lowering, opt, device },
            toolchain: runner.session.toolchain.with(case.overrides()),
            compiler: case.overrides().driver,
            language: case.source().language().map_err(Exit::unusable)?,
            folder,
        })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// One whose kernels no longer fit its launches neither passes nor finds anything.
    pub(super) fn run(&self, experiment: &Experiment) -> Result<Observation, Exit> {
        let suite = self.set_up(experiment)?;
        let results = match self.runner.run(&suite, self.folder(), &[&experiment.device]) {
            Err(Stopped::Mistake(_)) => Vec::new(),
            results => results?,
        };
        let mut observations = results.into_iter().map(|result| Observation {
            has_passed: result.findings.is_empty()
                && (result.status == Status::Pass || result.launched),
            findings: result.findings,
            seconds: result.seconds,
        });
        Ok(observations.next().unwrap_or_default())
    }

    pub(super) fn transcript(&self, experiment: &Experiment) -> Result<Transcript, Exit> {
        Ok(self.runner.transcript(&self.set_up(experiment)?, self.folder(), &experiment.device)?)
    }

    /// The IR after the experiment's lowering, unless that is never reached.
    pub(super) fn ir(&self, experiment: &Experiment) -> Result<Option<String>, Exit> {
        // An older `llc` could not read it in the form that our LLVM prints.
        if self.toolchain.is_chosen(Tool::Llc) && experiment.lowering.is_vendor() {
            let as_text =
                self.is_cpp(experiment).then(|| experiment.with_flags(Tool::Clang, &["-S"]));
            let transcript = self.transcript(as_text.as_ref().unwrap_or(experiment))?;
            if let Some(text) =
                transcript.ir.as_ref().and_then(|file| fs::read_to_string(file).ok())
            {
                return Ok(Some(text));
            }
        }
        let suite = self.set_up(experiment)?;
        let compiler = self.runner.compiler(&suite, self.folder(), &experiment.device)?;
        let ir = compiler.and_then(|compiler| compiler.text(&experiment.lowering, Form::Ir));
        self.runner.session.check_interrupted()?;
        Ok(ir.ok().map(|(text, _)| text))
    }

    /// Whether the experiment starts from HIP or CUDA.
    pub(super) fn is_cpp(&self, experiment: &Experiment) -> bool {
        self.language == Language::Cpp && experiment.ir.is_none()
    }

    fn set_up(&self, experiment: &Experiment) -> Result<SuiteSpec, Exit> {
        experiment.ir.iter().try_for_each(|ir| write(self.folder(), IR_FILE, ir))?;
        Ok(experiment.suite())
    }
}
