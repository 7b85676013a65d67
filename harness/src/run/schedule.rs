//! Taking cases in order on a pool of threads, each of which mostly waits for a worker.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use device::DeviceInfo;
use results::CaseResult;

use super::Workers;
use super::artifacts::Keeper;
use super::case::{Runner, Stop};
use super::prepare;
use crate::{Case, Mistake};

/// How to run cases.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The workers that compile and run CPU devices at once.
    pub jobs: usize,
    /// The GPUs, each of which has a worker of its own.
    pub gpus: usize,
    /// The time that each compilation and each execution may take, unless a test says otherwise.
    pub timeout: Duration,
    /// The seed of random inputs and of wave orders.
    pub seed: u64,
    /// How often each case is executed.
    pub repeat: u64,
    /// How many runs to time on a GPU.
    pub timed_runs: usize,
    /// The folder in which each failed case keeps its files.
    pub artifacts: Option<PathBuf>,
    /// The device of the reference runs.
    pub reference_device: DeviceInfo,
    /// The start of a command that reruns a case: the program, and the options that matter to it.
    pub command: Vec<String>,
}

/// Why a run ended before its last case.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum Stopped {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Mistake(Mistake),
    /// A tool is missing, or the machine failed.
    #[error("{0}")]
    Environment(String),
    #[error("interrupted")]
    Interrupted,
}

impl From<Stop> for Stopped {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Environment(why) => Self::Environment(why),
            Stop::Interrupted => Self::Interrupted,
        }
    }
}

/// Runs `cases`, and hands each result to `report` on this thread as soon as it is known.
pub fn run(
    cases: &[Case<'_>],
    settings: &Settings,
    workers: &dyn Workers,
    mut report: impl FnMut(CaseResult),
) -> Result<(), Stopped> {
    // More threads than workers, so that one waiting for shared work or for a GPU idles no core.
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(4 * settings.jobs + 2 * settings.gpus)
        .build()
        .map_err(|why| Stopped::Environment(why.to_string()))?;
    let runner = Runner::new(settings, workers, cases.len());
    let planned = prepare::plan(cases);
    threads.install(|| prepare::check(&planned, &runner))?;

    let (queue, stopping) = (Mutex::new(planned.into_iter()), AtomicBool::new(false));
    let next = || {
        queue
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
            .filter(|_| !stopping.load(Ordering::Relaxed))
    };
    let keeper = Keeper { runner: &runner, settings, workers };
    let mut outcome = Ok(());
    threads.in_place_scope(|scope| {
        let (sender, results) = mpsc::channel();
        let (next, keeper) = (&next, &keeper);
        scope.spawn_broadcast(move |_, _| {
            std::iter::from_fn(next).for_each(|planned| _ = sender.send(keeper.run(&planned)))
        });
        for result in results {
            match result {
                Ok(result) => report(result),
                Err(stop) if !stopping.swap(true, Ordering::Relaxed) => outcome = Err(stop.into()),
                Err(_) => {}
            }
        }
    });
    outcome
}
