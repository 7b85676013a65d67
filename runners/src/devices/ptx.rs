//! `ptx`: the PTX that a back end wrote, on the CPU, with the checks of `sim`.

use cpu_devices::ptx;
use device::{DeviceInfo, DeviceType};
use lowering::{Target, Vendor};

pub(super) const TYPE: DeviceType = DeviceType {
    name: "ptx",
    find: |_| {
        let targets = Target::all().filter(|target| target.vendor() == Vendor::Nvidia);
        Ok(vec![DeviceInfo::cpu(TYPE.name, targets)])
    },
    open: |_| Ok(Box::new(ptx::ENGINE)),
};
