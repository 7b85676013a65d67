//! Starts a program, and answers its processes' calls until it ends.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::{env, io, thread};

use cpu_devices::{Engine, emu, ptx, sim};
use device::{Launch, ProgramRun, ProgramSettings};
use lowering::{Error, Target, Vendor};
use results::{Cause, Finding};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Export, exports};
use crate::call::Call;
use crate::child::run_natively;
use crate::failure::{Failure, Interface};
use crate::library::{Caller, imports, write_libraries};
use crate::lock;
use crate::recording::Recording;
use crate::state::{Process, Thread};

/// LLVM and the decoders recurse, and expect the stack of a main thread.
const STACK_BYTES: usize = 64 << 20;

/// Each device with the vendor that it is limited to, in the order in which they are preferred.
static DEVICES: [(&str, &Engine, Option<Vendor>); 3] = [
    ("emu", &emu::ENGINE, Some(Vendor::Amd)),
    ("ptx", &ptx::ENGINE, Some(Vendor::Nvidia)),
    ("sim", &sim::ENGINE, None),
];

/// The devices that can run programs.
pub fn device_names() -> impl Iterator<Item = &'static str> {
    DEVICES.into_iter().map(|(name, ..)| name)
}

/// How to run a program.
#[derive(Clone)]
pub struct Settings {
    /// The name of a CPU device. Without one, the device that runs the back end's output.
    pub device: Option<String>,
    /// Whether to make a [`Recording`].
    pub records: bool,
    /// What a GPU would be told too.
    pub program: ProgramSettings,
}

impl Settings {
    pub(crate) fn engine(&self, vendor: Vendor) -> Result<(&'static str, Engine), Finding> {
        let mut fitting = DEVICES.into_iter().filter(|(name, _, only)| {
            self.device.as_ref().is_none_or(|wanted| wanted == name)
                && only.is_none_or(|only| only == vendor)
        });
        fitting.next().map(|(name, engine, _)| (name, *engine)).ok_or_else(|| {
            let device = self.device.as_deref().unwrap_or_default();
            Cause::Unsupported.because(format!("{device} does not run programs for {vendor}"))
        })
    }
}

/// What happened in a run.
#[derive(Default)]
pub struct Report {
    /// The verdict.
    pub run: ProgramRun,
    /// Whether any process called the runtime.
    pub has_called: bool,
    /// The device and the target of the first launch.
    pub ran_on: Option<(&'static str, Target)>,
    /// Empty unless it was asked for.
    pub recording: Recording,
    pub(crate) warned_at: FxHashSet<u64>,
}

impl Report {
    pub(crate) fn note_launch(&mut self, device: &'static str, target: Target, launch: &Launch) {
        self.ran_on.get_or_insert((device, target));
        let most = self.run.dynamic_lds.entry(launch.kernel.clone()).or_default();
        *most = launch.dynamic_lds.max(*most);
    }
}

/// A process's GPU of each vendor, from the first call of that vendor's runtime on.
type SharedProcess = Mutex<[Option<Process>; 2]>;

struct Server {
    settings: Settings,
    exports: Vec<Export>,
    report: Mutex<Report>,
    /// By their ids and the times of their first calls. Their connections keep them alive.
    processes: Mutex<FxHashMap<[u64; 2], Weak<SharedProcess>>>,
    has_ended: AtomicBool,
}

/// Runs a command with wavecheck's libraries in place of the vendors'.
pub fn run(mut command: Command, settings: Settings) -> Result<Report, Error> {
    let unusable = |why: io::Error| {
        Error::Toolchain(format!(
            "cannot use the temporary folder {}: {why}",
            env::temp_dir().display()
        ))
    };
    let folder = tempfile::Builder::new().prefix("wavecheck-").tempdir().map_err(unusable)?;
    let program = which::which(command.get_program()).ok();
    let exports = exports(program.map(|path| imports(&path)).unwrap_or_default());
    write_libraries(folder.path(), &exports, &settings.program.toolchain)?;
    // A socket's path must be short, and that of the folder may not be.
    let opened = File::open(folder.path()).map_err(unusable)?;
    let socket = format!("/proc/self/fd/{}/socket", opened.as_raw_fd());
    let listener = UnixListener::bind(&socket).map_err(unusable)?;

    let others = env::var_os("LD_LIBRARY_PATH").filter(|others| !others.is_empty());
    let folders =
        [folder.path().to_owned()].into_iter().chain(others.iter().flat_map(env::split_paths));
    let search = env::join_paths(folders).map_err(|why| unusable(io::Error::other(why)))?;
    command.env("LD_LIBRARY_PATH", search).env("WAVECHECK_RUNTIME", folder.path());

    let (deadline, (report, processes, has_ended)) =
        (settings.program.options.deadline, Default::default());
    let server = Arc::new(Server { settings, exports, report, processes, has_ended });
    let accepting = Arc::clone(&server);
    thread::spawn(move || accepting.accept(&listener));
    let ended = run_natively(command, deadline);
    server.has_ended.store(true, Ordering::SeqCst);
    // This wakes the listener. A thread that is still in a launch ends with it, or at the deadline.
    _ = UnixStream::connect(socket);
    let (ended, mut report) = (ended?, std::mem::take(&mut *lock(&server.report)));
    report.run.wait_status = ended.wait_status;
    if report.run.findings.is_empty() {
        report.run.findings = ended.findings;
    }
    Ok(report)
}

impl Server {
    fn accept(self: Arc<Self>, listener: &UnixListener) {
        for socket in listener.incoming().take_while(|_| !self.has_ended.load(Ordering::SeqCst)) {
            let server = Arc::clone(&self);
            // If this fails the socket is closed, and the program says so and ends.
            _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || server.serve(socket?));
        }
    }

