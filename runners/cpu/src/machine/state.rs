//! What the machine holds, and how allocations and modules come and go.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use device::{Code, Options};
use results::{Cause, Finding, Location};
use rustc_hash::FxHashMap;

use super::allocation::Owner;
use super::engine::{Engine, Kernel, KernelInfo, Loader, Module};
use super::host::Printed;
use super::memory::Memory;
use super::touches::Touch;
use crate::check::Detail;
use crate::memory::{Object, Store};
use crate::schedule::Scheduler;

/// A GPU that the CPU plays. Its driver's operations are those of [`device::Driver`], and each is
/// complete when it returns.
pub struct Machine {
    pub(super) engine: Engine,
    pub(super) options: Options,
    pub(super) scheduler: Scheduler,
    pub(super) memory: Memory,
    pub(super) modules: Modules,
    /// How many allocations the caller has made, for their names.
    allocated: u64,
    /// Whether a launch has run only a sample of its workgroups.
    pub(super) has_sampled: bool,
    pub(super) instructions: u64,
    /// What the last launch has accessed, if that is wanted.
    pub(super) touches: Option<Vec<Touch>>,
    pub(super) printed: Printed,
}

/// A module of a [`Machine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(usize);

/// A kernel of a [`Machine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(ModuleId, usize);

pub(super) struct LoadedKernel {
    pub code: Box<dyn Kernel>,
    /// How closely the race checker has had to watch its launches so far.
    pub detail: Detail,
}

struct LoadedModule {
    code: Box<dyn Module>,
    /// The addresses of its allocations.
    addresses: Vec<u64>,
    kernels: Vec<LoadedKernel>,
    kernel_indices: FxHashMap<String, usize>,
}

/// By [`ModuleId`]; `None` once unloaded.
#[derive(Default)]
pub(super) struct Modules(Vec<Option<Box<LoadedModule>>>);

fn not_loaded() -> Finding {
    Cause::Fault.because("the module is not loaded")
}

impl Modules {
    fn get(&self, ModuleId(index): ModuleId) -> Result<&LoadedModule, Finding> {
        self.0.get(index).and_then(Option::as_deref).ok_or_else(not_loaded)
    }

    fn get_mut(&mut self, ModuleId(index): ModuleId) -> Result<&mut LoadedModule, Finding> {
        self.0.get_mut(index).and_then(Option::as_deref_mut).ok_or_else(not_loaded)
    }

    pub(super) fn kernel_mut(&mut self, kernel: KernelId) -> Result<&mut LoadedKernel, Finding> {
        self.get_mut(kernel.0)?.kernels.get_mut(kernel.1).ok_or_else(not_loaded)
    }
}

impl Machine {
    /// A machine with nothing in it. Every launch is subject to `options`.
    pub fn new(engine: Engine, options: Options) -> Self {
        let scheduler = Scheduler::new(&options);
        Self {
            engine,
            options,
            memory: Memory::new(scheduler.is_concurrent()),
            scheduler,
            modules: Modules::default(),
            allocated: 0,
            has_sampled: false,
            instructions: 0,
            touches: None,
            printed: Printed::default(),
        }
    }

    fn next_name(&mut self) -> String {
        self.allocated += 1;
        format!("allocation {}", self.allocated)
    }

    pub(super) fn allocate_device(&mut self, len: u64) -> Result<u64, Finding> {
        let name = self.next_name();
        let mut object = self.memory.new_object(name, len)?;
        object.store.set_all_defined(!self.engine.checks_definedness)?;
        self.memory.add(object, Owner::Device)
    }

    /// Lets kernels use the first `len` bytes of `words` at `start`, which is where the host has
    /// them. The machine does not touch them once that address has been freed.
    ///
    /// An overrun into other mapped host memory is not seen, so the caller should leave gaps.
    pub fn map_host(
        &mut self,
        start: u64,
        words: &'static [AtomicU32],
        len: usize,
    ) -> Result<(), Finding> {
        let words = words.get(..len.div_ceil(4)).filter(|_| len > 0);
        let words = words.ok_or_else(|| {
            Cause::Fault.because(format!("{len} bytes at address {start:#x} cannot be mapped"))
        })?;
        let object = Object::over(self.next_name(), len as u64, Store::of_host(words)?);
        self.memory.add_host(object, start)
    }

