//! The inside of a worker.

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::{env, fs, process, thread};

use device::DeviceInfo;
use harness::{Cache, Request, Server};
use lowering::Toolchain;
use rustix::process::{Resource, Rlimit, Signal, kill_current_process_group, setrlimit};
use serde::{Deserialize, Serialize};

use crate::devices;
use crate::outcome::complain;

/// The whole command line of a worker.
pub(super) const ARGUMENTS: [&str; 2] = ["wavecheck", "worker"];

/// LLVM recurses over long chains of values and deep call graphs.
const STACK_BYTES: usize = 256 << 20;

/// The first message that a worker gets.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Setup {
    pub toolchain: Toolchain,
    pub cache: Cache,
    /// The GPU that this worker launches on.
    pub gpu: Option<DeviceInfo>,
    /// The worker's temporary folder.
    pub scratch: PathBuf,
}

pub(super) fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&rmp_serde::to_vec(message).map_err(io::Error::other)?)
}

/// Answers requests and never returns, if a [`Session`](crate::Session) has started this process as
/// a worker. Call it first in `main`.
pub fn serve_if_worker() {
    if !env::args_os().eq(ARGUMENTS) {
        return;
    }
    // Crashes are expected here, and a core file of each would fill the disk.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    if let Err(why) = answer_requests() {
        complain(format_args!("the worker cannot talk to its parent: {why}"));
    }
    process::exit(2);
}

fn answer_requests() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut incoming = BufReader::new(socket.try_clone()?);
    let Setup { toolchain, cache, gpu, scratch } =
        rmp_serde::from_read(&mut incoming).map_err(io::Error::other)?;

    // This thread keeps reading while the other works, so it sees at once when the parent is gone,
    // even by `kill -9`. It then takes the worker down, with any tool that the worker has started.
    let (sender, requests) = mpsc::channel::<Request>();
    thread::spawn(move || {
        while let Ok(request) = rmp_serde::from_read(&mut incoming) {
            _ = sender.send(request);
        }
        _ = fs::remove_dir_all(scratch);
        _ = kill_current_process_group(Signal::KILL);
    });
    let server = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let mut server = Server::new(toolchain, cache, devices::TYPES, devices::run_program, gpu);
        requests.iter().try_for_each(|request| send(&socket, &server.serve(&request)))
    });
    server?.join().map_err(|_| io::Error::other("it has panicked"))?
}
