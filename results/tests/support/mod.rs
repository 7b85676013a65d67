//! Results to test views and comparisons with.
#![allow(dead_code, unreachable_pub, reason = "each test file uses only a part of this")]

use proptest::test_runner::{Config, RngSeed};
use results::{CaseResult, Cause, FORMAT, FORMATS, History, Lds, Results, Run, Status};

/// A case of the test `name` that ran on `sim` with 256 bytes of LDS.
pub fn case(name: &str, status: Status) -> CaseResult {
    let has_failed = matches!(status, Status::Fail | Status::Flaky | Status::Xfail);
    CaseResult {
        id: format!("suite/{name}[gfx942,vendor,O2]"),
        suite: "suite".to_owned(),
        test: name.to_owned(),
        lowering: "vendor".to_owned(),
        device: "sim".to_owned(),
        launched: status != Status::Skip,
        status,
        cause: has_failed.then_some(Cause::Mismatch),
        message: (status != Status::Pass).then(|| format!("what happened to {name}")),
        xfail_reason: (status == Status::Xfail).then(|| "a known bug".to_owned()),
        lds: Lds { reported: Some(256), ..Lds::default() },
        rerun: format!("wavecheck --filter {name}"),
        ..CaseResult::default()
    }
}

/// A whole run on that day of January.
pub fn night(day: u8, cases: Vec<CaseResult>) -> Results {
    let run = Run {
        started: format!("2026-01-{day:02}T02:00:00Z"),
        toolchain: [("llvm".to_owned(), "22.1.0".to_owned())].into(),
        selected: cases.len(),
        ..Run::default()
    };
    Results { format: FORMAT, run, cases }
}

pub fn with_llvm(version: &str, mut results: Results) -> Results {
    results.run.toolchain.insert("llvm".to_owned(), version.to_owned());
    results
}

pub fn render(format: &str, history: &History) -> String {
    (FORMATS.iter().find(|each| each.name == format).unwrap().render)(history)
}

/// The same cases on every run, so that CI cannot fail by chance.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
