//! `emu`: the AMD code object on the CPU, instruction by instruction.

use cpu_devices::emu;
use device::{DeviceInfo, DeviceType};
use lowering::Target;

pub(super) const TYPE: DeviceType = DeviceType {
    name: "emu",
    find: |_| {
        Ok(vec![DeviceInfo::cpu(TYPE.name, Target::all().filter(|&target| emu::supports(target)))])
    },
    open: |_| Ok(Box::new(emu::ENGINE)),
};
