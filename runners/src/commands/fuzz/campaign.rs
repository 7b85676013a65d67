//! Taking programs in order, several at a time, until the count or the time is reached.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use console::style;
use itertools::Itertools;
use kernels::fuzz::{Dice, Program};
use results::CaseResult;

use super::FuzzArguments;
use super::failure::Failure;
use super::known::Evidence;
use super::plan::Plan;
use super::tally::Tally;
use super::trial::Trial;
use crate::commands::runner::Runner;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, complain, say};
use crate::session::Environment;

/// A line of progress follows every so many programs.
const PROGRESS_INTERVAL: u64 = 100;

struct Campaign<'a> {
    arguments: &'a FuzzArguments,
    plan: Plan<'a>,
    runner: &'a Runner<'a>,
    started: Instant,
    is_ending: AtomicBool,
    tally: Mutex<Tally>,
}

pub(crate) fn fuzz(arguments: &FuzzArguments, environment: &Environment) -> Outcome {
    let started = Instant::now();
    // No program is ever compiled again, so it would only push useful entries out of the cache.
    let session = start_session(&Environment { no_cache: true, ..environment.clone() })?;
    let mut runner = Runner::new(&session, &arguments.device)?;
    // The programs share out the cores among themselves.
    runner.settings.jobs = 1;
    let campaign = Campaign {
        arguments,
        plan: Plan::new(arguments, &runner.selection)?,
        runner: &runner,
        started,
        is_ending: AtomicBool::new(false),
        tally: Mutex::default(),
    };
    let numbers = Mutex::new(arguments.numbers());
    let outcome: Outcome = thread::scope(|scope| {
        let threads =
            (0..session.jobs).map(|_| scope.spawn(|| campaign.work(&numbers))).collect_vec();
        threads.into_iter().try_for_each(|it| it.join().unwrap_or(Err(Exit::Unexpected)))
    });

    let tally = lock(&campaign.tally);
    if tally.programs > 0 {
        say(format_args!(
            "{tally}, in {:.0} s with seed {}",
            started.elapsed().as_secs_f64(),
            arguments.seed
        ));
    }
    match outcome {
        _ if session.pool.is_stopped() => Err(Exit::Interrupted),
        Ok(()) if tally.programs == 0 => Err(Exit::unusable("no program ran")),
        Ok(()) if tally.failed > 0 => Err(Exit::Unexpected),
        outcome => outcome,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Campaign<'_> {
    fn has_time(&self) -> bool {
        self.arguments.time.is_none_or(|time| self.started.elapsed() < time)
    }

    fn work(&self, numbers: &Mutex<impl Iterator<Item = u64>>) -> Outcome {
        let may_start = |_: &u64| self.has_time() && !self.is_ending.load(Ordering::Relaxed);
        std::iter::from_fn(|| lock(numbers).next().filter(may_start))
            .try_for_each(|number| self.try_program(number))
            .inspect_err(|_| self.is_ending.store(true, Ordering::Relaxed))
    }

    fn try_program(&self, number: u64) -> Outcome {
        let mut dice = Dice::new(self.arguments.seed, number);
        let program = Program::generate(&mut dice);
        let trial = Trial::new(self.runner, &program)?;
        let (mut cases, mut failures) = (Vec::new(), Vec::<Failure>::new());
        for setup in self.plan.setups(&mut dice) {
            let verdict = trial.check(&setup)?;
            cases.extend(verdict.cases);
            // One lowering's further findings are mostly echoes of its first.
            let firsts = verdict.defects.into_iter();
            for defect in firsts.unique_by(|it| (it.lowering.clone(), it.finding().is_some())) {
                let culprit = trial.culprit(&defect)?;
                let known =
                    Evidence { trial: &trial, defect: &defect, culprit: &culprit }.known_bugs()?;
                known.iter().for_each(|name| lock(&self.tally).excuse(name, number));
                let failure = Failure { program: program.clone(), defect, culprit };
                if known.is_empty()
                    && failures.iter().all(|it| it.signature() != failure.signature())
                {
                    failures.push(failure);
                }
            }
        }
        self.count(&cases, !failures.is_empty());
        (1..).zip(failures).try_for_each(|(nth, failure)| self.report(failure, number, nth))
    }

    fn count(&self, cases: &[CaseResult], has_failed: bool) {
        self.is_ending.fetch_or(has_failed && self.arguments.fail_fast, Ordering::Relaxed);
        let mut tally = lock(&self.tally);
        tally.count(cases, has_failed);
        if tally.programs.is_multiple_of(PROGRESS_INTERVAL) {
            complain(format_args!("{} programs done, {} failed", tally.programs, tally.failed));
        }
    }

    /// Shrinks, writes and shows the `nth` failure of a program, unless it is a duplicate.
    fn report(&self, failure: Failure, number: u64, nth: usize) -> Outcome {
        let FuzzArguments { seed, output, no_shrink, .. } = self.arguments;
        if !lock(&self.tally).group(failure.signature(), failure.headline(), number) {
            return Ok(());
        }
        let failure =
            if *no_shrink { failure } else { failure.shrunk(self.runner, || self.has_time()) };
        let origin = format!("program {number} of seed {seed}");
        let folder = output.join(format!("{seed}-{number}-{nth}"));
        failure.write(&folder, &origin)?;
        let rerun = failure.command(&folder);
        let message = failure.defect.message().lines().join("\n      ");
        let (fail, label) = (style(" FAIL").red().bold(), style("rerun:").dim());
        say(format_args!(
            "{fail} {origin}: {}\n      {message}\n      {label} {rerun}\n",
            failure.headline()
        ));
        Ok(())
    }
}
