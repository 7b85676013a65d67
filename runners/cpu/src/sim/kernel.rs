//! A decoded program as a kernel of the machine.

use device::Launch;
use lowering::{Target, Vendor};
use results::{Cause, Finding, Place};

use super::execute::Grid;
use super::program::{Action, Program};
use crate::check::{Interrupt, Site};
use crate::machine::dispatch::{LaunchObject, Packet, hidden_arguments, queue};
use crate::machine::{self, Attempt, KernelInfo};
use crate::schedule::{Geometry, check_lds_fits};

pub(crate) struct Kernel {
    program: Program,
    target: Target,
    info: KernelInfo,
}

impl Kernel {
    pub(crate) fn new(program: Program, target: Target) -> Self {
        let info = KernelInfo {
            parameters: program.parameters.clone(),
            argument_bytes: program.argument_bytes as usize,
            max_threads: program.max_threads,
            lds_bytes: program.placed_lds + program.unplaced_lds,
            stack_bytes: 0,
            wave_size: program.wave_size,
            calls_host: program.ops.iter().any(|op| matches!(op.action, Action::InterruptHost)),
        };
        Self { program, target, info }
    }
}

impl machine::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn launch_objects(
        &self,
        launch: &Launch,
        geometry: &Geometry,
        arguments: Vec<u8>,
    ) -> Result<Vec<(LaunchObject, Vec<u8>)>, Finding> {
        let threads = u64::from(geometry.threads);
        if let Some(bound) = self.info.max_threads.filter(|&bound| threads > bound) {
            return Err(Cause::Fault.because(format!(
                "a block of {threads} threads is over the kernel's launch bound of {bound}"
            )));
        }
        // Unplaced variables may yet be overlaid. If they are not, the back end refuses them.
        check_lds_fits(launch, self.program.placed_lds, self.target)?;
        let mut objects = vec![(LaunchObject::Arguments, arguments)];
        if self.target.vendor() == Vendor::Amd {
            let lds_bytes = self.info.lds_bytes + u64::from(launch.dynamic_lds);
            let packet = Packet { lds_bytes, stack_bytes: 0, descriptor: 0 };
            objects.extend([
                (LaunchObject::HiddenArguments, hidden_arguments(launch, geometry)),
                (LaunchObject::DispatchPacket, packet.bytes(launch)),
                (LaunchObject::Queue, queue()),
            ]);
        }
        Ok(objects)
    }

    fn place(&self, site: Site) -> Place {
        self.program.place(site).clone()
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Interrupt> {
        Grid::new(&self.program, attempt).run()
    }
}
