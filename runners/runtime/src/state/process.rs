//! A process's GPU, and what each of its threads has for itself.

use std::path::{Path, PathBuf};

use cpu_devices::Machine;
use lowering::{Target, Vendor};
use results::Finding;
use rustc_hash::FxHashMap;

use super::{Allocations, Modules, StreamId, Streams};
use crate::failure::Status;
use crate::server::Settings;

/// The stack, the `printf` buffer and the heap, in the order of `cudaLimit` and `hipLimit_t`.
const DEFAULT_LIMITS: [u64; 3] = [1024, 1 << 20, 8 << 20];

pub(crate) struct Process {
    /// It comes before `allocations`, so that it is dropped before the memory that it has mapped.
    pub machine: Machine,
    pub allocations: Allocations,
    pub modules: Modules,
    pub streams: Streams,
    pub vendor: Vendor,
    /// A link to its current folder.
    pub folder: PathBuf,
    /// The name of the CPU device.
    pub device: &'static str,
    /// Chosen when it is first needed, by when the program has registered its code.
    pub target: Option<Target>,
    /// The major version in the name of the library that the program has asked for.
    pub major_version: Option<u32>,
    pub limits: [u64; 3],
    /// The program's copies of error names and texts.
    pub texts: FxHashMap<String, u64>,
    pub launches: u64,
    /// After a kernel has failed an assertion, this fails every call that does or awaits work.
    pub fault: Option<Status>,
}

impl Process {
    pub(crate) fn new(
        vendor: Vendor,
        id: u64,
        library: &Path,
        settings: &Settings,
    ) -> Result<Self, Finding> {
        let (device, engine) = settings.engine(vendor)?;
        let mut machine = Machine::new(engine, settings.program.options.clone());
        if !settings.program.options.check_races {
            machine.ignore_undefined();
        }
        Ok(Self {
            machine,
            allocations: Allocations::default(),
            modules: Modules::default(),
            streams: Streams::default(),
            vendor,
            folder: format!("/proc/{id}/cwd").into(),
            device,
            target: settings.program.target,
            major_version: library.extension().and_then(|last| last.to_str()?.parse().ok()),
            limits: DEFAULT_LIMITS,
            texts: FxHashMap::default(),
            launches: 0,
            fault: None,
        })
    }
}

/// What stands between `<<<` and `>>>`, and where in the program that is.
#[derive(Clone, Copy)]
pub(crate) struct Configuration {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds: u64,
    pub stream: u64,
    pub site: u64,
}

#[derive(Default)]
pub(crate) struct Thread {
    pub last_error: Status,
    /// A launch's arguments may themselves make launches.
    pub configurations: Vec<Configuration>,
    /// Where the launch that is about to be made was written. The call comes from a generated stub.
    pub launch_site: Option<u64>,
    pub own_stream: Option<StreamId>,
}
