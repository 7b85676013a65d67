//! Running suites.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use harness::{Case, Selection, Settings, Stopped, Suite};
use itertools::Itertools;
use results::{CaseResult, History, Journal, Outputs, Results, Run, terminal};
use xxhash_rust::xxh3::xxh3_64;

use super::progress::Progress;
use super::reports::verdict;
use super::resume::resume;
use crate::cli::RunArguments;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, say};
use crate::session::{Environment, Session};

const TIMED_RUNS: usize = 21;

pub(crate) fn run(arguments: &RunArguments, environment: &Environment) -> Outcome {
    let (started, clock, reports) = (jiff::Timestamp::now(), Instant::now(), &arguments.reports);
    arguments.artifacts.as_deref().map(results::prepare_folder).transpose()?;
    reports.check_writable()?;
    let session = start_session(environment)?;
    let (suites, selection) = session.select(&arguments.cases)?;
    spare_inputs(arguments, &suites, &selection)?;
    let mut cases = selection.cases(&suites)?;
    let skipped = selection.skipped_for_want_of_a_gpu(&suites)?;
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
        toolchain: session.versions(&suites),
        devices: selection.devices.iter().map(|device| device.record()).collect(),
        shard: selection.shard,
        selection: Some(digest(&selection, &suites, &cases)?),
        selected: cases.len() + skipped.len(),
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
    if let Err(refusal @ Stopped::Mistake(_)) = stopped {
        return Err(refusal.into());
    }
    results.run.seconds += clock.elapsed().as_secs_f64();
    results.cases.sort_by_cached_key(|result| positions.get(&result.id).copied());
    if arguments.verbose {
        skipped.iter().map(terminal::case).for_each(say);
    }
    results.cases.extend(skipped);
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

/// Refuses outputs that would replace a file which the suites name. Headers are known only later.
fn spare_inputs(arguments: &RunArguments, suites: &[Suite], selection: &Selection) -> Outcome {
    let outputs = Outputs::new(arguments.reports.paths());
    let folders = arguments.artifacts.iter().cartesian_product(&selection.devices);
    let folders =
        folders.flat_map(|(root, device)| root.join(&device.name).canonicalize()).collect_vec();
    let files = suites.iter().flat_map(Suite::files);
    for file in arguments.cases.suites.iter().map(Path::new).chain(files) {
        outputs.spare(file)?;
        let is_inside = |folder| file.canonicalize().is_ok_and(|file| file.starts_with(folder));
        if folders.iter().any(is_inside) {
            let why = "is an input, and in a folder that --artifacts replaces: copy it elsewhere";
            return Err(Exit::unusable(format!("{} {why}", file.display())));
        }
    }
    Ok(())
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
            (environment.timeout != Environment::default().timeout)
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
        outputs: arguments.reports.paths().map(Path::to_owned).collect(),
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
    let progress = Progress::new(cases.len(), "cases", "checking the suites");
    harness::run(cases, settings, &*session.pool, |result| {
        if verbose || result.status.fails_the_run() {
            progress.bar.suspend(|| say(terminal::case(&result)));
        }
        progress.bar.set_message(result.id.clone());
        record(result);
        progress.advance(1);
    })
}
