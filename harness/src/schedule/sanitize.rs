//! The runs that look for what a case's own device could let pass: the reference run, and the check
//! of the variables that a lowering lets share bytes.

use std::sync::Arc;

use device::Overlay;
use lowering::Plan;
use rayon::prelude::*;
use results::{Cause, Finding, Stage};
use tempfile::TempDir;

use super::plan::{self, Made, Planned, Reference, SharedIr};
use super::settings::Settings;
use super::steps::Steps;
use super::stop::{EarlyEnd, Stopped};
use crate::matrix::Case;
use crate::protocol::{Built, Job, Purpose, Ran, Workers};
use crate::suite::Sanitize;

/// Past this many threads in a launch, `sanitize: sample` leaves workgroups out.
const SAMPLE_ABOVE: u64 = 1 << 18;

/// Runs the unoptimised, unlowered kernel on the reference device, once for the cases that share it.
pub(super) fn reference(planned: &Planned<'_>, steps: &Steps<'_>) -> Result<Reference, EarlyEnd> {
    planned.reference.get(|ir| run_reference(planned.case, ir, steps))
}

fn run_reference(case: &Case<'_>, ir: &SharedIr, steps: &Steps<'_>) -> Result<Reference, EarlyEnd> {
    let (sanitize, has_outputs) = (case.test.sanitize, case.variant.program.expects_reference());
    if sanitize == Sanitize::Nothing && !has_outputs {
        return Ok(Reference::default());
    }
    let impossible = |why: String| {
        let finding = Some(Cause::Unsupported.because(why).at(Stage::Reference));
        Ok(Reference { finding, ..Reference::default() })
    };
    if case.variant.is_machine_code() {
        return impossible("machine code has no IR to run".to_owned());
    }
    let compiled = match steps.compile(case, ir) {
        Ok(compiled) => compiled,
        // The compiler under test has taken what ours does not.
        Err(EarlyEnd::Failed(finding)) if finding.cause == Cause::Compile => {
            return impossible(format!("wavecheck's own LLVM cannot compile the file: {finding}"));
        }
        Err(end) => return Err(end),
    };
    let device = &steps.settings.reference_device;
    let mut job = sampled(case, steps.job(case, device, &compiled.code, &compiled.about.interface));
    job.options.check_races = sanitize != Sanitize::Nothing;
    let outputs = has_outputs.then(|| TempDir::new_in(steps.workers.folder())).transpose();
    let outputs = outputs.map_err(EarlyEnd::environment)?.map(Arc::new);
    if let Some(folder) = &outputs {
        (job.purpose, job.options.sample_above) = (Purpose::Record(folder.path().to_owned()), None);
    }
    let Ran { observed, findings, vacuous, printed } = steps.execute(job, Stage::Reference)?;
    let is_sampled = observed.is_some_and(|observed| observed.sampled);
    Ok(Reference { finding: findings.into_iter().next(), is_sampled, outputs, vacuous, printed })
}

impl Reference {
    /// What fails the case before it is launched. Short of that, `Ok` has what kept the reference
    /// run from checking it.
    pub(super) fn outcome(&self) -> Result<Option<&Finding>, Finding> {
        match (&self.finding, self.vacuous.first()) {
            (Some(it), _) if it.cause == Cause::Unsupported && self.outputs.is_none() => {
                Ok(Some(it))
            }
            (Some(finding), _) => Err(finding.clone()),
            (None, Some((name, why))) => {
                let why = format!("`expect: reference` checks nothing in `{name}`: {why}");
                Err(Cause::Mismatch.because(why).at(Stage::Reference))
            }
            (None, None) => Ok(None),
        }
    }
}

/// Makes only the reference run of each case. It gives its finding, or else the buffers whose
/// `expect: reference` would check nothing. `progress` is called as each run ends.
pub fn rehearse(
    cases: &[Case<'_>],
    settings: &Settings,
    workers: &dyn Workers,
    progress: impl Fn() + Sync,
) -> Result<Vec<Result<Vec<String>, Finding>>, Stopped> {
    let steps = Steps::new(settings, workers, cases.len());
    let rehearse = |planned: Planned<'_>| match reference(&planned, &steps) {
        Ok(Reference { finding: Some(finding), .. }) | Err(EarlyEnd::Failed(finding)) => {
            Ok(Err(finding))
        }
        Ok(reference) => Ok(Ok(reference.vacuous.into_iter().map(|(name, _)| name).collect())),
        Err(EarlyEnd::Skipped(why)) => Ok(Err(Cause::Unsupported.because(why))),
        Err(EarlyEnd::RunStopped(stopped)) => Err(stopped),
    };
    plan::plan(cases).into_par_iter().map(rehearse).inspect(|_| progress()).collect()
}

/// Runs a GPU's machine code on the CPU device that can, for a kernel that has no reference run.
pub(super) fn emulate(
    case: &Case<'_>,
    built: &Made<Built>,
    steps: &Steps<'_>,
) -> Result<Option<Ran>, EarlyEnd> {
    let emulator = steps.settings.emulators.iter().find(|it| it.can_load(case.target));
    let job = emulator.map(|it| steps.job(case, it, &built.code, &built.about.artifact.interface));
    job.map(|job| steps.execute(sampled(case, job), Stage::Execution)).transpose()
}

/// Runs the unlowered kernel against the plan, if that lets any variables share bytes. A wrong
/// overlay can give the right numbers for as long as the waves happen to run in a kind order.
pub(super) fn check_overlays(
    planned: &Planned<'_>,
    built: &Built,
    kernels: &[String],
    steps: &Steps<'_>,
) -> Result<Option<Ran>, EarlyEnd> {
    let (case, artifact) = (planned.case, &built.artifact);
    let overlays = artifact.plan.iter().flat_map(|plan| overlays(plan, kernels));
    let overlays: Vec<_> = overlays.collect();
    if overlays.is_empty() || case.test.sanitize == Sanitize::Nothing {
        return Ok(None);
    }
    let (ir, device) = (steps.compile(case, &planned.ir)?, &steps.settings.reference_device);
    let mut job = sampled(case, steps.job(case, device, &ir.code, &artifact.interface));
    job.program.buffers.iter_mut().for_each(|buffer| buffer.expect = None);
    (job.options.overlays, job.options.check_races) = (overlays, false);
    steps.execute(job, Stage::Overlay).map(Some)
}

fn sampled(case: &Case<'_>, mut job: Job) -> Job {
    job.options.sample_above = (case.test.sanitize == Sanitize::Sample).then_some(SAMPLE_ABOVE);
    job
}

/// The overlays of `kernels`.
fn overlays(plan: &Plan, kernels: &[String]) -> Vec<Overlay> {
    let mut found = Vec::new();
    for (kernel, layout) in kernels.iter().filter_map(|kernel| plan.get_key_value(kernel)) {
        for (position, low) in layout.variables.iter().enumerate() {
            let within = layout.variables[position + 1..]
                .iter()
                .take_while(|high| high.offset < low.offset + low.size);
            found.extend(within.map(|high| Overlay {
                kernel: kernel.clone(),
                variables: [low.symbol.clone(), high.symbol.clone()],
            }));
        }
    }
    found
}
