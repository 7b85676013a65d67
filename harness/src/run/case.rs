//! One case from source to verdict.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use device::{Code, DeviceInfo, Options};
use lowering::{Artifact, Interface, Vendor};
use results::{CaseResult, Cause, Finding, RaceCheck, Timing};
use tempfile::TempDir;

use super::checks::Checks;
use super::overlays::overlays;
use super::prepare::{Planned, SharedIr};
use super::protocol::{Answer, Compiled, Input, Job, Ran, Task};
use super::verdict::{Findings, blank_result, judge};
use super::{Loss, Request, Response, Settings, Workers, inputs};
use crate::Case;

/// Past this many threads in a launch, the reference run takes a sample of the workgroups.
const SAMPLE_ABOVE: u64 = 1 << 18;
/// The time that a CPU device has, after its deadline, to say where the kernel is stuck.
const GRACE: Duration = Duration::from_secs(2);

/// Why a case goes no further.
#[derive(Clone, Debug)]
pub(super) enum Halt {
    Fail(Finding),
    Skip(String),
    Stop(Stop),
}

/// Why no case goes any further.
#[derive(Clone, Debug)]
pub(super) enum Stop {
    Environment(String),
    Interrupted,
}

/// What a reference run found.
#[derive(Clone)]
pub(super) struct Reference {
    coverage: RaceCheck,
    failure: Option<Finding>,
    outputs: Option<Arc<TempDir>>,
}

pub(super) struct Runner<'a> {
    settings: &'a Settings,
    workers: &'a dyn Workers,
    unfinished: AtomicUsize,
}

impl<'a> Runner<'a> {
    pub(super) fn new(settings: &'a Settings, workers: &'a dyn Workers, cases: usize) -> Self {
        Self { settings, workers, unfinished: cases.into() }
    }

    pub(super) fn run(&self, planned: &Planned<'_>) -> Result<CaseResult, Stop> {
        let (case, started) = (planned.case, Instant::now());
        let (mut result, mut findings) =
            (blank_result(case, &self.settings.command), Findings::default());
        match self.examine(planned, &mut result, &mut findings) {
            Ok(()) => {}
            Err(Halt::Fail(failure)) => findings.certain.insert(0, failure),
            Err(Halt::Skip(why)) => findings.skip = Some(why),
            Err(Halt::Stop(stop)) => return Err(stop),
        }
        case.with_facts(|facts| judge(case.test, facts, findings, &mut result));
        result.seconds = (started.elapsed().as_secs_f64() * 1e3).round() / 1e3;
        self.unfinished.fetch_sub(1, Ordering::Relaxed);
        Ok(result)
    }

    fn examine(
        &self,
        planned: &Planned<'_>,
        result: &mut CaseResult,
        findings: &mut Findings,
    ) -> Result<(), Halt> {
        let case @ &Case { variant, device, target, .. } = planned.case;
        let has_launches = !variant.program.steps.is_empty();
        if has_launches && !device.can_load(target) {
            let model = device.model().map(|model| format!(" ({model})")).unwrap_or_default();
            return Err(Halt::Skip(format!("{}{model} cannot load {target} code", device.name)));
        }
        let ir = self.compile(case, &planned.ir)?;
        result.inputs = inputs::digest(planned, &ir, self.settings);
        let artifact = self.build(planned, ir)?;
        let mut checks = Checks::new(variant, &artifact).map_err(Halt::Fail)?;
        let launched = match checks.fit_in_lds() {
            Ok(()) if has_launches => {
                self.launch(planned, &artifact, &mut checks, result, findings)
            }
            fits => fits.map_err(Halt::Fail),
        };
        case.with_facts(|facts| checks.conclude(facts, result, findings));
        launched
    }

