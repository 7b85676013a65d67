//! Whole programs on any device.

use std::env;
use std::process::Command;

use device::{DeviceInfo, ProgramRun, ProgramSettings};
use gpu_runtime::Settings;
use lowering::Error;

pub(crate) fn run_program(
    device: &DeviceInfo,
    mut command: Command,
    program: ProgramSettings,
) -> Result<ProgramRun, Error> {
    let Some(gpu) = &device.gpu else {
        let settings = Settings { device: Some(device.name.clone()), records: false, program };
        return gpu_runtime::run(command, settings).map(|report| report.run);
    };
    // The ordinal counts among the GPUs that are visible already. HIP falls back on CUDA's list.
    let own = format!("{}_VISIBLE_DEVICES", device.name.to_uppercase());
    let visible = env::var(&own).or_else(|_| env::var("CUDA_VISIBLE_DEVICES")).unwrap_or_default();
    let listed = visible.split(',').nth(gpu.ordinal as usize).filter(|it| !it.is_empty());
    command.env(own, listed.map_or_else(|| gpu.ordinal.to_string(), str::to_owned));
    gpu_runtime::run_natively(command, program.options.deadline)
}
