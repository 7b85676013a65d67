//! A loaded code object, and launches of its kernels.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use device::{Launch, Options};
use lowering::{KernelMetadata, Target, kernel_metadata};
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::descriptor::Descriptor;
use super::dispatch::{Dispatch, Kernel};
use super::image::Image;
use super::isa::Isa;
use super::program::Program;
use super::workgroup::Workgroup;
use crate::memory::Object;
use crate::schedule::Scheduler;

/// A code object in the emulated GPU's memory, for callers that manage buffers as a driver does.
/// Its variables keep their values from one launch to the next.
pub struct Module {
    isa: Isa,
    image: Image,
    metadata: Vec<KernelMetadata>,
    launched: FxHashMap<String, Kernel>,
    scheduler: Scheduler,
    seed: u64,
}

impl Module {
    /// Loads and relocates a linked code object. Every launch is subject to `options`.
    pub fn load(code_object: &[u8], target: Target, options: &Options) -> Result<Self, Finding> {
        let isa = Isa::of(target)
            .ok_or_else(|| Cause::Unsupported.because(format!("{target} is not emulated")))?;
        let scheduler = Scheduler::new(options);
        Ok(Self {
            isa,
            image: Image::load(code_object, isa, scheduler.is_concurrent())?,
            metadata: kernel_metadata(code_object)
                .map_err(|why| Cause::Fault.because(why.to_string()))?,
            launched: FxHashMap::default(),
            scheduler,
            seed: options.seed,
        })
    }

    /// Whether several CPU threads will share the buffers.
    pub fn is_concurrent(&self) -> bool {
        self.scheduler.is_concurrent()
    }

    /// What the code object says of a kernel.
    pub fn kernel(&self, symbol: &str) -> Result<&KernelMetadata, Finding> {
        let kernel = self.metadata.iter().find(|kernel| kernel.name == symbol);
        kernel.ok_or_else(|| {
            Cause::Fault.because(format!("the code object has no kernel `{symbol}`"))
        })
    }

    /// The code object's memory, which is at [`CODE`](crate::memory::address::CODE).
    pub fn memory(&self) -> &Object {
        &self.image.memory
    }

    /// The bytes of [`Module::memory`] that a variable takes.
    pub fn variable(&self, symbol: &str) -> Result<Range<u64>, Finding> {
        let extent = self.image.extent_of(symbol);
        extent.ok_or_else(|| {
            Cause::Fault.because(format!("the code object has no variable `{symbol}`"))
        })
    }

    /// Runs a launch to its end, and counts the instructions that its waves executed, apart from
    /// waits and hints.
    ///
    /// `arguments` takes the place of the launch's own, and has each at its offset. Each of the
    /// `buffers` is at the address that [`of_object`](crate::memory::address::of_object) gives it.
    pub fn launch(
        &mut self,
        launch: &Launch,
        arguments: &[u8],
        buffers: &[Object],
    ) -> Result<u64, Finding> {
        let metadata = self.kernel(&launch.kernel)?.clone();
        let kernel = match self.launched.entry(launch.kernel.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let descriptor = Descriptor::read(&self.image, &launch.kernel, self.isa)?;
                let program = Program::new(&self.image, descriptor.decoder);
                entry.insert(Kernel { metadata, descriptor, program })
            }
        };
        let dispatch = Dispatch::new(
            &self.image,
            kernel,
            (launch, arguments),
            buffers,
            self.scheduler.is_concurrent(),
        )?;
        let executed = AtomicU64::new(0);
        self.scheduler
            .run(&dispatch.geometry, false, || Workgroup::new(&dispatch, self.seed, &executed))?;
        Ok(executed.into_inner())
    }
}
