//! Running a project's `suite.yaml`, and what to ask of its cases.

use results::{CaseResult, Cause, Status};

use crate::support::Project;

/// Runs the suite, of which all `count` cases must pass.
#[track_caller]
pub(crate) fn all_pass(project: &Project, options: &str, count: usize) -> Vec<CaseResult> {
    let (finished, cases) = project.results(&format!("--suite suite.yaml --timeout 600 {options}"));
    let passed = cases.iter().filter(|case| case.status == Status::Pass).count();
    assert_eq!((passed, cases.len()), (count, count), "{}", finished.text);
    cases
}

/// Runs the suite, and gives how each case ended.
pub(crate) fn verdicts(project: &Project, options: &str) -> Vec<(Status, Option<Cause>)> {
    let (_, cases) = project.results(&format!("--suite suite.yaml --timeout 600 {options}"));
    cases.iter().map(|case| (case.status, case.cause)).collect()
}

pub(crate) const PASS: (Status, Option<Cause>) = (Status::Pass, None);
pub(crate) const SKIP: (Status, Option<Cause>) = (Status::Skip, None);

pub(crate) const fn fail(cause: Cause) -> (Status, Option<Cause>) {
    (Status::Fail, Some(cause))
}

/// Replaces the first `old` in one of the project's files.
#[track_caller]
pub(crate) fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "`{old}` is not in {file}");
    project.write(file, text.replacen(old, new, 1));
}

/// A suite whose kernel `swap`, in `source`, must reverse 128 integers.
pub(crate) fn swap_suite(target: &str, source: &str) -> String {
    format!(
        "
matrix: {{ target: {target} }}
tests:
  - name: swap
    source: {source}
    kernel: swap
    launch: {{ grid: 1, block: 128 }}
    args: [{{ name: data, type: i32, len: 128, init: i, expect: 127 - i }}]"
    )
}
