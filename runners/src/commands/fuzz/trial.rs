//! Every check of one program.

use harness::{Compiler, Form};
use itertools::Itertools;
use kernels::fuzz::Program;
use lowering::{Driver, Error, Lowering, PASSES};
use results::{CaseResult, Cause, Stage, Status};
use tempfile::TempDir;

use super::defect::{Defect, Kind};
use super::plan::OPTIMIZE;
use super::setup::{SOURCE, Setup};
use crate::commands::culprit::{Culprit, FailedCase};
use crate::commands::runner::{Runner, temporary_folder, write};
use crate::devices::REFERENCE;
use crate::outcome::Exit;

/// A program on disk, which can be checked under any setup.
pub(super) struct Trial<'a> {
    pub program: &'a Program,
    runner: &'a Runner<'a>,
    folder: TempDir,
}

pub(super) struct Verdict {
    pub cases: Vec<CaseResult>,
    pub defects: Vec<Defect>,
}

impl Verdict {
    /// Whether the program ran and was right. One that was skipped has no defects either.
    pub(super) fn has_passed(&self) -> bool {
        self.defects.is_empty()
            && !self.cases.is_empty()
            && self.cases.iter().all(|case| case.launched)
    }
}

impl<'a> Trial<'a> {
    pub(super) fn new(runner: &'a Runner<'a>, program: &'a Program) -> Result<Self, Exit> {
        let folder = temporary_folder()?;
        write(folder.path(), SOURCE, &program.source())?;
        Ok(Self { program, runner, folder })
    }

    pub(super) fn check(&self, setup: &Setup) -> Result<Verdict, Exit> {
        let mut defects = Vec::new();
        let lowerings = match setup.compiler {
            Driver::Clang => self.check_passes(setup, &mut defects)?,
            Driver::Nvcc | Driver::Hipcc => setup.lowerings.clone(),
        };
        if lowerings.is_empty() {
            return Ok(Verdict { cases: Vec::new(), defects });
        }
        let suite = Setup { lowerings, ..setup.clone() }.suite(self.program);
        let cases = self.runner.run(&suite, self.folder.path(), &setup.devices)?;
        for case in &cases {
            let Ok(lowering) = case.lowering.parse() else { continue };
            let kind = match case.findings.first() {
                Some(finding) => Some(Kind::Finding(finding.clone())),
                None if promises_no_more_lds(&lowering) => more_lds_than_vendor(case, &cases),
                None => None,
            };
            let setup = Setup { devices: vec![case.device.clone()], ..setup.clone() };
            defects.extend(kind.map(|kind| Defect::new(kind, &lowering, &setup)));
        }
        Ok(Verdict { cases, defects })
    }

    pub(super) fn culprit(&self, defect: &Defect) -> Result<Culprit, Exit> {
        let Defect { lowering, setup, .. } = defect;
        let finding = match &defect.kind {
            Kind::Finding(finding) => finding,
            Kind::Unstable { .. } => {
                return Ok(Culprit::Pass { name: lowering.to_string(), position: 0 });
            }
            Kind::MoreLds { .. } => return Ok(Culprit::Layout(lowering.clone())),
        };
        let device = setup.device();
        let case =
            FailedCase { finding, compiler: setup.compiler, opt: setup.opt, lowering, device };
        case.culprit(|opt, lowering| {
            let (lowerings, devices) = (vec![lowering], vec![REFERENCE.to_owned()]);
            let rerun = Setup { compiler: Driver::Clang, opt, lowerings, devices, ..setup.clone() };
            Ok(self.check(&rerun)?.defects.iter().filter_map(Defect::finding).cloned().collect())
        })
    }

    /// The lowered IR or the machine code in which the defect showed, or nothing if there is none.
    pub(super) fn text(&self, defect: &Defect, form: Form) -> Result<String, Exit> {
        let compiler = self.compiler(&defect.setup)?;
        let text = compiler.and_then(|compiler| compiler.text(&defect.lowering, form));
        Ok(text.unwrap_or_default().0)
    }

    fn compiler(&self, setup: &Setup) -> Result<Result<Compiler<'a>, Error>, Exit> {
        Ok(self.runner.compiler(&setup.suite(self.program), self.folder.path(), setup.device())?)
    }

    /// Checks that each lowering gives valid and stable IR. Returns those that are worth running:
    /// one for each different output.
    fn check_passes(
        &self,
        setup: &Setup,
        defects: &mut Vec<Defect>,
    ) -> Result<Vec<Lowering>, Exit> {
        let compiler = match self.compiler(setup)? {
            Ok(compiler) => compiler,
            Err(error) => {
                let kind = failure_of(Stage::FrontEnd, error)?;
                defects.push(Defect::new(kind, &Lowering::default(), setup));
                return Ok(Vec::new());
            }
        };
        let lower = |lowering: &Lowering| compiler.text(lowering, Form::Ir).map(|(text, _)| text);
        let mut outputs = Vec::new();
        for lowering in &setup.lowerings {
            let once_and_twice = lower(lowering)
                .and_then(|once| Ok((once, doubled(lowering).as_ref().map(lower).transpose()?)));
            let kind = match once_and_twice {
                Ok((once, twice)) => {
                    let change = twice.and_then(|twice| first_change(&once, &twice));
                    outputs.push((lowering, once));
                    change
                }
                Err(error) => Some(failure_of(Stage::Lowering, error)?),
            };
            defects.extend(kind.map(|kind| Defect::new(kind, lowering, setup)));
        }
        // The promise about LDS is checked only for a lowering that runs.
        let distinct =
            outputs.iter().unique_by(|(lowering, ir)| (promises_no_more_lds(lowering), ir));
        Ok(distinct.map(|&(lowering, _)| lowering.clone()).collect())
    }
}

/// Whether the lowering promises to take no more LDS than `vendor`.
fn promises_no_more_lds(lowering: &Lowering) -> bool {
    ["lds-packed", "full"].contains(&lowering.to_string().as_str())
}

/// The lowering twice over, if it is one pass of ours. Only those promise a stable output.
fn doubled(lowering: &Lowering) -> Option<Lowering> {
    let name = lowering.to_string();
    let is_ours = PASSES.iter().any(|pass| pass.name() == name) && name != OPTIMIZE;
    format!("{name}+{name}").parse().ok().filter(|_| is_ours && *lowering != Lowering::default())
}

/// A compiler's error as a defect. A missing tool is no fault of the program's, and ends the run.
fn failure_of(stage: Stage, error: Error) -> Result<Kind, Exit> {
    let cause = match error {
        Error::Toolchain(why) => return Err(Exit::unusable(why)),
        Error::Crashed(_) => Cause::Crash,
        _ => Cause::Compile,
    };
    Ok(Kind::Finding(cause.because(error.to_string()).at(stage)))
}

fn more_lds_than_vendor(case: &CaseResult, all: &[CaseResult]) -> Option<Kind> {
    let vendor = Lowering::default().to_string();
    let baseline = all.iter().find(|other| {
        other.lowering == vendor && other.test == case.test && other.status == Status::Pass
    })?;
    let (bytes, under_vendor) = (case.lds.reported?, baseline.lds.reported?);
    (bytes > under_vendor).then(|| Kind::MoreLds { kernel: case.test.clone(), bytes, under_vendor })
}

fn first_change(once: &str, twice: &str) -> Option<Kind> {
    let mut pairs = once.lines().zip_longest(twice.lines()).map(|pair| pair.or("", ""));
    let (before, after) = pairs.find(|(before, after)| before != after)?;
    Some(Kind::Unstable { before: before.to_owned(), after: after.to_owned() })
}
