//! `sim`: the IR of either vendor on the CPU, with race and memory checks.

use cpu_devices::sim;
use device::{DeviceInfo, DeviceType};
use lowering::Target;

pub(super) const TYPE: DeviceType = DeviceType {
    name: "sim",
    find: |_| Ok(vec![DeviceInfo::cpu(TYPE.name, Target::all())]),
    open: |_| Ok(Box::new(sim::ENGINE)),
};
