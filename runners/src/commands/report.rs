//! `wavecheck report`

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use results::{Outputs, terminal};

use super::reports::{Reports, read_results, verdict};
use crate::outcome::{Exit, Outcome, say};

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// Result files, in any order: shards, other machines' runs, and earlier nights'
    #[arg(required = true, value_name = "RESULTS")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

pub(crate) fn report(ReportArguments { files, reports }: &ReportArguments) -> Outcome {
    reports.check_writable()?;
    let outputs = Outputs::new(reports.paths());
    files.iter().try_for_each(|file| outputs.spare(file))?;
    let named =
        files.iter().map(|path| Ok::<_, Exit>((path.display().to_string(), read_results(path)?)));
    let history = results::merge(named.try_collect()?).map_err(Exit::unusable)?;
    if !history.earlier.is_empty() {
        say(format_args!(
            "These files hold {} runs of the same cases. This is the latest, started {}.\n",
            history.earlier.len() + 1,
            history.latest.run.started
        ));
    }
    say(terminal::summary(&history.latest));
    reports.write(&history)?;
    verdict(&history.latest)
}