    fn launch(
        &self,
        planned: &Planned<'_>,
        artifact: &Artifact,
        checks: &mut Checks<'_>,
        result: &mut CaseResult,
        findings: &mut Findings,
    ) -> Result<(), Halt> {
        let case @ &Case { device, target, .. } = planned.case;
        let reference = planned.reference.get(|ir| self.reference(case, ir))?;
        result.race_check = Some(reference.coverage);
        reference.failure.map_or(Ok(()), |failure| Err(Halt::Fail(failure)))?;
        if artifact.bitcode.is_empty() && device.name == self.settings.reference_device.name {
            return Err(Halt::Skip(format!(
                "{} runs IR, and this compiler makes none that it can read",
                device.name
            )));
        }
        findings.certain.extend(self.check_plan(planned, artifact, &checks.kernels)?);
        result.launched = true;
        for repeat in 0..self.settings.repeat {
            let ptx = artifact
                .assembly
                .clone()
                .filter(|_| target.vendor() == Vendor::Nvidia && device.gpu.is_some());
            let code =
                Code { target, ir: artifact.bitcode.clone(), binary: artifact.binary.clone(), ptx };
            let mut job =
                self.job(case, device, code, &artifact.interface, reference.outputs.as_deref());
            job.options.seed = self.settings.seed.wrapping_add(repeat);
            job.options.timed_runs = self.settings.timed_runs;
            job.keep_in = super::artifacts::folder(self.settings, case);
            let Ran { observed, failures } = match self.execute(job) {
                Err(Halt::Fail(failure)) => Ran { observed: None, failures: vec![failure] },
                other => other?,
            };
            if let Some(observed) = observed {
                checks.driver_lds = observed.driver_lds;
                result.timing = Timing::of(observed.microseconds);
            }
            findings.runs.push(failures);
        }
        Ok(())
    }

    /// Runs the unlowered kernel against the plan, if that lets any variables share bytes. A wrong
    /// overlay can give the right numbers for as long as the waves happen to run in a kind order.
    fn check_plan(
        &self,
        planned: &Planned<'_>,
        artifact: &Artifact,
        kernels: &[String],
    ) -> Result<Option<Finding>, Halt> {
        let (case, overlays) = (
            planned.case,
            artifact.plan.as_ref().map(|plan| overlays(plan, kernels)).unwrap_or_default(),
        );
        if overlays.is_empty() || !case.test.sanitize {
            return Ok(None);
        }
        let code = Code {
            target: case.target,
            ir: self.compile(case, &planned.ir)?.ir.to_vec(),
            binary: None,
            ptx: None,
        };
        let mut job =
            self.job(case, &self.settings.reference_device, code, &artifact.interface, None);
        job.program.buffers.iter_mut().for_each(|buffer| buffer.expect = None);
        job.options = Options {
            overlays,
            check_races: false,
            sample_above: Some(SAMPLE_ABOVE),
            ..job.options
        };
        Ok(self.execute(job)?.failures.into_iter().find(|failure| failure.cause == Cause::Lds))
    }

    pub(super) fn compile(&self, case: &Case<'_>, ir: &SharedIr) -> Result<Arc<Compiled>, Halt> {
        ir.get(|input| {
            match self.ask(
                Task::FrontEnd(input.clone()),
                self.compile_timeout(case),
                Cause::Crash,
                "the front end",
            )? {
                Answer::Compiled(compiled) => lasting(compiled),
                _ => Err(out_of_step()),
            }
        })?
    }

    fn build(&self, planned: &Planned<'_>, ir: Arc<Compiled>) -> Result<Arc<Artifact>, Halt> {
        let case = planned.case;
        planned.artifact.get(|build| {
            let task = Task::Build(Input {
                name: case.variant.source.file_name(),
                ir,
                build: build.clone(),
                toolchain: Arc::clone(&case.toolchain.overrides),
            });
            match self.ask(task, self.compile_timeout(case), Cause::Crash, "the compiler")? {
                Answer::Built(artifact) => lasting(artifact),
                _ => Err(out_of_step()),
            }
        })?
    }

    /// Runs the unoptimised, unlowered kernel on the reference device.
    fn reference(&self, case: &Case<'_>, ir: &SharedIr) -> Result<Reference, Halt> {
        let (sanitize, is_needed) = (case.test.sanitize, case.variant.program.expects_reference());
        let mut reference = Reference {
            coverage: if sanitize { RaceCheck::Whole } else { RaceCheck::Disabled },
            failure: None,
            outputs: None,
        };
        if !sanitize && !is_needed {
            return Ok(reference);
        }
        let outputs = is_needed.then(|| TempDir::with_prefix("wavecheck-")).transpose();
        reference.outputs = outputs
            .map_err(|why| {
                Halt::Stop(Stop::Environment(format!("cannot make a temporary folder: {why}")))
            })?
            .map(Arc::new);
        let failure = match self.compile(case, ir) {
            Ok(compiled) => {
                let code = Code {
                    target: ir.input.target,
                    ir: compiled.ir.to_vec(),
                    binary: None,
                    ptx: None,
                };
                let mut job = self.job(
                    case,
                    &self.settings.reference_device,
                    code,
                    &compiled.interface,
                    reference.outputs.as_deref(),
                );
                (job.is_reference, job.options.sample_above) =
                    (true, (!is_needed).then_some(SAMPLE_ABOVE));
                let Ran { observed, failures } = self.execute(job)?;
                if observed.is_some_and(|observed| observed.sampled) {
                    reference.coverage = RaceCheck::Sampled;
                }
                failures.into_iter().next()
            }
            Err(Halt::Fail(failure)) if failure.cause == Cause::Compile => Some(failure),
            Err(halt) => return Err(halt),
        };
        match failure {
            Some(Finding { cause: Cause::Unsupported | Cause::Compile, .. }) if !is_needed => {
                reference.coverage = RaceCheck::Unavailable
            }
            Some(Finding { cause, message, .. }) => {
                reference.failure = Some(cause.because(format!(
                    "{message}\n(in the reference run: the unoptimised kernel on sim)"
                )));
            }
            None => {}
        }
        Ok(reference)
    }

