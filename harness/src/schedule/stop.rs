//! The ways in which a case, or a whole run, ends early.

use std::time::Duration;

use lowering::Error;
use results::{Cause, Finding, Stage};

use crate::mistake::Mistake;
use crate::protocol::Loss;

/// Why a run ended before its last case.
#[derive(Clone, Debug, thiserror::Error, miette::Diagnostic)]
pub enum Stopped {
    #[error(transparent)]
    #[diagnostic(transparent)]
    Mistake(#[from] Mistake),
    /// A tool is missing, or the machine failed.
    #[error("{0}")]
    Environment(String),
    #[error("interrupted")]
    Interrupted,
}

impl Stopped {
    pub fn environment(why: impl ToString) -> Self {
        Self::Environment(why.to_string())
    }
}

/// Why a case goes no further.
#[derive(Clone, Debug)]
pub(super) enum EarlyEnd {
    Failed(Finding),
    Skipped(String),
    RunStopped(Stopped),
}

impl EarlyEnd {
    pub(super) fn environment(why: impl ToString) -> Self {
        Self::RunStopped(Stopped::environment(why))
    }

    /// What it means for a case that `what` got no answer. A worker's death has the cause `death`.
    pub(super) fn of_loss(loss: Loss, what: &str, timeout: Duration, death: Cause) -> Self {
        match loss {
            Loss::Interrupted => Self::RunStopped(Stopped::Interrupted),
            Loss::Environment(why) => Self::environment(why),
            Loss::Died(how) => Self::Failed(death.because(format!("{what} died: {how}"))),
            Loss::TimedOut => Self::Failed(
                Cause::Timeout
                    .because(format!("{what} did not end within {timeout:?}, and was killed")),
            ),
        }
    }

    pub(super) fn at(self, stage: Stage) -> Self {
        match self {
            Self::Failed(finding) => Self::Failed(finding.at(stage)),
            other => other,
        }
    }

    /// Whether it would surely end the same way again. A worker may die of something outside the case.
    pub(super) fn is_certain(&self) -> bool {
        match self {
            Self::Failed(finding) => finding.cause == Cause::Compile,
            Self::Skipped(_) => true,
            Self::RunStopped(_) => false,
        }
    }
}

/// How `ptxas` says that a kernel launches kernels, which takes a library that is never linked.
const DEVICE_RUNTIME: [&str; 3] =
    ["function '__cudaCDP", "function 'cudaLaunchDevice", "function 'cudaGetParameterBuffer"];

impl From<Error> for EarlyEnd {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(why) if DEVICE_RUNTIME.iter().any(|name| why.contains(name)) => {
                Self::Failed(Cause::Unsupported.because(format!("dynamic parallelism: {why}")))
            }
            Error::Invalid(why) | Error::Refused(why) => Self::Failed(Cause::Compile.because(why)),
            Error::OtherVendor(_) | Error::Inapplicable(_) => Self::Skipped(error.to_string()),
            Error::Crashed(why) => Self::Failed(Cause::Crash.because(why)),
            Error::Toolchain(why) => Self::environment(why),
        }
    }
}
