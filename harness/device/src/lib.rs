//! What the harness needs of anything that runs kernels, be it a GPU or a CPU device.

mod device;
mod launch;
mod options;

pub use device::{Code, Device, DeviceInfo, DeviceType, Execution, Gpu, Observed, Probe};
pub use launch::{Argument, Buffer, Launch, Pointer, Start};
pub use options::{Options, Overlay};
