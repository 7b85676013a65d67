//! Shrinking IR with `llvm-reduce`, for as long as it fails in the same way and is still correct.
//!
//! `llvm-reduce` starts a program to test each candidate. Ours is a line of shell that passes the
//! file's name back over a socket, so that the workers that are running already can do the test.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use harness::spec::text;
use lowering::Tool;
use results::{Cause, Finding};
use xxhash_rust::xxh3::xxh3_128;

use super::cure::Cure;
use super::experiment::{Experiment, Workspace};
use super::isolate::Isolated;
use super::omissions::Omissions;
use super::symptom::{is_from_compiling, is_the_same};
use crate::commands::runner::write;
use crate::outcome::Exit;

/// Flags and metadata go first, since `sim` may not see when later steps make their promises false.
/// The passes that add poison or parameters are left out, as they could only waste tests.
const DELTA_PASSES: &str = "strip-debug-info,instruction-flags,metadata,named-metadata,\
    special-globals,functions,aliases,ir-passes,simplify-conditionals-true,\
    simplify-conditionals-false,unreachable-basic-blocks,basic-blocks,simplify-cfg,instructions,\
    simplify-instructions,operands-zero,operands-one,operands-skip,operand-bundles,arguments,\
    global-variables,attributes,global-objects,module-data,volatile";

/// Moves the socket to a descriptor that tests inherit. Their standard streams are closed.
const START: &str = r#"exec "$0" "$@" 3<&0"#;
const TEST: &str = r#"echo "$0" >&3 && read -r status <&3 && exit "$status""#;
const LOG: &str = "llvm-reduce.log";

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Many candidates loop forever. Each gets this many times the first one's seconds.
const PATIENCE: f64 = 5.0;
const LEAST_SECONDS: f64 = 0.25;

pub(super) struct Shrinker<'a> {
    pub workspace: &'a Workspace<'a>,
    pub start: &'a Isolated,
    pub cure: Option<Cure>,
}

impl Shrinker<'_> {
    /// Calls `tried` after each candidate, with the IR and its finding if it is the new best.
    ///
    /// Gives `llvm-reduce`'s last words if it did not run to its end.
    pub(super) fn shrink(
        &self,
        mut tried: impl FnMut(Option<(&str, &Finding)>) -> Result<(), Exit>,
    ) -> Result<Option<String>, Exit> {
        let Isolated { experiment, finding, seconds } = self.start;
        let ir = experiment.ir.as_deref().unwrap_or_default();
        let allowed = Omissions::in_ir(ir).filter(|_| !is_from_compiling(finding));
        let omits_more = |ir: &str| {
            allowed.zip(Omissions::in_ir(ir)).is_some_and(|(allowed, it)| !it.are_within(allowed))
        };
        let mut hurried = experiment.clone();
        if finding.cause != Cause::Timeout {
            hurried.test.timeout = Some(text(LEAST_SECONDS.max(PATIENCE * seconds)));
        }
        let (mut reducer, mut verdicts) = (Reducer::start(self.workspace, ir)?, HashMap::new());
        while let Some(candidate) = reducer.next_candidate(self.workspace)? {
            let key = xxh3_128(candidate.as_bytes());
            let found = match verdicts.get(&key) {
                Some(known) => Option::clone(known),
                None if omits_more(&candidate) => None,
                None => self.finding_of(&hurried.starting_from(candidate.clone()))?,
            };
            tried(found.as_ref().map(|finding| (candidate.as_str(), finding)))?;
            reducer.answer(found.is_some());
            verdicts.insert(key, found);
        }
        let has_succeeded = reducer.process.wait().is_ok_and(|status| status.success());
        let log = fs::read_to_string(self.workspace.folder().join(LOG)).unwrap_or_default();
        Ok((!has_succeeded).then(|| log.lines().last().unwrap_or_default().to_owned()))
    }

    fn finding_of(&self, candidate: &Experiment) -> Result<Option<Finding>, Exit> {
        let findings = self.workspace.run(candidate)?.findings;
        let same = findings.into_iter().find(|found| is_the_same(&self.start.finding, found));
        match (&same, &self.cure) {
            (Some(_), Some(cure)) => {
                let is_cured = self.workspace.run(&cure.applied_to(candidate))?.has_passed;
                Ok(same.filter(|_| is_cured))
            }
            _ => Ok(same),
        }
    }
}

/// A running `llvm-reduce`, which is killed on drop.
struct Reducer {
    process: Child,
    socket: BufReader<UnixStream>,
}

impl Reducer {
    fn start(workspace: &Workspace<'_>, ir: &str) -> Result<Self, Exit> {
        let program = workspace.toolchain.path(Tool::Reducer).map_err(Exit::unusable)?;
        let folder = workspace.folder();
        write(folder, "input.ll", ir)?;
        let start = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(POLL_INTERVAL))?;
            let log = File::create(folder.join(LOG))?;
            let process = Command::new("/bin/sh")
                .args(["-c", START])
                .arg(program)
                .args(["--test=/bin/sh", "--test-arg=-c", &format!("--test-arg={TEST}")])
                .args([&format!("--delta-passes={DELTA_PASSES}"), "input.ll", "-o", "output.ll"])
                .current_dir(folder)
                .env("TMPDIR", ".")
                // Ctrl-C is for us to handle.
                .process_group(0)
                .stdin(OwnedFd::from(theirs))
                .stdout(log.try_clone()?)
                .stderr(log)
                .spawn()?;
            std::io::Result::Ok(Self { process, socket: BufReader::new(ours) })
        };
        start().map_err(|why| Exit::unusable(format!("cannot run {}: {why}", program.display())))
    }

    /// The next IR to test, until `llvm-reduce` has ended.
    fn next_candidate(&mut self, workspace: &Workspace<'_>) -> Result<Option<String>, Exit> {
        let mut name = String::new();
        loop {
            workspace.runner.session.check_interrupted()?;
            match self.socket.read_line(&mut name) {
                Err(why) if why.kind() == ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => return Ok(None),
                Ok(_) => {
                    return Ok(fs::read_to_string(workspace.folder().join(name.trim_end())).ok());
                }
            }
        }
    }

    /// If it has gone, the next read says so.
    fn answer(&mut self, is_interesting: bool) {
        _ = self.socket.get_mut().write_all(if is_interesting { b"0\n" } else { b"1\n" });
    }
}

impl Drop for Reducer {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
