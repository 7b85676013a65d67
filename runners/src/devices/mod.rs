//! The devices, a file or folder each.

mod cuda;
mod emu;
mod gpu;
mod hip;
mod programs;
mod ptx;
mod sim;

pub(crate) use programs::run_program;

/// Every kind of device, in the order in which `auto` prefers them.
pub(crate) static TYPES: &[device::DeviceType] =
    &[cuda::TYPE, hip::TYPE, emu::TYPE, ptx::TYPE, sim::TYPE];

/// The device of the reference runs.
pub(crate) const REFERENCE: &str = sim::TYPE.name;

pub(crate) fn names() -> Vec<&'static str> {
    TYPES.iter().map(|each| each.name).collect()
}
