//! `wavecheck list`

use itertools::Itertools;

use crate::cli::CaseArguments;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, say};
use crate::session::Environment;

pub(crate) fn list(arguments: &CaseArguments, environment: &Environment) -> Outcome {
    let session = start_session(environment)?;
    let (suites, selection) = session.select(arguments)?;
    let cases = selection.cases(&suites)?;
    let skipped = selection.skipped_for_want_of_a_gpu(&suites)?;
    if cases.is_empty() && skipped.is_empty() {
        return Err(Exit::unusable("no case was selected"));
    }
    say(cases.iter().map(|case| &case.id).chain(skipped.iter().map(|case| &case.id)).join("\n"));
    Ok(session.check_interrupted()?)
}
