//! `sim`: the IR of either vendor on the CPU, with race and memory checks.

use cpu_devices::Coverage;
use device::{Device, DeviceInfo, DeviceType, Execution, Observed};
use lowering::ir::Machine;
use lowering::{OptLevel, Target};
use results::{Cause, Finding};

pub(super) const TYPE: DeviceType = DeviceType {
    name: "sim",
    find: |_| Ok(vec![DeviceInfo::cpu(TYPE.name, Target::all())]),
    open: |_| Ok(Box::new(Sim)),
};

struct Sim;

impl Device for Sim {
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Finding> {
        let (target, options) = (execution.code.target, execution.options);
        let module = Machine::new(target, OptLevel::O0)
            .and_then(|machine| machine.load(&execution.code.ir, "kernel"));
        let module = module.map_err(|why| Cause::Compile.because(why.to_string()))?;
        let coverage =
            cpu_devices::sim::run(&module, target, execution.buffers, execution.launches, options)?;
        Ok(Observed { sampled: matches!(coverage, Coverage::Sampled), ..Observed::default() })
    }
}
