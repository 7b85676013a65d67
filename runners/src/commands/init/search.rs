//! Finding a launch that makes a kernel store something, by trying guesses in reference runs.

use std::path::Path;

use harness::spec::{Matrix, SuiteSpec, Test, text};
use harness::{Axes, Suite};
use itertools::Itertools;
use lowering::{Source, Target};
use results::{Cause, Finding};

use super::draft::{self, Guess, Kernel, Launch};
use crate::commands::progress::Progress;
use crate::devices;
use crate::outcome::Exit;
use crate::session::Session;

/// A wrong guess may loop for ever.
const TRIAL_SECONDS: u32 = 10;

/// The best launch of each kernel. A guess is tried on all kernels at once, to share the front end.
pub(super) fn search(
    session: &Session,
    source: &Source,
    target: Target,
    kernels: &[Kernel],
) -> Result<Vec<Launch>, Exit> {
    let selection = session.devices(devices::REFERENCE)?;
    let (settings, usage) = (session.settings(&selection)?, Session::usage(Axes::default()));
    let progress =
        Progress::new(Guess::all().count() * kernels.len(), "guesses", "trying launches");
    let mut best = kernels.iter().map(|_| Launch::None).collect_vec();
    for guess in Guess::all() {
        let open =
            kernels.iter().zip(&mut best).filter(|(_, best)| !is_settled(best)).collect_vec();
        progress.advance(kernels.len() - open.len());
        if open.is_empty() {
            break;
        }
        let test = |kernel| Test {
            timeout: Some(text(TRIAL_SECONDS)),
            ..draft::launched(source, kernel, guess, &[])
        };
        let spec = SuiteSpec {
            tests: open.iter().map(|&(kernel, _)| test(kernel)).collect(),
            ..draft::heading(source, Matrix::new([target], ["vendor"], ["O0"]))
        };
        let suites = [Suite::new(&spec, Path::new(""), &usage)?];
        let cases = selection.cases(&suites)?;
        let outcomes =
            harness::rehearse(&cases, &settings, &*session.pool, || progress.advance(1))?;
        for ((kernel, best), outcome) in open.into_iter().zip(outcomes) {
            let launch = judge(kernel, guess, outcome);
            if rank(&launch) > rank(best) {
                *best = launch;
            }
        }
    }
    Ok(best)
}

/// `outcome` has the buffers in which the run left nothing to check.
fn judge(kernel: &Kernel, guess: Guess, outcome: Result<Vec<String>, Finding>) -> Launch {
    match outcome {
        Ok(unchecked) if unchecked.len() < draft::outputs(kernel) => {
            Launch::Clean { guess, unchecked }
        }
        Err(finding) if finding.cause == Cause::Unsupported => Launch::Unsupported(guess, finding),
        Err(finding) if finding.cause != Cause::Timeout => Launch::Faulty(guess, finding),
        _ => Launch::None,
    }
}

/// Whether no other guess can do better.
fn is_settled(launch: &Launch) -> bool {
    matches!(launch, Launch::Clean { .. } | Launch::Unsupported(..))
}

/// Of two faults a race says more, since wrong sizes alone put an access out of bounds.
fn rank(launch: &Launch) -> u8 {
    match launch {
        Launch::None => 0,
        Launch::Faulty(_, finding) => 1 + u8::from(finding.cause == Cause::Race),
        Launch::Unsupported(..) => 3,
        Launch::Clean { .. } => 4,
    }
}
