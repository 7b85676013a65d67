//! One case from source to verdict.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Instant;

use lowering::Vendor;
use results::{CaseResult, Cause, Executed, Finding, RaceCheck, Stage, Timing};

use super::inspect::Inspection;
use super::plan::{Made, Planned, Reference};
use super::steps::Steps;
use super::stop::{EarlyEnd, Stopped};
use super::verdict::{Findings, blank_result, judge, quote_sources};
use super::whole_program::{self, Executable};
use super::{resume, sanitize};
use crate::matrix::Case;
use crate::protocol::{Built, Purpose, Ran};
use crate::suite::{Sanitize, WholeProgram};

/// A case on its way, and what has been found so far.
struct Progress<'a> {
    planned: &'a Planned<'a>,
    steps: &'a Steps<'a>,
    /// Where a worker saves the buffers if a check fails.
    keep_in: Option<&'a Path>,
    result: CaseResult,
    findings: Findings,
}

pub(super) fn run_case(
    planned: &Planned<'_>,
    steps: &Steps<'_>,
    keep_in: Option<&Path>,
) -> Result<CaseResult, Stopped> {
    let (case, started) = (planned.case, Instant::now());
    let result = blank_result(case, &steps.settings.command);
    let mut progress = Progress { planned, steps, keep_in, result, findings: Findings::default() };
    let outcome = progress.examine();
    let Progress { mut result, mut findings, .. } = progress;
    match outcome {
        Ok(()) => {}
        Err(EarlyEnd::Failed(finding)) => findings.certain.insert(0, finding),
        Err(EarlyEnd::Skipped(why)) => findings.skip = Some(why),
        Err(EarlyEnd::RunStopped(stopped)) => return Err(stopped),
    }
    case.with_facts(|facts| judge(case.test, facts, findings, &mut result));
    quote_sources(&mut result.findings, case.variant.source.folder());
    result.seconds = (started.elapsed().as_secs_f64() * 1e3).round() / 1e3;
    steps.unfinished.fetch_sub(1, Ordering::Relaxed);
    Ok(result)
}

