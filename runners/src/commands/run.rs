//! Running suites.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use harness::{Case, Selection, Settings, Stopped};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use results::{CaseResult, Results, Run, Status, terminal};

use super::session::Session;
use crate::cli::{DEFAULT_TIMEOUT, Environment, RunArguments};
use crate::outcome::{Exit, Outcome, complain, say};

/// How often a log, which cannot show a progress bar, gets a line instead.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) fn run(arguments: &RunArguments, environment: &Environment) -> Outcome {
    let (started, clock) = (jiff::Timestamp::now(), Instant::now());
    arguments.json.as_deref().map(results::check_writable).transpose()?;
    let session = Session::start(environment)?;
    let (suites, selection) = session.select(&arguments.cases)?;
    let cases = selection.cases(&suites)?;
    let settings = settings(arguments, environment, &session, &selection)?;

    let (stopped, finished) = execute(&cases, &settings, &session, arguments.verbose);
    if let Err(mistake @ Stopped::Mistake(_)) = stopped {
        return Err(mistake.into());
    }
    let run = Run {
        started: format!("{started:.0}"),
        seconds: clock.elapsed().as_secs_f64(),
        seed: arguments.seed,
        toolchain: session.versions(),
        devices: selection.devices.iter().map(|device| device.record()).collect(),
        shard: selection.shard,
        selected: cases.len(),
    };
    let results = Results { format: results::FORMAT, run, cases: finished };
    if !results.cases.is_empty() {
        say(terminal::summary(&results));
    }
    if let Some(path) = &arguments.json {
        results::write_atomically(path, results.to_json().as_bytes())?;
    }
    stopped?;
    match results.cases.iter().all(|case| case.status == Status::Skip) {
        true if cases.is_empty() => {
            Err(Exit::unusable("no case was selected: `wavecheck list` shows the cases of a suite"))
        }
        true => Err(Exit::unusable("no case ran: all were skipped")),
        false if results.all_expected() => Ok(()),
        false => Err(Exit::Unexpected),
    }
}

fn settings(
    arguments: &RunArguments,
    environment: &Environment,
    session: &Session,
    selection: &Selection,
) -> Result<Settings, Exit> {
    let options = [
        ("--seed", (arguments.seed != 0).then(|| arguments.seed.to_string())),
        ("--repeat", (arguments.repeat.get() != 1).then(|| arguments.repeat.to_string())),
        (
            "--timeout",
            (environment.timeout != DEFAULT_TIMEOUT)
                .then(|| environment.timeout.as_secs_f64().to_string()),
        ),
        ("--toolchain", environment.toolchain.as_ref().map(|folder| folder.display().to_string())),
    ];
    let program = std::env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
    let given = options
        .into_iter()
        .filter_map(|(option, value)| Some([option.to_owned(), value?]))
        .flatten();
    Ok(Settings {
        seed: arguments.seed,
        repeat: arguments.repeat.get(),
        command: [program].into_iter().chain(given).collect(),
        ..session.settings(selection)?
    })
}

/// Runs the cases, showing progress and failures. The results come back in the cases' order.
fn execute(
    cases: &[Case<'_>],
    settings: &Settings,
    session: &Session,
    verbose: bool,
) -> (Result<(), Stopped>, Vec<CaseResult>) {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar =
        ProgressBar::new(cases.len() as u64).with_style(style).with_message("checking the suites");
    bar.enable_steady_tick(Duration::from_millis(250));
    let (mut finished, mut logged) = (Vec::new(), Instant::now());
    let stopped = harness::run(cases, settings, &*session.pool, |result| {
        if verbose || result.status.fails_the_run() {
            bar.suspend(|| say(terminal::case(&result)));
        }
        bar.set_message(result.id.clone());
        bar.inc(1);
        finished.push(result);
        if bar.is_hidden() && logged.elapsed() > LOG_INTERVAL {
            complain(format_args!("{} of {} cases done", finished.len(), cases.len()));
            logged = Instant::now();
        }
    });
    bar.finish_and_clear();
    let positions: HashMap<_, _> = cases.iter().map(|case| &case.id).zip(0..).collect();
    (
        stopped,
        finished
            .into_iter()
            .sorted_by_cached_key(|result| positions.get(&result.id).copied())
            .collect(),
    )
}
