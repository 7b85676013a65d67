//! JUnit XML: a test suite for each suite and device.

use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::Format;
use crate::tally::{cut_short, reductions};
use crate::{CaseResult, History, Status};

pub(super) const FORMAT: Format =
    Format { name: "junit", help: "Write a JUnit XML report to this file", render };

fn render(history: &History) -> String {
    let results = &history.latest;
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for case in &results.cases {
        groups.entry((&case.suite, case.place())).or_default().push(case);
    }
    let versions = results.run.versions();
    let mut report = Report::new("wavecheck");
    report.time = duration(results.run.seconds);
    for ((name, place), cases) in groups {
        let mut suite = TestSuite::new(legal(&format!("{name} on {place}")));
        suite.timestamp = results.run.started.parse().ok();
        suite.time = duration(cases.iter().map(|case| case.seconds).sum());
        suite.add_properties(versions.iter().map(|(name, version)| (legal(name), legal(version))));
        suite.add_test_cases(cases.into_iter().map(test_case));
        report.add_test_suite(suite);
    }
    // Or a server would show an interrupted run as green.
    if let Some(warning) = cut_short(results) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(warning);
        let mut case = TestCase::new("every case ran", status);
        case.set_classname("wavecheck");
        let mut suite = TestSuite::new("wavecheck");
        suite.add_test_case(case);
        report.add_test_suite(suite);
    }
    report.to_string().expect("text can be written to memory")
}

fn test_case(case: &CaseResult) -> TestCase {
    let mut status = match case.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Skip | Status::Xfail => TestCaseStatus::skipped(),
        Status::Fail | Status::Xpass | Status::Flaky => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
    };
    let explanation = case.explanation().unwrap_or_default();
    let first_line = explanation.lines().next().unwrap_or_default();
    status.set_message(legal(&format!("{}: {first_line}", case.verdict())));
    if case.status.fails_the_run() {
        let files = case.artifacts.as_ref().map(|folder| format!("files: {folder}"));
        let lines = [Some(explanation.to_owned()), files, Some(format!("rerun: {}", case.rerun))];
        status.set_type(case.cause.map_or(case.status.word(), |cause| cause.word()));
        status.set_description(legal(&lines.into_iter().flatten().join("\n")));
    }
    // Servers tell tests apart by class and name, so the device has to be in one of them.
    let mut test = TestCase::new(legal(&format!("{} on {}", case.id, case.device)), status);
    test.set_classname(legal(&format!("{}.{}", case.suite, case.test)));
    test.time = duration(case.seconds);
    if reductions(case).next().is_some() {
        test.add_properties(reductions(case).map(|why| ("reduced-checking", why)));
    }
    let output = reductions(case).map(|why| format!("{why}\n")).join("") + &case.printed;
    if !output.is_empty() {
        test.set_system_out(legal(output.trim_end_matches('\n')));
    }
    test
}

fn duration(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

/// XML forbids these two even when escaped, and `quick_junit` removes only control characters.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
