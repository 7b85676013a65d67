//! Starting a program, and waiting for it no longer than it may take.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use device::ProgramRun;
use lowering::Error;
use results::Cause;

/// The time that a CPU device has, after the deadline, to say where a kernel is stuck.
const GRACE: Duration = Duration::from_secs(1);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Ends the program that is running. It is meant for a signal handler.
pub fn interrupt() {
    IS_INTERRUPTED.store(true, Ordering::SeqCst);
}

/// Whether [`interrupt`] has been called.
pub fn was_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::SeqCst)
}

/// Runs a program as it is, and so with the vendor's runtime.
pub fn run_natively(mut command: Command, deadline: Option<Instant>) -> Result<ProgramRun, Error> {
    let name = command.get_program().display().to_string();
    let failed = |why| Error::Invalid(format!("cannot run {name}: {why}"));
    let mut child = command.spawn().map_err(failed)?;
    // It holds pipes open that the caller may be reading to their end.
    drop(command);
    while !was_interrupted() && deadline.is_none_or(|deadline| deadline.elapsed() < GRACE) {
        if let Some(status) = child.try_wait().map_err(failed)? {
            return Ok(ProgramRun {
                wait_status: Some(status.into_raw()),
                ..ProgramRun::default()
            });
        }
        thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).map_err(failed)?;
    let findings = vec![Cause::Timeout.because("the program did not end in time, and was killed")];
    Ok(ProgramRun { findings, ..ProgramRun::default() })
}
