//! Finding devices, and what they are asked to run.

use std::collections::BTreeMap;

use lowering::{Target, Toolchain};
use results::{DeviceRecord, Finding};
use serde::{Deserialize, Serialize};

use crate::launch::{Buffer, Launch};
use crate::options::Options;

/// A kind of device, such as `cuda`.
pub struct DeviceType {
    /// What `--device` calls it.
    pub name: &'static str,
    /// The devices of this kind on this machine, or why there are none.
    pub find: fn(&Toolchain) -> Result<Vec<DeviceInfo>, String>,
    /// Gets one of them ready. It is kept from case to case.
    pub open: fn(&DeviceInfo) -> Result<Box<dyn Device>, Finding>,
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

    /// Whether it can run code for `target`.
    pub fn can_load(&self, target: Target) -> bool {
        self.targets.iter().any(|&own| target.runs_on(own))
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

/// One run of a test's launches.
pub struct Execution<'a> {
    pub code: &'a Code,
    /// The device leaves the final contents in those that are `read_back`.
    pub buffers: &'a mut [Buffer],
    pub launches: &'a [Launch],
    pub options: &'a Options,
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
    /// Whether the device itself looked for races, in every workgroup that ran.
    pub checked_races: bool,
    /// For each buffer, whether a launch stored to it, even the value that it held. A GPU cannot
    /// tell, and leaves this empty.
    pub stored: Vec<bool>,
}

/// Something that runs kernels.
pub trait Device {
    /// Runs the launches in order. After a fault on a GPU, its process is not used again.
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Finding>;

    /// [`Self::execute`], with what the kernels have printed, whether or not they failed. A GPU's
    /// driver keeps that to itself.
    fn execute_and_listen(
        &mut self,
        execution: Execution<'_>,
    ) -> (Result<Observed, Finding>, String) {
        (self.execute(execution), String::new())
    }
}
