//! One worker, seen from outside.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use device::DeviceInfo;
use harness::{Cache, Loss, Response};
use itertools::Itertools;
use lowering::Toolchain;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use super::child::{ARGUMENTS, Setup, send};

/// The lines of a dead worker's output that go into the message.
const LAST_WORDS: usize = 12;

/// A running worker, which is killed on drop.
pub(super) struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
    /// Its standard output and error.
    log: File,
    scratch: TempDir,
}

impl Worker {
    pub(super) fn start(
        toolchain: &Toolchain,
        cache: &Cache,
        gpu: Option<&DeviceInfo>,
    ) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let scratch = TempDir::with_prefix("wavecheck-")?;
        let log = File::options().append(true).create(true).open(scratch.path().join("log"))?;
        // Through /proc, so that a worker is this very program even after a rebuild has replaced it.
        // In a group of its own, so that Ctrl-C reaches only the parent and a kill reaches its tools.
        let child = Command::new("/proc/self/exe")
            .arg0(ARGUMENTS[0])
            .arg(ARGUMENTS[1])
            .env("TMPDIR", scratch.path())
            .stdin(OwnedFd::from(theirs))
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .process_group(0)
            .spawn()?;
        let setup = Setup {
            toolchain: toolchain.clone(),
            cache: cache.clone(),
            gpu: gpu.cloned(),
            scratch: scratch.path().to_owned(),
        };
        let worker = Self { child, socket: BufReader::new(socket), log, scratch };
        send(worker.socket.get_ref(), &setup).map(|()| worker)
    }

    /// The worker's process group.
    pub(super) fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(super) fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// After a [`Loss`] the worker is of no further use.
    pub(super) fn ask(&mut self, request: &[u8], timeout: Duration) -> Result<Response, Loss> {
        _ = self.log.set_len(0);
        match self.exchange(request, timeout) {
            Ok(response) => Ok(response),
            Err(why) if why.kind() == io::ErrorKind::WouldBlock => Err(Loss::TimedOut),
            Err(_) => Err(Loss::Died(self.post_mortem())),
        }
    }

    fn exchange(&mut self, request: &[u8], timeout: Duration) -> io::Result<Response> {
        let mut socket = self.socket.get_ref();
        socket.set_write_timeout(Some(timeout))?;
        socket.set_read_timeout(Some(timeout))?;
        socket.write_all(request)?;
        // Waiting apart from decoding keeps a timeout from looking like a broken message.
        while let Err(why) = self.socket.fill_buf() {
            if why.kind() != io::ErrorKind::Interrupted {
                return Err(why);
            }
        }
        rmp_serde::from_read(&mut self.socket).map_err(io::Error::other)
    }

    fn post_mortem(&mut self) -> String {
        kill(self.group());
        let status =
            self.child.wait().map_or_else(|why| why.to_string(), |status| status.to_string());
        let log = fs::read(self.scratch.path().join("log")).unwrap_or_default();
        [status.as_str()]
            .into_iter()
            .chain(
                String::from_utf8_lossy(&log)
                    .trim()
                    .lines()
                    .collect_vec()
                    .into_iter()
                    .tail(LAST_WORDS),
            )
            .join("\n")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Once it has been reaped, its number may be another process's.
        if self.is_alive() {
            kill(self.group());
            _ = self.child.wait();
        }
    }
}

pub(super) fn kill(group: Pid) {
    _ = kill_process_group(group, Signal::KILL);
}
