//! What the harness needs of anything that runs kernels, be it a GPU or a CPU device.

mod device;
mod driver;
mod launch;
mod options;
mod program;
mod runner;

pub use device::{Code, Device, DeviceInfo, DeviceType, Execution, Gpu, Observed, Probe};
pub use driver::{Driver, Inspect};
pub use launch::{Argument, Buffer, Launch, Pointer, Start};
pub use options::{Options, Overlay};
pub use program::{ProgramRun, ProgramSettings, RunProgram};
pub use runner::Runner;
