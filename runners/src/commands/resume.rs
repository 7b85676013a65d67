//! Taking up a run that was cut short.

use std::collections::HashSet;
use std::path::Path;

use harness::{Case, Settings};
use results::{CaseResult, Journal, Results};

use crate::outcome::{Exit, Outcome, complain};
use crate::session::Session;

/// Moves what an earlier start of this run has found into `results`, and drops those `cases`.
/// With no earlier start there is nothing to take, so a job that is requeued needs only one command.
pub(super) fn resume(
    file: &Path,
    results: &mut Results,
    cases: &mut Vec<Case<'_>>,
    settings: &Settings,
    session: &Session,
) -> Outcome {
    let journal = Journal::of(file).map(|journal| journal.path().to_owned());
    let Some(path) = journal.into_iter().chain([file.to_owned()]).find(|path| path.is_file())
    else {
        return Ok(());
    };
    let earlier = Results::read(&path)?;
    let (then, now) = (&earlier.run, &results.run);
    let other_cases = (&then.selection, then.shard) != (&now.selection, now.shard);
    let other_cases = other_cases.then(|| "other cases, another --device or --shard".to_owned());
    if let Some(difference) = other_cases.or_else(|| then.difference(now)) {
        return Err(Exit::unusable(format!(
            "{} is of another run ({difference}): leave out --resume to start afresh",
            path.display()
        )));
    }

    results.cases = harness::unchanged(&earlier, cases, settings, &*session.pool);
    session.check_interrupted()?;
    let done: HashSet<_> = results.cases.iter().map(CaseResult::key).collect();
    cases.retain(|case| !done.contains(&case.key()));
    complain(format_args!("Resuming: {} done, {} to run.", done.len(), cases.len()));
    (results.run.started, results.run.seconds) = (earlier.run.started, earlier.run.seconds);
    Ok(())
}
