//! Between the harness's terms and those of the CPU devices.

use cpu_devices::{Finding, FindingKind, Options};
use harness::{Execution, Failure};
use results::Cause;

pub(super) fn options(execution: &Execution<'_>) -> Options {
    let mode = execution.mode;
    Options {
        deadline: Some(execution.deadline),
        seed: mode.schedule,
        sample_above: mode.sample_above,
        threads: mode.threads,
    }
}

pub(super) fn failure(finding: Finding) -> Failure {
    let cause = match finding.kind {
        FindingKind::Race => Cause::Race,
        FindingKind::OutOfBounds => Cause::OutOfBounds,
        FindingKind::Uninitialized => Cause::Uninitialized,
        FindingKind::Barrier => Cause::Barrier,
        FindingKind::Fault => Cause::Fault,
        FindingKind::Timeout => Cause::Timeout,
        FindingKind::Unsupported => Cause::Unsupported,
    };
    Failure::new(cause, finding.message)
}
