//! The steps that a worker takes for a case, and what their failures mean for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use device::{DeviceInfo, Options};
use lowering::{Build, Interface, Language};
use results::{Cause, Stage};

use super::plan::{Made, Planned, SharedIr};
use super::settings::Settings;
use super::stop::EarlyEnd;
use crate::matrix::Case;
use crate::protocol::{
    Assemble, Built, CodeFile, Compile, Compiled, Form, Job, Print, Purpose, Question, Ran,
    Workers, ask,
};

/// The time that a CPU device has, after its deadline, to say where the kernel is stuck.
pub(super) const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Steps<'a> {
    pub settings: &'a Settings,
    pub workers: &'a dyn Workers,
    pub started: SystemTime,
    /// How many cases have no result yet.
    pub unfinished: AtomicUsize,
}

impl<'a> Steps<'a> {
    pub(super) fn new(settings: &'a Settings, workers: &'a dyn Workers, cases: usize) -> Self {
        Self { settings, workers, started: SystemTime::now(), unfinished: cases.into() }
    }

    pub(super) fn compile(
        &self,
        case: &Case<'_>,
        ir: &SharedIr,
    ) -> Result<Arc<Made<Compiled>>, EarlyEnd> {
        let compiled = ir.get(|front_end| {
            let code = self.new_file()?;
            let question = Compile { front_end: front_end.clone(), output: code.clone() };
            Ok(Arc::new(Made { about: self.ask(case, question, "the front end")??, code }))
        });
        compiled.map_err(|end| end.at(Stage::FrontEnd))
    }

    pub(super) fn build(&self, planned: &Planned<'_>) -> Result<Arc<Made<Built>>, EarlyEnd> {
        let (case, ir) = (planned.case, self.compile(planned.case, &planned.ir)?);
        planned.built.get(|build| {
            let code = self.new_file()?;
            let input = planned.ir.input.then(&ir, build.clone());
            let question = Assemble { input, output: code.clone() };
            match self.ask(case, question, "the compiler").and_then(|built| Ok(built?)) {
                Ok(about) => Ok(Arc::new(Made { about, code })),
                Err(end @ EarlyEnd::Failed(_)) => Err(end.at(self.failing_stage(planned))),
                Err(end) => Err(end),
            }
        })
    }

    /// One request runs the lowering and the back end, and may die in either. So this runs less.
    fn failing_stage(&self, planned: &Planned<'_>) -> Stage {
        let build = &planned.built.input;
        // Another toolchain's `llc` is the first to read a file of IR.
        if planned.case.variant.source.language() == Ok(Language::Ir)
            && self.compile(planned.case, &planned.reference.input).is_err()
        {
            Stage::FrontEnd
        } else if !build.lowering.is_vendor() && self.print(planned, build, Form::Ir).is_err() {
            Stage::Lowering
        } else {
            Stage::BackEnd
        }
    }

    /// The case's IR after `build`'s lowering, as text.
    pub(super) fn print(
        &self,
        planned: &Planned<'_>,
        build: &Build,
        form: Form,
    ) -> Result<String, EarlyEnd> {
        let ir = self.compile(planned.case, &planned.ir)?;
        let question = Print(planned.ir.input.then(&ir, build.clone()), form);
        Ok(self.ask(planned.case, question, "the compiler")??.0)
    }

    /// Those of a run with every check on.
    pub(super) fn options(&self) -> Options {
        let &Settings { jobs, seed, .. } = self.settings;
        // The last cases of a run, or its only one, may spread over the cores that are left idle.
        let threads = (jobs / self.unfinished.load(Ordering::Relaxed).max(1)).max(1);
        Options { seed, threads, ..Options::default() }
    }

    /// A job that runs the case's launches with every check on, and then drops the buffers.
    pub(super) fn job(
        &self,
        case: &Case<'_>,
        device: &DeviceInfo,
        code: &CodeFile,
        interface: &Interface,
    ) -> Job {
        Job {
            device: device.clone(),
            code: code.clone(),
            interface: interface.clone(),
            program: case.variant.program.clone(),
            seed: self.settings.seed,
            options: self.options(),
            time_limit: self.time_limit(case),
            purpose: Purpose::Sanitize,
        }
    }

    /// A worker that dies or is killed gives a finding like any other.
    pub(super) fn execute(&self, job: Job, stage: Stage) -> Result<Ran, EarlyEnd> {
        let (timeout, death) = match job.device.gpu {
            Some(_) => (job.time_limit, Cause::Fault),
            None => (job.time_limit.saturating_add(GRACE), Cause::Crash),
        };
        let what = format!("the run on {}", job.device.name);
        let answer = ask(self.workers, job, timeout);
        let ran = match answer.map_err(|loss| EarlyEnd::of_loss(loss, &what, timeout, death)) {
            Err(EarlyEnd::Failed(it)) => Ran { findings: vec![it], ..Ran::default() },
            other => other?,
        };
        Ok(Ran { findings: ran.findings.into_iter().map(|it| it.at(stage)).collect(), ..ran })
    }

    /// The time that each execution of the case may take.
    pub(super) fn time_limit(&self, case: &Case<'_>) -> Duration {
        case.test.timeout.unwrap_or(self.settings.timeout)
    }

    /// Asks for anything but an execution. A test's own timeout may lengthen that, but a short one
    /// is meant for its kernel.
    pub(super) fn ask<Q: Question>(
        &self,
        case: &Case<'_>,
        question: Q,
        what: &str,
    ) -> Result<Q::Answer, EarlyEnd> {
        let timeout = self.time_limit(case).max(self.settings.timeout);
        ask(self.workers, question, timeout)
            .map_err(|loss| EarlyEnd::of_loss(loss, what, timeout, Cause::Crash))
    }

    fn new_file(&self) -> Result<CodeFile, EarlyEnd> {
        CodeFile::new_in(self.workers.folder()).map_err(EarlyEnd::environment)
    }
}
