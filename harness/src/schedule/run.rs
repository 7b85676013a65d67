//! Taking cases in order on a pool of threads, each of which mostly waits for a worker.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};

use results::CaseResult;

use super::artifacts::run_and_keep_files;
use super::settings::Settings;
use super::steps::Steps;
use super::stop::Stopped;
use super::{plan, preflight};
use crate::matrix::Case;
use crate::protocol::Workers;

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
        .map_err(Stopped::environment)?;
    let steps = &Steps::new(settings, workers, cases.len());
    let planned = plan::plan(cases);
    threads.install(|| preflight::check(&planned, steps))?;

    let (queue, stopping) = (Mutex::new(planned.into_iter()), AtomicBool::new(false));
    let next = || {
        queue
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
            .filter(|_| !stopping.load(Ordering::Relaxed))
    };
    let mut outcome = Ok(());
    threads.in_place_scope(|scope| {
        let (sender, results) = mpsc::channel();
        let next = &next;
        scope.spawn_broadcast(move |_, _| {
            std::iter::from_fn(next)
                .for_each(|planned| _ = sender.send(run_and_keep_files(&planned, steps)))
        });
        for result in results {
            match result {
                Ok(result) => report(result),
                Err(stop) if !stopping.swap(true, Ordering::Relaxed) => outcome = Err(stop),
                Err(_) => {}
            }
        }
    });
    outcome
}
