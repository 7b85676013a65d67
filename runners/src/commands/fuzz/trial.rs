//! Every check of one program.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Axes, Compiler, Form, Selection, Settings, Suite, Workers};
use itertools::Itertools;
use kernels::fuzz::Program;
use lowering::{Error, Lowering, PASSES};
use results::{CaseResult, Cause, Status};
use tempfile::TempDir;

use super::plan::{OPTIMIZE, Setup};
use crate::outcome::Exit;
use crate::session::Session;

pub(super) const SOURCE: &str = "program.hip";

/// What all trials of a run share.
pub(super) struct Bench<'a> {
    pub workers: &'a dyn Workers,
    pub settings: Settings,
    pub selection: &'a Selection,
}

/// A program on disk.
pub(super) struct Trial<'a> {
    bench: &'a Bench<'a>,
    program: &'a Program,
    folder: TempDir,
}

/// A check that did not hold.
#[derive(Clone)]
pub(super) struct Defect {
    pub kind: Kind,
    pub message: String,
    /// The least that shows it.
    pub setup: Setup,
    pub lowering: Lowering,
    /// An `lds` rule that makes a suite see it, with the name of its test.
    pub rule: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    FrontEnd(Cause),
    /// A pass died, refused the program or produced invalid IR.
    Lowering(Cause),
    /// A second run of a pass changed its output.
    Unstable,
    /// A frugal lowering took more LDS than `vendor`, which may have taken less than the variables do.
    Wasteful {
        has_lost_variables: bool,
    },
    /// The back end failed, or its LDS bytes are not those that were planned.
    Build(Cause),
    /// The reference run failed.
    Reference(Cause),
    Run(Cause),
}

#[derive(Default)]
pub(super) struct Verdict {
    pub cases: Vec<CaseResult>,
    pub defects: Vec<Defect>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(bench: &'a Bench<'a>, program: &'a Program) -> Result<Self, Exit> {
        let folder = TempDir::with_prefix("wavecheck-")
            .map_err(|why| Exit::unusable(format!("cannot make a temporary folder: {why}")))?;
        Ok(Self { bench, program, folder })
    }

    pub(super) fn check(&self, setup: &Setup) -> Result<Verdict, Exit> {
        let (suites, mut defects) = (self.suites(setup)?, Vec::new());
        let lowerings = self.distinct_lowerings(&suites, setup, &mut defects)?;
        let cases = self.run(&suites, &Setup { lowerings, ..setup.clone() })?;
        for case in &cases {
            let (Ok(lowering), devices) = (case.lowering.parse(), vec![case.device.clone()]) else {
                continue;
            };
            let setup = &Setup { devices, ..setup.clone() };
            if let Some(cause) = case.cause.filter(|_| case.status.fails_the_run()) {
                let kind = match cause {
                    Cause::Lds => Kind::Build(cause),
                    _ if case.launched => Kind::Run(cause),
                    _ if case.race_check.is_some() => Kind::Reference(cause),
                    _ => Kind::Build(cause),
                };
                let message = case.message.clone().unwrap_or_default();
                defects.push(Defect::new(kind, message, setup, &lowering));
            } else {
                defects.extend(waste(case, &cases, setup, &lowering));
            }
        }
        Ok(Verdict { cases, defects })
    }

    /// The machine code in which the defect showed, or nothing if that cannot be had.
    pub(super) fn assembly(&self, defect: &Defect) -> Result<String, Exit> {
        let compiler = self.compiler(&self.suites(&defect.setup)?)?;
        let text = compiler.and_then(|compiler| compiler.text(&defect.lowering, Form::Assembly));
        Ok(text.unwrap_or_default().0)
    }

    fn suites(&self, setup: &Setup) -> Result<[Suite; 1], Exit> {
        let file = write_suite(self.folder.path(), self.program, setup, "", None)?;
        Ok([Suite::load(&file, "fuzz", &Session::usage(Axes::default()))?])
    }

    fn compiler(&self, suites: &[Suite]) -> Result<Result<Compiler<'_>, Error>, Exit> {
        let cases = self.bench.selection.cases(suites)?;
        let case = cases.first().ok_or_else(|| Exit::unusable("a program has no case"))?;
        Ok(Compiler::of_case(self.bench.workers, self.bench.settings.timeout, case))
    }

    /// Checks the passes' output, and keeps one lowering for each different output.
    fn distinct_lowerings(
        &self,
        suites: &[Suite],
        setup: &Setup,
        defects: &mut Vec<Defect>,
    ) -> Result<Vec<Lowering>, Exit> {
        let compiler = match self.compiler(suites)? {
            Ok(compiler) => compiler,
            Err(error) => {
                defects.push(Defect::of_error(error, Kind::FrontEnd, setup, &Lowering::default())?);
                return Ok(Vec::new());
            }
        };
        let text = |lowering: &Lowering| compiler.text(lowering, Form::Ir).map(|(text, _)| text);
        let mut outputs = Vec::new();
        for lowering in &setup.lowerings {
            let again = || repeated(lowering).as_ref().map(text).transpose();
            match text(lowering).and_then(|once| Ok((once, again()?))) {
                Ok((once, again)) => {
                    let change =
                        again.filter(|again| *again != once).map(|it| first_difference(&once, &it));
                    defects
                        .extend(change.map(|it| Defect::new(Kind::Unstable, it, setup, lowering)));
                    outputs.push((lowering, once));
                }
                Err(error) => {
                    defects.push(Defect::of_error(error, Kind::Lowering, setup, lowering)?)
                }
            }
        }
        let distinct = outputs.iter().unique_by(|(lowering, text)| (is_frugal(lowering), text));
        Ok(distinct.map(|&(lowering, _)| lowering.clone()).collect())
    }

    fn run(&self, suites: &[Suite], setup: &Setup) -> Result<Vec<CaseResult>, Exit> {
        let mut results = Vec::new();
        if setup.lowerings.is_empty() {
            return Ok(results);
        }
        let on = |name: &String| Selection {
            axes: Axes { lowerings: setup.lowerings.clone(), ..Axes::default() },
            only: Some(name.clone()),
            ..self.bench.selection.clone()
        };
        let selections = setup.devices.iter().map(on).collect_vec();
        let cases: Vec<_> =
            selections.iter().map(|it| it.cases(suites)).flatten_ok().try_collect()?;
        harness::run(&cases, &self.bench.settings, self.bench.workers, |result| {
            results.push(result)
        })?;
        // They arrive as they finish, and which defect comes first must not depend on that.
        results
            .sort_by_cached_key(|result| cases.iter().position(|case| case.key() == result.key()));
        Ok(results)
    }
}

