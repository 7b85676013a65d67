//! `wavecheck compare`

use std::path::{Path, PathBuf};

use clap::Args;
use itertools::Itertools;
use results::{Comparison, DEFAULT_SLOWDOWN_PERCENT, Outputs, Results, terminal};

use super::reports::read_results;
use crate::outcome::{Exit, Outcome, complain, say};

#[derive(Args)]
pub(crate) struct CompareArguments {
    /// The result file to compare against
    old: PathBuf,
    /// The result file to judge [default with --toolchains: OLD]
    #[arg(required_unless_present = "toolchains")]
    new: Option<PathBuf>,
    /// Compare the named toolchain A in OLD with B in NEW
    #[arg(long, value_name = "A,B", value_parser = two_names)]
    toolchains: Option<(String, String)>,
    /// The least slowdown that counts, even where the noise is smaller
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_SLOWDOWN_PERCENT, value_parser = percentage)]
    slowdown: f64,
    /// List every change, not only the first of each kind
    #[arg(long, short)]
    verbose: bool,
    /// Write the comparison to this file, as a Markdown job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

pub(crate) fn compare(arguments: &CompareArguments) -> Outcome {
    arguments.markdown.as_deref().map(results::check_writable).transpose()?;
    let outputs = Outputs::new(&arguments.markdown);
    arguments.new.iter().chain([&arguments.old]).try_for_each(|file| outputs.spare(file))?;
    let (first, second) = arguments.toolchains.as_ref().map(|(a, b)| (a, b)).unzip();
    let old = side(&arguments.old, first)?;
    let new = side(arguments.new.as_ref().unwrap_or(&arguments.old), second)?;
    if new.run.started < old.run.started && arguments.toolchains.is_none() {
        complain("warning: the second run started before the first");
    }
    let comparison = Comparison::of(&old, &new, arguments.slowdown);
    say(terminal::comparison(&comparison, arguments.verbose));
    if let Some(path) = &arguments.markdown {
        results::write_atomically(path, results::comparison_markdown(&comparison).as_bytes())?;
    }
    if comparison.regressions() == 0 { Ok(()) } else { Err(Exit::Unexpected) }
}

fn side(path: &Path, toolchain: Option<&String>) -> Result<Results, Exit> {
    let results = read_results(path)?;
    let Some(name) = toolchain else { return Ok(results) };
    let known =
        results.cases.iter().filter_map(|case| case.toolchain.as_deref()).unique().collect_vec();
    if known.contains(&name.as_str()) {
        return Ok(results.of_toolchain(name));
    }
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Err(Exit::unusable(format!("{} has no toolchain `{name}`; it names {known}", path.display())))
}

fn two_names(text: &str) -> Result<(String, String), &'static str> {
    let names = text.split(',').map(|name| name.trim().to_owned()).collect_tuple();
    names.ok_or("expected two names with a comma between them")
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("expected 0 or more")
}