    fn job(
        &self,
        case: &Case<'_>,
        device: &DeviceInfo,
        code: Code,
        interface: &Interface,
        reference: Option<&TempDir>,
    ) -> Job {
        let &Settings { jobs, seed, timeout, .. } = self.settings;
        // The last cases of a run, or its only one, may spread over the cores that are left idle.
        let threads = (jobs / self.unfinished.load(Ordering::Relaxed).max(1)).max(1);
        Job {
            device: device.clone(),
            code,
            interface: interface.clone(),
            program: case.variant.program.clone(),
            seed,
            options: Options {
                seed,
                check_races: case.test.sanitize,
                threads,
                ..Options::default()
            },
            time_limit: case.test.timeout.unwrap_or(timeout),
            reference: reference.map_or_else(PathBuf::new, |folder| folder.path().to_owned()),
            is_reference: false,
            keep_in: None,
        }
    }

    fn execute(&self, job: Job) -> Result<Ran, Halt> {
        let (timeout, death) = match job.device.gpu {
            Some(_) => (job.time_limit, Cause::Fault),
            None => (job.time_limit.saturating_add(GRACE), Cause::Crash),
        };
        let what = format!("the run on {}", job.device.name);
        match self.ask(Task::Run(Box::new(job)), timeout, death, &what)? {
            Answer::Ran(ran) => Ok(ran),
            _ => Err(out_of_step()),
        }
    }

    /// A test's own timeout may lengthen compilation, but a short one is meant for its kernel.
    fn compile_timeout(&self, case: &Case<'_>) -> Duration {
        case.test.timeout.unwrap_or_default().max(self.settings.timeout)
    }

    /// Asks a worker. If it dies, that is a failure of `what` with the cause `death`.
    fn ask(&self, task: Task, timeout: Duration, death: Cause, what: &str) -> Result<Answer, Halt> {
        Err(match self.workers.submit(&Request(task), timeout) {
            Ok(Response(Answer::Broken(why))) => Halt::Stop(Stop::Environment(why)),
            Ok(Response(answer)) => return Ok(answer),
            Err(Loss::Interrupted) => Halt::Stop(Stop::Interrupted),
            Err(Loss::Died(how)) => Halt::Fail(death.because(format!("{what} died: {how}"))),
            Err(Loss::TimedOut) => Halt::Fail(
                Cause::Timeout
                    .because(format!("{what} did not end within {timeout:?}, and was killed")),
            ),
        })
    }
}

/// The inner result is kept for every case that shares the work. A crash is tried again.
fn lasting<T>(outcome: Result<T, lowering::Error>) -> Result<Result<T, Halt>, Halt> {
    use lowering::Error;
    match outcome {
        Ok(done) => Ok(Ok(done)),
        Err(Error::Invalid(why) | Error::Refused(why)) => {
            Ok(Err(Halt::Fail(Cause::Compile.because(why))))
        }
        Err(error @ (Error::OtherVendor(_) | Error::Inapplicable(_))) => {
            Ok(Err(Halt::Skip(error.to_string())))
        }
        Err(Error::Crashed(why)) => Err(Halt::Fail(Cause::Crash.because(why))),
        Err(Error::Toolchain(why)) => Err(Halt::Stop(Stop::Environment(why))),
    }
}

fn out_of_step() -> Halt {
    Halt::Stop(Stop::Environment("a worker answered another question than it was asked".to_owned()))
}
