//! Running suites.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use harness::{Case, Selection, Settings, Stopped, Suite};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use results::{CaseResult, History, Journal, Results, Run, terminal};
use xxhash_rust::xxh3::xxh3_64;

use super::reports::verdict;
use super::resume::resume;
use super::session::Session;
use crate::cli::{DEFAULT_TIMEOUT, Environment, RunArguments};
use crate::outcome::{Exit, Outcome, complain, say};

const TIMED_RUNS: usize = 21;

/// How often a log, which cannot show a progress bar, gets a line instead.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) fn run(arguments: &RunArguments, environment: &Environment) -> Outcome {
    let (started, clock, reports) = (jiff::Timestamp::now(), Instant::now(), &arguments.reports);
    arguments.artifacts.as_deref().map(results::prepare_folder).transpose()?;
    reports.check_writable()?;
    let session = Session::start(environment)?;
    let (suites, selection) = session.select(&arguments.cases)?;
    let mut cases = selection.cases(&suites)?;
    if arguments.bench && cases.iter().all(|case| case.device.gpu.is_none()) {
        return Err(Exit::unusable(
            "--bench times kernels on a GPU, and no case has one: see `wavecheck devices`",
        ));
    }
    let settings = settings(arguments, environment, &session, &selection)?;
    let run = Run {
        started: format!("{started:.0}"),
        seconds: 0.0,
        seed: arguments.seed,
        repeat: Some(settings.repeat),
        toolchain: session.versions(),
        devices: selection.devices.iter().map(|device| device.record()).collect(),
        shard: selection.shard,
        selection: Some(digest(&selection, &suites, &cases)?),
        selected: cases.len(),
    };
    let mut results = Results { format: results::FORMAT, run, cases: Vec::new() };
    let positions: HashMap<_, _> = cases.iter().map(|case| case.id.clone()).zip(0..).collect();
    if let Some(file) = reports.json().filter(|_| arguments.resume) {
        resume(file, &mut results, &mut cases, &settings, &session)?;
    }

    let (mut journal, mut recorded) = (reports.json().and_then(Journal::of), Ok(()));
    let stopped = execute(&cases, &settings, &session, arguments.verbose, |result| {
        if let Some(journal) = journal.as_mut().filter(|_| recorded.is_ok()) {
            // Going on would spend hours on results that cannot be kept.
            recorded = journal.append(&results, &result).inspect_err(|_| session.pool.stop());
        }
        results.cases.push(result);
    });
    if let Err(mistake @ Stopped::Mistake(_)) = stopped {
        return Err(mistake.into());
    }
    results.run.seconds += clock.elapsed().as_secs_f64();
    results.cases.sort_by_cached_key(|result| positions.get(&result.id).copied());
    if !results.cases.is_empty() {
        results::bench_table(&results).into_iter().for_each(say);
        say(terminal::summary(&results));
    }
    let history = History::from(results);
    reports.write(&history)?;
    journal.into_iter().for_each(Journal::remove);
    recorded?;
    stopped?;
    verdict(&history.latest)
}

/// Equal for the shards of one run, and for no two runs of different cases.
fn digest(selection: &Selection, suites: &[Suite], cases: &[Case<'_>]) -> Result<String, Exit> {
    let unsharded = Selection { shard: None, ..selection.clone() };
    let all = selection.shard.map(|_| unsharded.cases(suites)).transpose()?;
    let ids = all.as_deref().unwrap_or(cases).iter().map(|case| &case.id).sorted();
    Ok(format!("{:016x}", xxh3_64(ids.chain(&selection.only).join("\n").as_bytes())))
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
        artifacts: arguments.artifacts.clone(),
        timed_runs: if arguments.bench { TIMED_RUNS } else { 0 },
        command: [program].into_iter().chain(given).collect(),
        ..session.settings(selection)?
    })
}

/// Runs the cases, showing progress and failures. Each result goes to `record` as soon as it is known.
fn execute(
    cases: &[Case<'_>],
    settings: &Settings,
    session: &Session,
    verbose: bool,
    mut record: impl FnMut(CaseResult),
) -> Result<(), Stopped> {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {pos}/{len} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar =
        ProgressBar::new(cases.len() as u64).with_style(style).with_message("checking the suites");
    bar.enable_steady_tick(Duration::from_millis(250));
    let mut logged = Instant::now();
    let stopped = harness::run(cases, settings, &*session.pool, |result| {
        if verbose || result.status.fails_the_run() {
            bar.suspend(|| say(terminal::case(&result)));
        }
        bar.set_message(result.id.clone());
        bar.inc(1);
        record(result);
        if bar.is_hidden() && logged.elapsed() > LOG_INTERVAL {
            complain(format_args!("{} of {} cases done", bar.position(), cases.len()));
            logged = Instant::now();
        }
    });
    bar.finish_and_clear();
    stopped
}
