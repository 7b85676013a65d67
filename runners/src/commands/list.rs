//! `wavecheck list`

use itertools::Itertools;

use super::session::Session;
use crate::cli::{CaseArguments, Environment};
use crate::outcome::{Exit, Outcome, say};

pub(crate) fn list(arguments: &CaseArguments, environment: &Environment) -> Outcome {
    let session = Session::start(environment)?;
    let (suites, selection) = session.select(arguments)?;
    let cases = selection.cases(&suites)?;
    if cases.is_empty() {
        return Err(Exit::unusable("no case was selected"));
    }
    say(cases.iter().map(|case| &case.id).join("\n"));
    Ok(())
}
