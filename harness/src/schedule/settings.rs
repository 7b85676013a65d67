//! What the cases of a run have in common.

use std::path::PathBuf;
use std::time::Duration;

use device::DeviceInfo;

/// How to run cases.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The workers that compile and run CPU devices at once.
    pub jobs: usize,
    /// The GPUs, each of which has a worker of its own.
    pub gpus: usize,
    /// The time that each compilation and each execution may take, unless a test says otherwise.
    pub timeout: Duration,
    /// The seed of random inputs and of wave orders.
    pub seed: u64,
    /// How often each case is executed.
    pub repeat: u64,
    /// How many runs to time on a GPU.
    pub timed_runs: usize,
    /// The folder in which each failed case keeps its files.
    pub artifacts: Option<PathBuf>,
    /// The files that the run's reports will replace. No case may read one.
    pub outputs: Vec<PathBuf>,
    /// The device of the reference runs, which executes IR.
    pub reference_device: DeviceInfo,
    /// The CPU devices that execute the back end's output.
    pub emulators: Vec<DeviceInfo>,
    /// The start of a command that reruns a case: the program, and the options that matter to it.
    pub command: Vec<String>,
}