/// Whether the lowering promises to take no more LDS than `vendor`.
fn is_frugal(lowering: &Lowering) -> bool {
    ["lds-packed", "full"].contains(&lowering.to_string().as_str())
}

/// The lowering twice over, if it is one pass of ours. Only those promise a stable output.
fn repeated(lowering: &Lowering) -> Option<Lowering> {
    let name = lowering.to_string();
    let is_ours = PASSES.iter().any(|pass| pass.name() == name) && name != OPTIMIZE;
    format!("{name}+{name}").parse().ok().filter(|_| is_ours && *lowering != Lowering::default())
}

impl Defect {
    fn new(kind: Kind, message: String, setup: &Setup, lowering: &Lowering) -> Self {
        let baseline = matches!(kind, Kind::Wasteful { .. }).then(Lowering::default);
        let lowerings = baseline.into_iter().chain([lowering.clone()]).collect();
        let setup = Setup { lowerings, ..setup.clone() };
        Self { kind, message, setup, lowering: lowering.clone(), rule: None }
    }

    fn of_error(
        error: Error,
        kind: fn(Cause) -> Kind,
        setup: &Setup,
        lowering: &Lowering,
    ) -> Result<Self, Exit> {
        let cause = match error {
            Error::Toolchain(why) => return Err(Exit::unusable(why)),
            Error::Crashed(_) => Cause::Crash,
            _ => Cause::Compile,
        };
        Ok(Self::new(kind(cause), error.to_string(), setup, lowering))
    }
}

fn waste(
    case: &CaseResult,
    all: &[CaseResult],
    setup: &Setup,
    lowering: &Lowering,
) -> Option<Defect> {
    let vendor = Lowering::default().to_string();
    let baseline = all.iter().find(|other| {
        other.lowering == vendor && other.test == case.test && other.status == Status::Pass
    })?;
    let (bytes, most, kernel) = (case.lds.reported?, baseline.lds.reported?, &case.test);
    (is_frugal(lowering) && bytes > most).then(|| {
        let message = format!("`{kernel}` takes {bytes} bytes of LDS, and {most} under vendor");
        let rule = Some((kernel.clone(), format!("lds: [{{ max: {most} }}]")));
        let has_lost_variables = most < case.lds.layout.iter().map(|variable| variable.size).sum();
        Defect {
            rule,
            ..Defect::new(Kind::Wasteful { has_lost_variables }, message, setup, lowering)
        }
    })
}

fn first_difference(once: &str, again: &str) -> String {
    let pairs = once.lines().zip_longest(again.lines()).map(|pair| pair.or("", ""));
    let (before, after) = pairs.into_iter().find(|(a, b)| a != b).unwrap_or_default();
    format!("a second run changes the output\n- {before}\n+ {after}")
}

/// Writes the source and a suite file that starts with the comment `about`, and returns the latter.
pub(super) fn write_suite(
    folder: &Path,
    program: &Program,
    Setup { target, opt, flags, lowerings, .. }: &Setup,
    about: &str,
    rule: Option<&(String, String)>,
) -> Result<PathBuf, Exit> {
    let comment =
        about.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " "))).join("");
    let lowerings = lowerings.iter().join(", ");
    let matrix = format!("matrix: {{ target: {target}, lowering: [{lowerings}], opt: {opt} }}");
    let flags =
        program.clang_flags().into_iter().chain(flags.split_whitespace().map(str::to_owned));
    let flags = format!("flags: [{}]\n", flags.format(", "));
    let tests = program
        .tests(SOURCE, |name| rule.filter(|(test, _)| test == name).map(|(_, keys)| keys.clone()));
    let file = folder.join("fuzz.yaml");
    write(&folder.join(SOURCE), &program.source())?;
    write(&file, &format!("{comment}{matrix}\n{flags}{tests}"))?;
    Ok(file)
}

fn write(path: &Path, text: &str) -> Result<(), Exit> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, text))
        .map_err(|why| Exit::unusable(format!("cannot write {}: {why}", path.display())))
}
