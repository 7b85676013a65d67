//! Running and timing commands.

use std::process::{Command, Stdio};
use std::time::Instant;

pub(crate) type Fallible<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) fn run(command: &mut Command) -> Fallible {
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(format!("{command:?} failed: {said}").into()) }
}

pub(crate) fn seconds(work: impl FnOnce() -> Fallible) -> Fallible<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}
