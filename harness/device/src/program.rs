//! A run of a whole program, whose own host code makes the launches.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use lowering::{Error, Target, Toolchain};
use results::{Cause, Finding};
use serde::{Deserialize, Serialize};

use crate::device::DeviceInfo;
use crate::options::Options;

/// Runs a program so that it finds that device, and no other.
pub type RunProgram = fn(&DeviceInfo, Command, ProgramSettings) -> Result<ProgramRun, Error>;

/// How to run a program.
#[derive(Clone)]
pub struct ProgramSettings {
    /// The GPU that a CPU device plays. Without one, that of the program's first device code.
    pub target: Option<Target>,
    /// The deadline is for the whole program. Without race checks, unset memory passes too.
    pub options: Options,
    /// It compiles the runtime's library, and finds the program's source lines.
    pub toolchain: Toolchain,
}

/// What happened in a run. A GPU can tell only how it ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProgramRun {
    /// The status that `wait` gave. `None` if the program had to be killed.
    pub wait_status: Option<i32>,
    /// A finding stops its process, so there are several only if the program has several.
    pub findings: Vec<Finding>,
    /// Calls that were refused or are suspect, which may explain a failure.
    pub warnings: Vec<String>,
    /// The most dynamic LDS that each launched kernel had, by its symbol.
    pub dynamic_lds: BTreeMap<String, u32>,
}

impl ProgramRun {
    /// How the program ended, unless it had to be killed.
    pub fn status(&self) -> Option<ExitStatus> {
        self.wait_status.map(ExitStatus::from_raw)
    }

    /// The finding for a program that has ended, but not with the `expected` status.
    pub fn wrong_end(&self, expected: u8) -> Option<Finding> {
        let status = self.status()?;
        let Some(code) = status.code() else {
            return Some(Cause::Crash.because(format!("the program died ({status})")));
        };
        let why = format!("the program exited with {code}, not {expected}");
        (code != i32::from(expected)).then(|| Cause::Mismatch.because(why))
    }
}
