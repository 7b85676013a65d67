//! Runs a launch, and replays it while the race checker needs another look.

use std::sync::Mutex;

use device::Launch;
use results::Finding;

use super::allocation::Owner;
use super::attempt::Attempt;
use super::dispatch;
use super::host::Console;
use super::state::{KernelId, LoadedKernel, Machine};
use super::touches::TouchLog;
use crate::check::{Shape, run_checked};
use crate::lock;
use crate::schedule::Geometry;

impl Machine {
    /// A launch whose whole grid may synchronise, through memory that a driver gives it.
    pub fn launch_cooperatively(
        &mut self,
        kernel: KernelId,
        launch: &Launch,
        arguments: &[Vec<u8>],
    ) -> Result<(), Finding> {
        let bytes = dispatch::workspace(launch);
        let object =
            self.memory.new_object("the grid's workspace".to_owned(), bytes.len() as u64)?;
        let address = self.memory.add(object, Owner::Launch)?;
        self.write(address, &bytes, true)?;
        let outcome = self.run_launch(kernel, launch, arguments, address);
        self.memory.free(address, [Owner::Launch; 2]).and(outcome)
    }

    pub(super) fn run_launch(
        &mut self,
        kernel: KernelId,
        launch: &Launch,
        arguments: &[Vec<u8>],
        workspace: u64,
    ) -> Result<(), Finding> {
        let sample_above = self.options.sample_above.filter(|_| self.engine.can_sample);
        let geometry = Geometry { workspace, ..Geometry::new(launch, sample_above)? };
        let code = &self.modules.kernel_mut(kernel)?.code;
        let packed = code.info().pack(&launch.kernel, arguments)?;
        for (object, bytes) in code.launch_objects(launch, &geometry, packed)? {
            self.memory.set_launch_object(object, &bytes)?;
        }
        self.has_sampled |= geometry.skipped > 0;
        let outcome = self.attempt_until_settled(kernel, launch, geometry);
        self.memory.end_attempt()?;
        self.memory.heap.end_launch();
        if sample_above.is_some() {
            self.note_reachable(arguments);
        }
        if self.has_sampled {
            self.memory.distrust_reachable();
        }
        outcome
    }

    /// Arguments have no types here, so any eight bytes may be an address.
    fn note_reachable(&mut self, arguments: &[Vec<u8>]) {
        let windows = arguments.iter().flat_map(|bytes| bytes.windows(8));
        for address in windows.flat_map(<[u8; 8]>::try_from).map(u64::from_le_bytes) {
            if let Some(allocation) = self.memory.near_mut(address) {
                allocation.is_reachable = true;
            }
        }
    }

    fn attempt_until_settled(
        &mut self,
        kernel: KernelId,
        launch: &Launch,
        geometry: Geometry,
    ) -> Result<(), Finding> {
        let checks_races = self.checks_races();
        let LoadedKernel { code, detail } = self.modules.kernel_mut(kernel)?;
        let shape = Shape {
            workgroups: geometry.workgroups,
            threads: geometry.threads,
            wave_size: code.info().wave_size,
            is_lockstep: self.engine.is_lockstep,
            checks_races,
            workspace: self.memory.near(geometry.workspace).map(|(allocation, _)| allocation.id),
        };
        let (mut instructions, touches) = (0, self.touches.is_some().then(TouchLog::default));
        let mut console = Console::default();
        self.memory.heap.starts_defined = !self.engine.checks_definedness;
        let outcome = run_checked(detail, shape, |checker| {
            if checker.is_replay() {
                self.memory.undo_attempt();
                self.memory.end_attempt()?;
            }
            if code.info().calls_host {
                let waves = self.scheduler.most_resident(&geometry)
                    * u64::from(geometry.threads.div_ceil(shape.wave_size));
                self.memory.prepare_hostcalls(waves)?;
            }
            let attempt = Attempt {
                memory: &self.memory,
                launch,
                geometry,
                options: &self.options,
                scheduler: &self.scheduler,
                checker,
                is_sampled: self.has_sampled,
                instructions: 0.into(),
                may_be_replayed: checks_races,
                touches: touches.as_ref(),
                console: Mutex::default(),
                messages: Mutex::default(),
            };
            let outcome = code.run(&attempt);
            console = std::mem::take(&mut lock(&attempt.console));
            instructions = attempt.instructions.into_inner();
            outcome
        });
        self.instructions += instructions;
        self.touches = touches.map(|log| log.finish(|site| code.place(site)));
        let outcome = outcome.map_err(|finding| console.explain(finding));
        console.append_to(&mut self.printed);
        outcome
    }

    pub(super) fn checks_races(&self) -> bool {
        self.engine.checks_races && self.options.check_races
    }
}
