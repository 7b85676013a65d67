//! `emu`: the AMD code object on the CPU, instruction by instruction.

use cpu_devices::emu;
use device::{Device, DeviceInfo, DeviceType, Execution, Observed};
use lowering::Target;
use results::Finding;

pub(super) const TYPE: DeviceType = DeviceType {
    name: "emu",
    find: |_| {
        Ok(vec![DeviceInfo::cpu(TYPE.name, Target::all().filter(|&target| emu::supports(target)))])
    },
    open: |_| Ok(Box::new(Emu)),
};

struct Emu;

impl Device for Emu {
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Finding> {
        let options = execution.options;
        let Execution { code, buffers, launches, .. } = execution;
        let code_object = code.binary.as_deref().unwrap_or_default();
        emu::run(code_object, code.target, buffers, launches, options)?;
        Ok(Observed::default())
    }
}
