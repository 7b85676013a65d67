//! From what was found to a case's status.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use results::{Access, CaseResult, Cause, Finding, Stage, Status};

use crate::matrix::Case;
use crate::suite::{Facts, Test};

/// A result keeps no more than this.
const MOST_FINDINGS: usize = 4;
const LONGEST_QUOTE: usize = 400;

/// Everything that went wrong with a case.
#[derive(Default)]
pub(super) struct Findings {
    /// What does not depend on an execution of the case.
    pub certain: Vec<Finding>,
    /// What each execution found.
    pub runs: Vec<Vec<Finding>>,
    /// Why a check could not be made.
    pub skip: Option<String>,
}

/// A result that says only which case it is. `command` starts the command that reruns it.
pub(super) fn blank_result(case: &Case<'_>, command: &[String]) -> CaseResult {
    let (target, lowering, opt) =
        (case.target.to_string(), case.lowering.to_string(), case.opt.to_string());
    let options = [
        ["--suite", &case.suite.argument],
        ["--filter", &case.id],
        ["--target", &target],
        ["--lowering", &lowering],
        ["--opt", &opt],
        ["--device", &case.device.name],
    ];
    // On its own, a value that starts with a dash would be read as an option.
    let options = options.into_iter().flat_map(|[option, value]| match value.starts_with('-') {
        true => vec![format!("{option}={value}")],
        false => vec![option.to_owned(), value.to_owned()],
    });
    let words = command.iter().cloned().chain(options).collect_vec();
    let rerun = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    CaseResult {
        id: case.id.clone(),
        suite: case.suite.name.clone(),
        test: case.test.name.clone(),
        target,
        lowering,
        opt,
        toolchain: case.toolchain.name.clone(),
        params: case.variant.params.clone(),
        device: case.device.name.clone(),
        model: case.device.model(),
        rerun,
        ..CaseResult::default()
    }
}

/// Sets the status. An `xfail` excuses a case only if every failure is one that is expected.
pub(super) fn judge(test: &Test, facts: &Facts<'_>, findings: Findings, result: &mut CaseResult) {
    let xfails = test.xfail.iter().filter(|xfail| xfail.when.matches(facts)).collect_vec();
    let excuse = |failure: &Finding| xfails.iter().find(|xfail| xfail.covers(failure));
    let (runs, failed_runs) =
        (findings.runs.len(), findings.runs.iter().filter(|run| !run.is_empty()).count());
    let failures = findings
        .runs
        .into_iter()
        .flatten()
        .chain(findings.certain)
        .unique_by(|failure| failure.to_string());
    let (expected, unexpected): (Vec<_>, Vec<_>) =
        failures.partition(|failure| excuse(failure).is_some());

    let first = unexpected.first().or(expected.first());
    result.cause = first.map(|failure| failure.cause);
    result.xfail_reason =
        first.and_then(excuse).or(xfails.first()).map(|xfail| xfail.reason.clone());
    result.findings = unexpected.iter().chain(&expected).take(MOST_FINDINGS).cloned().collect();
    result.message = first.map(|_| result.findings.iter().map(describe).join("\n"));
    result.status = match (first, findings.skip, &result.xfail_reason) {
        _ if (1..runs).contains(&failed_runs) => {
            result.message = result
                .message
                .take()
                .map(|message| format!("{failed_runs} of {runs} runs failed\n{message}"));
            Status::Flaky
        }
        (Some(_), ..) if unexpected.is_empty() => Status::Xfail,
        (Some(_), ..) => Status::Fail,
        (None, Some(why), _) => {
            (result.message, result.xfail_reason) = (Some(why), None);
            Status::Skip
        }
        (None, None, Some(reason)) => {
            result.message = Some(format!("it passed, but the suite expects it to fail: {reason}"));
            Status::Xpass
        }
        (None, None, None) => Status::Pass,
    };
}

/// Gives each access the text of its line, since a report may be made where the sources are not.
pub(super) fn quote_sources(findings: &mut [Finding], folder: &Path) {
    for Access { place, .. } in findings.iter_mut().flat_map(|finding| &mut finding.accesses) {
        let quote = |(file, line): (&String, u32)| {
            let bytes = Some(folder.join(file))
                .filter(|it| it.is_file())
                .and_then(|it| fs::read(it).ok())?;
            let text = String::from_utf8_lossy(&bytes);
            let line =
                text.trim_start_matches('\u{feff}').lines().nth(line.checked_sub(1)? as usize)?;
            Some(line.trim().chars().take(LONGEST_QUOTE).collect())
        };
        place.text = place.file.as_ref().zip(place.line).and_then(quote);
    }
}

/// The finding, and the run that it is from unless that is the case's own.
fn describe(finding: &Finding) -> String {
    let run = match finding.stage {
        Some(Stage::Reference) => "the reference run: the unoptimised kernel on sim",
        Some(Stage::Overlay) => {
            "the check of the variables that share LDS: the unlowered kernel on sim"
        }
        _ => return finding.to_string(),
    };
    let advice = match finding.cause {
        _ if !finding.cause.leaves_unchecked() => "",
        Cause::Timeout => "\nIf it is only slow, raise `timeout` or say `sanitize: sample`.",
        _ => {
            "\nWith `sanitize: false` and no `expect: reference`, the test runs without this check."
        }
    };
    format!("{finding}\n(in {run}){advice}")
}
