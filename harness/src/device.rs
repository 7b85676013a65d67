//! What the harness needs of anything that runs kernels.

use std::collections::BTreeMap;
use std::time::Instant;

use lowering::launch::{Buffer, Launch};
use lowering::{Target, Toolchain};
use results::{Cause, DeviceRecord};
use serde::{Deserialize, Serialize};

/// A kind of device, such as `cuda`.
pub struct DeviceType {
    /// What `--device` calls it.
    pub name: &'static str,
    /// The devices of this kind on this machine, or why there are none.
    pub find: fn(&Toolchain) -> Result<Vec<DeviceInfo>, String>,
    /// Gets one of them ready. It is kept from case to case.
    pub open: fn(&DeviceInfo) -> Result<Box<dyn Device>, Failure>,
}

/// What looking for one kind of device found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub name: String,
    pub found: Result<Vec<DeviceInfo>, String>,
}

/// One device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// Its kind's name.
    pub name: String,
    /// The targets whose machine code it can load.
    pub targets: Vec<Target>,
    /// `None` for a device that runs on the CPU.
    pub gpu: Option<Gpu>,
}

/// A piece of hardware.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// The driver's number for it.
    pub ordinal: i32,
    pub model: String,
    /// Its architecture, as the driver names it.
    pub architecture: String,
    pub driver: String,
    /// The newest AMD code object version that the runtime loads, if that is not LLVM's default.
    pub code_object: Option<u32>,
}

impl DeviceInfo {
    /// A device that runs on the CPU.
    pub fn cpu(name: &str, targets: impl Iterator<Item = Target>) -> Self {
        Self { name: name.to_owned(), targets: targets.collect(), gpu: None }
    }

    /// The GPU's model.
    pub fn model(&self) -> Option<String> {
        self.gpu.as_ref().map(|gpu| gpu.model.clone())
    }

    /// The device as a result file records it.
    pub fn record(&self) -> DeviceRecord {
        DeviceRecord {
            device: self.name.clone(),
            model: self.model(),
            driver: self.gpu.as_ref().map(|gpu| gpu.driver.clone()),
        }
    }
}

/// A compiled module, in each form that a device may want.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub target: Target,
    /// The IR, as text or bitcode.
    #[serde(with = "serde_bytes")]
    pub ir: Vec<u8>,
    /// The AMD code object or the cubin.
    #[serde(with = "serde_bytes")]
    pub binary: Option<Vec<u8>>,
    /// The PTX.
    pub ptx: Option<String>,
}

/// How to run, beyond what the launches say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mode {
    /// Orders the waves on a CPU device.
    pub schedule: u64,
    /// Whether a race is a finding.
    pub check_races: bool,
    /// What to check an unlowered module against.
    pub overlays: Vec<crate::Overlay>,
    /// The threads of one launch past which a sample of the workgroups will do.
    pub sample_above: Option<u64>,
    /// How many more times a GPU runs the launches, timing each.
    pub timed_runs: usize,
    /// The CPU threads that the device may use.
    pub threads: usize,
}

/// One run of a test's launches.
pub struct Execution<'a> {
    pub code: &'a Code,
    /// The device leaves the final contents in those that are `read_back`.
    pub buffers: &'a mut [Buffer],
    pub launches: &'a [Launch],
    pub mode: &'a Mode,
    /// When a device that can give up should, saying where the kernel is. Later it is killed.
    pub deadline: Instant,
}

/// What a device saw, besides the buffers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    /// The static LDS that the driver reports for each kernel.
    pub driver_lds: BTreeMap<String, u64>,
    /// The microseconds that each timed run took.
    pub microseconds: Vec<f64>,
    /// Whether only a sample of the workgroups ran.
    pub sampled: bool,
}

/// A check that did not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }
}

/// Something that runs kernels.
pub trait Device {
    /// Runs the launches in order. After a [`Cause::Fault`] on a GPU, its process is not used again.
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Failure>;
}
