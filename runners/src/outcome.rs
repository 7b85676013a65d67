//! How a command ends, and the one place where that becomes an exit status.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use harness::{Mistake, Stopped};

pub(crate) type Outcome = Result<(), Exit>;

static OUTPUT_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Any end but success.
#[derive(Debug)]
pub(crate) enum Exit {
    /// Something did not go as expected, and the output has said what.
    Unexpected,
    /// The command line, a suite or the environment is at fault.
    Unusable(miette::Report),
    Interrupted,
    /// The program that `exec` ran has ended with this status.
    Program(u8),
}

impl Exit {
    pub(crate) fn unusable(why: impl std::fmt::Display) -> Self {
        Self::Unusable(miette::miette!("{why}"))
    }
}

impl From<Mistake> for Exit {
    fn from(mistake: Mistake) -> Self {
        Self::Unusable(mistake.into())
    }
}

impl From<Stopped> for Exit {
    fn from(stopped: Stopped) -> Self {
        if matches!(stopped, Stopped::Interrupted) {
            Self::Interrupted
        } else {
            Self::Unusable(stopped.into())
        }
    }
}

impl From<results::FileError> for Exit {
    fn from(error: results::FileError) -> Self {
        Self::unusable(error)
    }
}

pub(crate) fn exit_code(outcome: Outcome) -> ExitCode {
    let outcome = match (outcome, OUTPUT_FAILURE.get()) {
        (Ok(()) | Err(Exit::Unexpected), Some(why)) => {
            Err(Exit::unusable(format!("cannot write the output: {why}")))
        }
        (outcome, _) => outcome,
    };
    ExitCode::from(match outcome {
        Ok(()) => 0,
        Err(Exit::Unexpected) => 1,
        Err(Exit::Unusable(report)) => {
            // Unwrapped, so that paths and commands in a message can be copied and searched for.
            let mut text = String::new();
            _ = miette::GraphicalReportHandler::new()
                .with_wrap_lines(false)
                .render_report(&mut text, report.as_ref());
            complain(text.trim_end());
            2
        }
        Err(Exit::Interrupted) => 130,
        Err(Exit::Program(status)) => status,
    })
}

/// Prints a line.
pub(crate) fn say(line: impl std::fmt::Display) {
    emit(format!("{line}\n").as_bytes());
}

/// Writes to standard output. A failure is no reason to lose a run, so it only changes the exit
/// status. A reader that has gone away, as `head` does, is no failure at all.
pub(crate) fn emit(bytes: &[u8]) {
    let mut output = io::stdout().lock();
    let written = output.write_all(bytes).and_then(|()| output.flush());
    if let Some(why) = written.err().filter(|why| why.kind() != io::ErrorKind::BrokenPipe) {
        _ = OUTPUT_FAILURE.set(why);
    }
}

/// Prints a line to standard error.
pub(crate) fn complain(line: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{line}");
}
