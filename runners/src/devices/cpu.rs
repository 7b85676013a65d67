//! Between the harness's terms and those of the CPU devices.

use cpu_devices::{Finding, FindingKind, Options, Overlay};
use harness::{Execution, Failure};
use results::Cause;

pub(super) fn options(execution: &Execution<'_>) -> Options {
    let mode = execution.mode;
    Options {
        deadline: Some(execution.deadline),
        seed: mode.schedule,
        sample_above: mode.sample_above,
        threads: mode.threads,
        check_races: mode.check_races,
        overlays: mode
            .overlays
            .iter()
            .cloned()
            .map(|harness::Overlay { kernel, variables }| Overlay { kernel, variables })
            .collect(),
    }
}

pub(super) fn failure(finding: Finding) -> Failure {
    let cause = match finding.kind {
        FindingKind::Race => Cause::Race,
        FindingKind::OutOfBounds => Cause::OutOfBounds,
        FindingKind::Uninitialized => Cause::Uninitialized,
        FindingKind::Barrier => Cause::Barrier,
        FindingKind::Overlay => Cause::Lds,
        FindingKind::Fault => Cause::Fault,
        FindingKind::Timeout => Cause::Timeout,
        FindingKind::Unsupported => Cause::Unsupported,
    };
    Failure::new(cause, finding.message)
}
