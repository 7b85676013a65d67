//! The machine behind the interface that GPUs have too.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use device::{Buffer, Code, Device, Driver, Execution, Inspect, Launch, Observed, Runner};
use results::Finding;

use super::allocation::Owner;
use super::engine::Engine;
use super::state::{KernelId, Machine, ModuleId};

impl Device for Engine {
    /// Runs the test on a new machine.
    fn execute(&mut self, execution: Execution<'_>) -> Result<Observed, Finding> {
        self.execute_and_listen(execution).0
    }

    fn execute_and_listen(
        &mut self,
        execution: Execution<'_>,
    ) -> (Result<Observed, Finding>, String) {
        let mut runner = Runner::new(Machine::new(*self, execution.options.clone()));
        let outcome = runner.execute(execution);
        (outcome, String::from_utf8_lossy(&runner.into_driver().take_printed().stdout).into_owned())
    }
}

impl Driver for Machine {
    type Module = ModuleId;
    type Kernel = KernelId;
    type Error = Finding;

    fn load(&mut self, code: &Code) -> Result<ModuleId, Finding> {
        self.load_module(code)
    }

    fn kernel(&mut self, &module: &ModuleId, symbol: &str) -> Result<KernelId, Finding> {
        self.find_kernel(module, symbol)
    }

    /// The machine has no account of its own to check the compiler's against.
    fn lds(&self, _: &KernelId) -> Result<Option<u64>, Finding> {
        Ok(None)
    }

    fn variable(&self, &module: &ModuleId, symbol: &str) -> Result<Range<u64>, Finding> {
        self.find_variable(module, symbol)
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64, Finding> {
        self.allocate_device(bytes as u64)
    }

    fn free(&mut self, address: u64) -> Result<(), Finding> {
        self.memory.free(address, [Owner::Device, Owner::Host])
    }

    fn upload(&mut self, address: u64, bytes: &[u8]) -> Result<(), Finding> {
        self.write(address, bytes, true)
    }

    fn download(&self, address: u64, bytes: &mut [u8]) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, bytes.len() as u64)?;
        self.memory[index].object.store.copy_out(offsets.start, bytes);
        Ok(())
    }

    fn launch(
        &mut self,
        &kernel: &KernelId,
        launch: &Launch,
        arguments: &mut [Vec<u8>],
    ) -> Result<(), Finding> {
        self.run_launch(kernel, launch, arguments, 0)
    }

    fn synchronize(&mut self) -> Result<(), Finding> {
        Ok(())
    }

    fn time(
        &mut self,
        queue: impl FnOnce(&mut Self) -> Result<(), Finding>,
    ) -> Result<f32, Finding> {
        let start = Instant::now();
        queue(self).map(|()| 1e3 * start.elapsed().as_secs_f32())
    }

    fn inspect(&mut self) -> Option<&mut dyn Inspect> {
        Some(self)
    }
}

impl Inspect for Machine {
    fn watch(&mut self, address: u64, buffer: &Buffer) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, buffer.bytes.len() as u64)?;
        let allocation = &mut self.memory[index];
        if allocation.owner != Owner::Code {
            allocation.object.name = format!("`{}`", buffer.name);
            allocation.object.element_size = buffer.element_size as u64;
        }
        allocation.buffers.push((offsets, false.into()));
        Ok(())
    }

    fn upload_filler(&mut self, address: u64, bytes: &[u8]) -> Result<(), Finding> {
        self.write(address, bytes, false)
    }

    fn was_stored(&self, address: u64) -> bool {
        self.memory.near(address).is_some_and(|(allocation, offset)| {
            let mut buffers = allocation.buffers.iter();
            buffers
                .any(|(bytes, is_stored)| bytes.start == offset as u64 && is_stored.load(Relaxed))
        })
    }

    fn require_defined(
        &self,
        address: u64,
        len: usize,
        padding: &mut Vec<bool>,
    ) -> Result<(), Finding> {
        let (index, offsets) = self.memory.span(address, len as u64)?;
        let allocation = &self.memory[index];
        for offset in allocation.object.store.padding_bytes(offsets.clone()) {
            padding.resize(len, false);
            padding[(offset - offsets.start) as usize] = true;
        }
        allocation.require_defined(offsets, self.has_sampled, padding)
    }

    fn has_sampled(&self) -> bool {
        self.has_sampled
    }

    fn has_checked_races(&self) -> bool {
        self.checks_races()
    }
}