    fn process(&self, id: [u64; 2]) -> Arc<SharedProcess> {
        let mut processes = lock(&self.processes);
        processes.retain(|_, process| process.strong_count() > 0);
        let process = processes.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        processes.insert(id, Arc::downgrade(&process));
        process
    }

    /// Answers one thread's calls, until it ends.
    fn serve(&self, socket: UnixStream) -> io::Result<()> {
        let mut caller = Caller::new(socket)?;
        let id = [caller.next_word()?, caller.next_word()?];
        let ((library, _), shared) = (caller.next_location()?, self.process(id));
        let mut thread = Thread::default();
        lock(&self.report).has_called = true;
        loop {
            let (number, site) = (caller.next_word()?, caller.next_word()?);
            let export = self.exports.get(number as usize).ok_or(io::ErrorKind::InvalidData)?;
            let words =
                (0..export.parameter_words().iter().sum()).map(|_: usize| caller.next_word());
            let words = words.collect::<io::Result<Vec<_>>>()?;
            let vendor =
                if export.interface == Interface::Hip { Vendor::Amd } else { Vendor::Nvidia };
            let mut both = lock(&shared);
            let process = &mut both[usize::from(vendor == Vendor::Amd)];
            let started = process
                .take()
                .map_or_else(|| Process::new(vendor, id[0], &library, &self.settings), Ok);
            let outcome = started.map_err(Failure::from).and_then(|started| {
                let mut call = Call {
                    caller: &mut caller,
                    thread: &mut thread,
                    process: process.insert(started),
                    settings: &self.settings,
                    report: &self.report,
                    name: &export.name,
                    interface: export.interface,
                    is_per_thread: export.is_per_thread,
                    site,
                };
                export.run(&mut call, &words)
            });
            match outcome {
                Ok(result) => caller.finish(result)?,
                Err(Failure::Status(status)) => {
                    thread.last_error = status;
                    caller.finish(status as u64)?;
                }
                Err(Failure::Finding(finding)) => {
                    lock(&self.report).run.findings.push(finding);
                    // The process stays locked, so that its other threads find nothing more.
                    return caller.stop().and_then(|()| caller.next_word()).map(drop);
                }
                Err(Failure::Lost) => return Ok(()),
            }
        }
    }
}