    /// The addresses and the owner of the allocation that holds `address`.
    pub fn allocation_at(&self, address: u64) -> Option<(Range<u64>, Owner)> {
        let allocation = &self.memory[self.memory.span(address, 1).ok()?.0];
        Some((allocation.start..allocation.start + allocation.object.len, allocation.owner))
    }

    /// The place in or near an allocation, even a freed one, that `address` is.
    pub fn location(&self, address: u64) -> Option<Location> {
        self.memory.near(address).map(|(allocation, offset)| allocation.object.describe(offset))
    }

    /// The owner of the allocation that `address` is in or near.
    pub fn owner_near(&self, address: u64) -> Option<Owner> {
        self.memory.near(address).map(|(allocation, _)| allocation.owner)
    }

    /// Makes later allocations start out as defined zeros.
    pub fn ignore_undefined(&mut self) {
        self.engine.checks_definedness = false;
    }

    /// Says whether the next launch is to keep what it accesses, which takes time.
    pub fn note_touches(&mut self, is_wanted: bool) {
        self.touches = is_wanted.then(Vec::new);
    }

    /// What the last launch has accessed in global memory, if that was kept.
    pub fn take_touches(&mut self) -> Vec<Touch> {
        self.touches.take().unwrap_or_default()
    }

    pub(super) fn load_module(&mut self, code: &Code) -> Result<ModuleId, Finding> {
        let mut loader = Loader { memory: &mut self.memory, addresses: Vec::new() };
        let (loaded, addresses) = ((self.engine.load)(code, &mut loader), loader.addresses);
        let code = match loaded {
            Ok(code) => code,
            Err(finding) => return self.free_module_memory(addresses).and(Err(finding)),
        };
        let (kernels, kernel_indices) = Default::default();
        let module = LoadedModule { code, addresses, kernels, kernel_indices };
        self.modules.0.push(Some(Box::new(module)));
        Ok(ModuleId(self.modules.0.len() - 1))
    }

    /// Frees a module's code and variables.
    pub fn unload(&mut self, ModuleId(index): ModuleId) -> Result<(), Finding> {
        let module = self.modules.0.get_mut(index).and_then(Option::take).ok_or_else(not_loaded)?;
        self.free_module_memory(module.addresses)
    }

    fn free_module_memory(&mut self, addresses: Vec<u64>) -> Result<(), Finding> {
        let owners = [Owner::Variable, Owner::Code];
        addresses.into_iter().try_for_each(|address| self.memory.free(address, owners))
    }

    pub(super) fn find_variable(&self, id: ModuleId, symbol: &str) -> Result<Range<u64>, Finding> {
        self.modules.get(id)?.code.variable(symbol)
    }

    pub(super) fn find_kernel(&mut self, id: ModuleId, symbol: &str) -> Result<KernelId, Finding> {
        let module = self.modules.get_mut(id)?;
        if let Some(&index) = module.kernel_indices.get(symbol) {
            return Ok(KernelId(id, index));
        }
        let (code, index) = (module.code.kernel(symbol, &self.memory)?, module.kernels.len());
        module.kernels.push(LoadedKernel { code, detail: Detail::default() });
        module.kernel_indices.insert(symbol.to_owned(), index);
        Ok(KernelId(id, index))
    }

    /// A kernel's parameters and limits.
    pub fn kernel_info(&self, KernelId(module, index): KernelId) -> Result<&KernelInfo, Finding> {
        Ok(self.modules.get(module)?.kernels.get(index).ok_or_else(not_loaded)?.code.info())
    }

    /// What kernels have printed since the last call, also in a launch that failed.
    pub fn take_printed(&mut self) -> Printed {
        std::mem::take(&mut self.printed)
    }

    /// The instructions that waves have executed on `emu`, apart from waits and hints.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }
}
