//! `emu`: the AMD code object on the CPU, instruction by instruction.

use cpu_devices::emu;
use harness::{Device, DeviceInfo, DeviceType, Execution, Failure, Observed};
use lowering::Target;

use super::cpu;

pub(super) const TYPE: DeviceType = DeviceType {
    name: "emu",
    find: |_| {
        Ok(vec![DeviceInfo::cpu(TYPE.name, Target::all().filter(|&target| emu::supports(target)))])
    },
    open: |_| Ok(Box::new(Emu)),
};

struct Emu;

impl Device for Emu {
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Failure> {
        let options = cpu::options(&execution);
        let Execution { code, buffers, launches, .. } = execution;
        let code_object = code.binary.as_deref().unwrap_or_default();
        emu::run(code_object, code.target, buffers, launches, &options).map_err(cpu::failure)?;
        Ok(Observed::default())
    }
}
