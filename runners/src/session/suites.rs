//! Loading the suites that a command line names.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use harness::{Selection, Stopped, Suite, Usage};
use itertools::Itertools;
use lowering::names::suggest;

use super::setup::Session;
use crate::cli::CaseArguments;

/// A short `--timeout` is meant for kernels, and not for reading a large suite.
const LEAST_TIME_TO_LOAD: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

impl Session {
    /// Loads the suites, and finds the devices that their cases may use.
    pub(crate) fn select(
        &self,
        arguments: &CaseArguments,
    ) -> Result<(Vec<Suite>, Selection), Stopped> {
        let usage = Self::usage(arguments.axes());
        let names = arguments.suites.iter().unique();
        let suites: Vec<_> = names.map(|name| self.load(name, usage.clone())).try_collect()?;
        let (filters, shard) = (arguments.filters.clone(), arguments.shard);
        let all = self.selection_for(&suites, &arguments.device)?;
        Ok((suites, Selection { axes: usage.axes, filters, shard, ..all }))
    }

    /// A suite's expressions can take any time to work out, so that is done on a thread which can
    /// be left behind.
    fn load(&self, argument: &str, usage: Usage) -> Result<Suite, Stopped> {
        let ((path, name), (sender, loaded)) = (self.locate(argument)?, mpsc::channel());
        let load = move || _ = sender.send(Suite::load(&path, &name, &usage));
        thread::Builder::new().stack_size(STACK_BYTES).spawn(load).map_err(Stopped::environment)?;
        let (started, limit) = (Instant::now(), self.timeout.max(LEAST_TIME_TO_LOAD));
        while started.elapsed() < limit {
            match loaded.recv_timeout(POLL_INTERVAL) {
                Ok(suite) => return Ok(suite?),
                Err(RecvTimeoutError::Timeout) => self.check_interrupted()?,
                Err(why) => return Err(Stopped::environment(why)),
            }
        }
        Err(Stopped::environment(format!(
            "{argument} was not read within {limit:?}: shorten its expressions, or raise --timeout"
        )))
    }

    /// The suite's file, and what a command that reruns a case should call it.
    fn locate(&self, argument: &str) -> Result<(PathBuf, String), Stopped> {
        let path = Path::new(argument);
        match kernels::names().find(|name| name.eq_ignore_ascii_case(argument) && !path.is_file()) {
            Some(name) => match kernels::unpack(name, self.scratch.path()) {
                Ok(file) => Ok((file, name.to_owned())),
                Err(why) => {
                    Err(Stopped::environment(format!("cannot unpack the suite {name}: {why}")))
                }
            },
            None if !path.exists() && path.extension().is_none() => {
                Err(Stopped::environment(format!(
                    "there is no file or built-in suite `{argument}`: {}",
                    suggest(argument, kernels::names())
                )))
            }
            None => Ok((path.to_owned(), argument.to_owned())),
        }
    }
}
