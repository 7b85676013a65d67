//! Report files: an option for each format, and reading results back.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Args, FromArgMatches, value_parser};
use itertools::Itertools;
use results::{FORMATS, Format, History, Journal, Results};

use crate::outcome::{Exit, Outcome};

/// The reports that were asked for.
pub(crate) struct Reports(Vec<(&'static Format, PathBuf)>);

impl Reports {
    /// The result file.
    pub(super) fn json(&self) -> Option<&Path> {
        self.0.iter().find(|(format, _)| format.name == "json").map(|(_, path)| path.as_path())
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> + Clone {
        self.0.iter().map(|(_, path)| path.as_path())
    }

    /// Refuses now what would otherwise be found out after the run.
    pub(super) fn check_writable(&self) -> Outcome {
        let files = self.paths().filter(|path| path.is_file() || !path.exists());
        if let Some(path) = files.flat_map(std::path::absolute).duplicates().next() {
            return Err(Exit::unusable(format!("two reports cannot both be {}", path.display())));
        }
        Ok(self.paths().try_for_each(results::check_writable)?)
    }

    /// Writes each report, even if another cannot be written.
    pub(super) fn write(&self, history: &History) -> Outcome {
        let failures = self.0.iter().filter_map(|(format, path)| {
            results::write_atomically(path, (format.render)(history).as_bytes()).err()
        });
        match failures.collect_vec().as_slice() {
            [] => Ok(()),
            failures => Err(Exit::unusable(failures.iter().join("\n"))),
        }
    }
}

impl Args for Reports {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(FORMATS.iter().map(|format| {
            Arg::new(format.name)
                .long(format.name)
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help(format.help)
                .help_heading("Output")
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Reports {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let path = |format: &Format| matches.get_one::<PathBuf>(format.name).cloned();
        Ok(Self(FORMATS.iter().filter_map(|format| Some((format, path(format)?))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|reports| *self = reports)
    }
}

/// Reads a result file. With a journal beside it, it is an older run's and must not pass for the last.
pub(super) fn read_results(path: &Path) -> Result<Results, Exit> {
    match Journal::of(path).filter(|journal| journal.path().exists()) {
        Some(journal) => Err(Exit::unusable(format!(
            "the run that writes {} has not ended: finish it with --resume, or read {} for its \
             results so far",
            path.display(),
            journal.path().display()
        ))),
        None => Ok(Results::read(path)?),
    }
}

/// How a command ends that has shown these results.
pub(super) fn verdict(results: &Results) -> Outcome {
    match results {
        _ if results.missing() > 0 || !results.all_expected() => Err(Exit::Unexpected),
        _ if results.cases.is_empty() => {
            Err(Exit::unusable("no case was selected: `wavecheck list` shows the cases of a suite"))
        }
        _ if results.none_ran() => Err(Exit::unusable("no case ran: all were skipped")),
        _ => Ok(()),
    }
}