impl Progress<'_> {
    fn examine(&mut self) -> Result<(), EarlyEnd> {
        let case @ &Case { variant, device, target, .. } = self.planned.case;
        let has_launches = !variant.program.steps.is_empty() || variant.whole.is_some();
        if has_launches && !device.can_load(target) {
            let model = device.model().map(|model| format!(" ({model})")).unwrap_or_default();
            return Err(EarlyEnd::Skipped(format!(
                "{}{model} cannot load {target} code",
                device.name
            )));
        }
        self.result.headers = self.steps.compile(case, &self.planned.ir)?.about.headers.clone();
        if let Some(program) = &variant.whole {
            return self.examine_program(program);
        }
        let built = self.steps.build(self.planned)?;
        self.result.inputs = resume::digest(self.planned, self.steps);
        let mut inspection =
            Inspection::new(variant, &built.about.artifact).map_err(EarlyEnd::Failed)?;
        let launched = match inspection.fit_in_lds() {
            Ok(()) if has_launches => self.launch(&built, &mut inspection),
            fits => fits.map_err(EarlyEnd::Failed),
        };
        case.with_facts(|facts| inspection.conclude(facts, &mut self.result, &mut self.findings));
        launched
    }

    fn examine_program(&mut self, program: &WholeProgram) -> Result<(), EarlyEnd> {
        let (planned, steps) = (self.planned, self.steps);
        let parts = planned.sources().map(|it| steps.build(it)).collect::<Result<Vec<_>, _>>()?;
        let artifact = whole_program::merged(&parts);
        let mut inspection =
            Inspection::new(planned.case.variant, &artifact).map_err(EarlyEnd::Failed)?;
        let ran = inspection.fit_in_lds().map_err(EarlyEnd::Failed).and_then(|()| {
            self.run_program(&Executable::link(planned, program, &parts, steps)?, &mut inspection)
        });
        planned
            .case
            .with_facts(|facts| inspection.conclude(facts, &mut self.result, &mut self.findings));
        ran
    }

    fn run_program(
        &mut self,
        executable: &Executable<'_>,
        inspection: &mut Inspection<'_>,
    ) -> Result<(), EarlyEnd> {
        let (case, steps) = (self.planned.case, self.steps);
        let is_checked = case.test.sanitize != Sanitize::Nothing;
        self.result.race_check =
            Some(if is_checked { RaceCheck::Whole } else { RaceCheck::Disabled });
        if is_checked && case.device.gpu.is_some() {
            let emulator = steps.settings.emulators.iter().find(|it| it.can_load(case.target));
            let emulated = executable.run(
                emulator.unwrap_or(&steps.settings.reference_device),
                0,
                self.keep_in,
                steps,
            )?;
            // The GPU's own output is what counts.
            let finding = emulated.findings.into_iter().find(|it| it.cause != Cause::Mismatch);
            finding.map_or(Ok(()), |finding| Err(EarlyEnd::Failed(finding)))?;
        }
        (self.result.launched, self.result.executed) = (true, Some(self.executed()));
        for repeat in 0..steps.settings.repeat {
            let ran = executable.run(case.device, repeat, self.keep_in, steps)?;
            inspection.dynamic_lds = ran.dynamic_lds;
            self.findings.runs.push(ran.findings);
        }
        self.require_tested_back_end()
    }

    fn require_tested_back_end(&self) -> Result<(), EarlyEnd> {
        let case = self.planned.case;
        if self.executed() == Executed::Ir && case.tests_a_back_end {
            let device = &case.device.name;
            let why = format!("{device} runs IR, so it cannot test another `llc` or its flags");
            return Err(EarlyEnd::Skipped(why));
        }
        Ok(())
    }

    fn launch(
        &mut self,
        built: &Made<Built>,
        inspection: &mut Inspection<'_>,
    ) -> Result<(), EarlyEnd> {
        let (case, steps) = (self.planned.case, self.steps);
        let executed = self.executed();
        if executed == Executed::Ir && !built.about.has_ir {
            let why =
                format!("{} runs IR, and this case has none that it can read", case.device.name);
            return Err(EarlyEnd::Skipped(why));
        }
        let reference = sanitize::reference(self.planned, steps)?;
        self.result.race_check = Some(match (case.test.sanitize, reference.outcome()) {
            (Sanitize::Nothing, _) => RaceCheck::Disabled,
            (_, Ok(Some(_))) => RaceCheck::Unavailable,
            _ if reference.is_sampled => RaceCheck::Sampled,
            _ => RaceCheck::Whole,
        });
        self.result.printed.clone_from(&reference.printed);
        let obstacle = reference.outcome().map_err(EarlyEnd::Failed)?;
        if obstacle.is_some() && case.device.gpu.is_some() {
            let emulated = sanitize::emulate(case, built, steps)?;
            emulated.iter().for_each(|ran| self.count_as_race_check(ran));
            let finding = emulated.and_then(|ran| ran.findings.into_iter().next());
            let finding =
                finding.filter(|_| self.result.race_check != Some(RaceCheck::Unavailable));
            finding.map_or(Ok(()), |finding| Err(EarlyEnd::Failed(finding)))?;
        }
        let overlays =
            sanitize::check_overlays(self.planned, &built.about, &inspection.kernels, steps)?;
        self.findings.certain.extend(overlays.into_iter().flat_map(|ran| ran.findings));

        (self.result.launched, self.result.executed) = (true, Some(executed));
        for repeat in 0..steps.settings.repeat {
            let ran = self.execute(built, &reference, repeat)?;
            if case.device.gpu.is_none() {
                self.count_as_race_check(&ran);
            }
            // A GPU's text is not kept, and the reference run's must not pass for it.
            self.result.printed = ran.printed;
            if let Some(observed) = ran.observed {
                inspection.driver_lds = observed.driver_lds;
                self.result.timing = Timing::of(observed.microseconds);
            }
            self.findings.runs.push(ran.findings);
        }
        if self.result.race_check == Some(RaceCheck::Unavailable) {
            self.findings.certain.extend(obstacle.cloned());
        }
        self.require_tested_back_end()
    }

    fn execute(
        &self,
        built: &Made<Built>,
        reference: &Reference,
        repeat: u64,
    ) -> Result<Ran, EarlyEnd> {
        let (case, settings) = (self.planned.case, self.steps.settings);
        let mut job =
            self.steps.job(case, case.device, &built.code, &built.about.artifact.interface);
        job.options.seed = settings.seed.wrapping_add(repeat);
        job.options.timed_runs = settings.timed_runs;
        // Checking every workgroup here would undo what sampling saves.
        job.options.check_races = case.test.sanitize != Sanitize::Nothing && !reference.is_sampled;
        job.purpose = Purpose::Verify {
            reference: reference
                .outputs
                .as_ref()
                .map_or_else(PathBuf::new, |it| it.path().to_owned()),
            keep_in: self.keep_in.map(Path::to_owned),
        };
        self.steps.execute(job, Stage::Execution)
    }

    /// Where there was no reference run, a CPU device's run counts if it ended or found a fault.
    fn count_as_race_check(&mut self, ran: &Ran) {
        let is_conclusive = |finding: &Finding| !finding.cause.leaves_unchecked();
        let check = match &ran.observed {
            Some(observed) if !observed.checked_races => return,
            Some(observed) if observed.sampled => RaceCheck::Sampled,
            None if !ran.findings.iter().any(is_conclusive) => return,
            _ => RaceCheck::Whole,
        };
        if self.result.race_check == Some(RaceCheck::Unavailable) {
            self.result.race_check = Some(check);
        }
    }

    fn executed(&self) -> Executed {
        let Case { device, target, .. } = self.planned.case;
        match (target.vendor(), &device.gpu) {
            _ if device.name == self.steps.settings.reference_device.name => Executed::Ir,
            (Vendor::Nvidia, None) => Executed::Ptx,
            _ => Executed::MachineCode,
        }
    }
}
