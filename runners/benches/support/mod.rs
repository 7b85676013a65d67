//! Running and timing commands.

use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub(crate) type Fallible<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs a command that has to succeed, and gives the peak bytes of its largest process.
pub(crate) fn run(command: &mut Command) -> Fallible<u64> {
    let mut log = tempfile::tempfile()?;
    let quiet = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?);
    let ended = quiet.spawn()?.wait4()?;
    if ended.status.success() {
        return Ok(ended.rusage.maxrss);
    }
    log.rewind()?;
    Err(format!("{command:?} failed: {}", io::read_to_string(log)?).into())
}

/// What `work` gives, and the seconds that it takes.
pub(crate) fn timed<T>(work: impl FnOnce() -> Fallible<T>) -> Fallible<(T, f64)> {
    let start = Instant::now();
    work().map(|done| (done, start.elapsed().as_secs_f64()))
}

/// The `wavecheck` command, with its files and its cache in `folder`.
pub(crate) fn wavecheck(arguments: &str, folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavecheck"));
    command.args(arguments.split(' ')).current_dir(folder).env("XDG_CACHE_HOME", folder);
    command
}
