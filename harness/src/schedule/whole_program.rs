//! The steps that only a whole program has.
//!
//! Each source's device code is built as any test's is. There is no reference run, since the CPU
//! devices make every check themselves; before a GPU runs a program, one of them does.

use std::path::Path;
use std::sync::Arc;

use device::{DeviceInfo, ProgramRun};
use lowering::Artifact;
use results::{Cause, Stage};
use tempfile::TempDir;

use super::plan::{Made, Planned};
use super::steps::{GRACE, Steps};
use super::stop::EarlyEnd;
use crate::matrix::Case;
use crate::protocol::{Built, Link, Start, ask};
use crate::suite::{Sanitize, WholeProgram};

/// A program that has been linked for one case.
pub(super) struct Executable<'a> {
    case: &'a Case<'a>,
    program: &'a WholeProgram,
    folder: Arc<TempDir>,
}

/// The machine code of one or more sources as one, for the rules to be applied to.
pub(super) fn merged(parts: &[Arc<Made<Built>>]) -> Artifact {
    let others = parts[1..].iter().map(|part| part.about.artifact.clone());
    others.fold(parts[0].about.artifact.clone(), |mut all, part| {
        // A template's kernel is in every source that launches it.
        all.interface.kernels.retain(|kernel| !part.lds.contains_key(&kernel.symbol));
        all.interface.kernels.extend(part.interface.kernels);
        all.lds.extend(part.lds);
        all.resources.extend(part.resources);
        all.plan = [all.plan, part.plan]
            .into_iter()
            .flatten()
            .reduce(|a, b| a.into_iter().chain(b).collect());
        all.assembly = all.assembly.zip(part.assembly).map(|(first, second)| first + &second);
        all
    })
}

impl<'a> Executable<'a> {
    /// `parts` has what was built for each of [`Planned::sources`].
    pub(super) fn link(
        planned: &Planned<'a>,
        program: &'a WholeProgram,
        parts: &[Arc<Made<Built>>],
        steps: &Steps<'_>,
    ) -> Result<Self, EarlyEnd> {
        let case = planned.case;
        let link = |(): &()| {
            let folder = TempDir::new_in(steps.workers.folder()).map_err(EarlyEnd::environment)?;
            let with_code = planned
                .sources()
                .zip(parts)
                .map(|(it, built)| (it.ir.input.source.clone(), Some(built.code.clone())));
            let (_, plain) = program.others(case.target.vendor());
            let question = Link {
                sources: with_code
                    .chain(plain.into_iter().map(|source| (source.clone(), None)))
                    .collect(),
                build: planned.built.input.clone(),
                toolchain: Arc::clone(&case.toolchain.overrides),
                output: folder.path().join("program"),
            };
            steps.ask(case, question, "the host's compiler")??;
            Ok(Arc::new(folder))
        };
        let folder = planned.linked.as_ref().map_or_else(|| link(&()), |shared| shared.get(link));
        Ok(Self { case, program, folder: folder.map_err(|end| end.at(Stage::FrontEnd))? })
    }

    /// A worker that dies or is killed gives a finding like any other.
    pub(super) fn run(
        &self,
        device: &DeviceInfo,
        repeat: u64,
        keep_in: Option<&Path>,
        steps: &Steps<'_>,
    ) -> Result<ProgramRun, EarlyEnd> {
        let (case, time_limit) = (self.case, steps.time_limit(self.case));
        let mut options = steps.options();
        (options.seed, options.check_races) =
            (options.seed.wrapping_add(repeat), case.test.sanitize != Sanitize::Nothing);
        let question = Start {
            device: device.clone(),
            executable: self.folder.path().join("program"),
            run: self.program.run.clone(),
            target: case.target,
            options,
            time_limit,
            keep_in: keep_in.map(Path::to_owned),
        };
        // The runtime has a grace of its own, after which it kills the program.
        let (timeout, what) =
            (time_limit.saturating_add(4 * GRACE), format!("the run on {}", device.name));
        let mut ran = match ask(steps.workers, question, timeout)
            .map_err(|loss| EarlyEnd::of_loss(loss, &what, timeout, Cause::Crash))
        {
            Err(EarlyEnd::Failed(finding)) => {
                ProgramRun { findings: vec![finding], ..ProgramRun::default() }
            }
            other => other?,
        };
        ran.findings = ran.findings.into_iter().map(|it| it.at(Stage::Execution)).collect();
        Ok(ran)
    }
}
