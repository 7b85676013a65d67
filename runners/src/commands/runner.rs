//! Running suites that are built in memory, for the commands that try a case in many ways.

use std::fs;
use std::path::Path;

use harness::spec::SuiteSpec;
use harness::{Axes, Case, Compiler, Selection, Settings, Stopped, Suite, Transcript};
use itertools::Itertools;
use lowering::Error;
use results::CaseResult;
use tempfile::TempDir;

use crate::outcome::Exit;
use crate::session::Session;

pub(super) struct Runner<'a> {
    pub session: &'a Session,
    /// Every case, on any of the devices that there are.
    pub selection: Selection,
    pub settings: Settings,
}

impl<'a> Runner<'a> {
    /// `device` is a name, or `auto`.
    pub(super) fn new(session: &'a Session, device: &str) -> Result<Self, Stopped> {
        let selection = session.devices(device)?;
        Ok(Self { session, settings: session.settings(&selection)?, selection })
    }

    /// Runs each case on each of `devices`, and gives the results in that order.
    pub(super) fn run(
        &self,
        suite: &SuiteSpec,
        folder: &Path,
        devices: &[impl AsRef<str>],
    ) -> Result<Vec<CaseResult>, Stopped> {
        let suites = checked(suite, folder)?;
        let selections = devices.iter().map(|name| self.on(name.as_ref())).collect_vec();
        let cases = selections.iter().map(|selection| selection.cases(&suites));
        self.run_cases(&cases.flatten_ok().collect::<Result<Vec<_>, _>>()?)
    }

    /// The results are in the order of the cases, whichever finishes first.
    pub(super) fn run_cases(&self, cases: &[Case<'_>]) -> Result<Vec<CaseResult>, Stopped> {
        let mut results = Vec::new();
        harness::run(cases, &self.settings, &*self.session.pool, |result| results.push(result))?;
        results.sort_by_cached_key(|it| cases.iter().position(|case| case.key() == it.key()));
        Ok(results)
    }

    /// The first case's source after the front end, or the front end's error.
    pub(super) fn compiler(
        &self,
        suite: &SuiteSpec,
        folder: &Path,
        device: &str,
    ) -> Result<Result<Compiler<'a>, Error>, Stopped> {
        self.with_first_case(suite, folder, device, |case| {
            Ok(Compiler::of_case(&*self.session.pool, self.settings.timeout, case))
        })
    }

    /// The commands that compile the first case.
    pub(super) fn transcript(
        &self,
        suite: &SuiteSpec,
        folder: &Path,
        device: &str,
    ) -> Result<Transcript, Stopped> {
        self.with_first_case(suite, folder, device, |case| {
            Transcript::of(case, &self.settings, &*self.session.pool)
        })
    }

    fn with_first_case<T>(
        &self,
        suite: &SuiteSpec,
        folder: &Path,
        device: &str,
        work: impl FnOnce(&Case<'_>) -> Result<T, Stopped>,
    ) -> Result<T, Stopped> {
        let (suites, selection) = (checked(suite, folder)?, self.on(device));
        let cases = selection.cases(&suites)?;
        work(cases.first().ok_or_else(|| Stopped::environment("the suite has no case"))?)
    }

    fn on(&self, device: &str) -> Selection {
        Selection { only: Some(device.to_owned()), ..self.selection.clone() }
    }
}

fn checked(suite: &SuiteSpec, folder: &Path) -> Result<[Suite; 1], Stopped> {
    Ok([Suite::new(suite, folder, &Session::usage(Axes::default()))?])
}

pub(super) fn temporary_folder() -> Result<TempDir, Exit> {
    TempDir::with_prefix("wavecheck-")
        .map_err(|why| Exit::unusable(format!("cannot make a temporary folder: {why}")))
}

/// Writes a file, and makes its folder if need be.
pub(super) fn write(folder: &Path, name: &str, text: &str) -> Result<(), Exit> {
    let path = folder.join(name);
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, text))
        .map_err(|why| Exit::unusable(format!("cannot write {}: {why}", path.display())))
}
