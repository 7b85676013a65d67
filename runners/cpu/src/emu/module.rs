//! A code object in the machine, and its kernels.

use std::ops::Range;
use std::sync::Arc;

use device::{Code, Launch};
use lowering::{KernelMetadata, kernel_metadata};
use results::{Cause, Finding, Place};

use super::atomicity::Intent;
use super::descriptor::Descriptor;
use super::dispatch::{Dispatch, Kernel};
use super::image::{Image, malformed};
use super::isa::Isa;
use super::program::{self, Program};
use super::workgroup::Workgroup;
use crate::check::{Interrupt, Site};
use crate::machine::dispatch::{LaunchObject, Packet, hidden_argument, queue};
use crate::machine::{self, Attempt, Engine, KernelInfo, Loader, Memory};
use crate::schedule::{Geometry, check_lds_fits};

/// Executes the AMD code object in [`Code::binary`].
pub static ENGINE: Engine = Engine {
    load,
    is_lockstep: true,
    checks_races: true,
    checks_definedness: true,
    can_sample: false,
};

/// The most bytes of kernel arguments.
const MAX_ARGUMENT_BYTES: usize = 1 << 24;

struct Module {
    isa: Isa,
    image: Arc<Image>,
    intent: Arc<Intent>,
    kernels: Vec<KernelMetadata>,
}

fn load(code: &Code, loader: &mut Loader<'_>) -> Result<Box<dyn machine::Module>, Finding> {
    let (target, code_object) = (code.target, code.binary.as_deref().unwrap_or_default());
    let isa = Isa::of(target)
        .ok_or_else(|| Cause::Unsupported.because(format!("{target} is not emulated")))?;
    let image = Image::load(code_object, isa, loader)?.into();
    let kernels =
        kernel_metadata(code_object).map_err(|why| Cause::Fault.because(why.to_string()))?;
    Ok(Box::new(Module { isa, image, intent: Intent::new(&code.ir, isa).into(), kernels }))
}

fn kernel_info(metadata: &KernelMetadata, wave_size: u32) -> Result<KernelInfo, Finding> {
    let mut ends = metadata.arguments.iter().map(|each| each.offset.saturating_add(each.size));
    if metadata.argument_bytes > MAX_ARGUMENT_BYTES || ends.any(|end| end > metadata.argument_bytes)
    {
        return Err(malformed("an argument is out of place"));
    }
    let explicit = metadata.explicit_arguments();
    Ok(KernelInfo {
        parameters: explicit.map(|each| each.offset..each.offset + each.size).collect(),
        // Scalar loads round up, and the runtime's allocation is padded enough for them.
        argument_bytes: metadata.argument_bytes.next_multiple_of(64),
        max_threads: Some(metadata.most_threads.into()),
        lds_bytes: metadata.lds_bytes,
        stack_bytes: metadata.stack_bytes,
        wave_size,
        calls_host: metadata.takes("hidden_hostcall_buffer"),
    })
}

impl machine::Module for Module {
    fn variable(&self, symbol: &str) -> Result<Range<u64>, Finding> {
        let Range { start, end } = self.image.extent_of(symbol).ok_or_else(|| {
            Cause::Fault.because(format!("the code object has no variable `{symbol}`"))
        })?;
        Ok(self.image.start + start..self.image.start + end)
    }

    fn kernel(&self, symbol: &str, memory: &Memory) -> Result<Box<dyn machine::Kernel>, Finding> {
        let metadata = self.kernels.iter().find(|kernel| kernel.name == symbol);
        let metadata = metadata.cloned().ok_or_else(|| {
            Cause::Fault.because(format!("the code object has no kernel `{symbol}`"))
        })?;
        let image = Arc::clone(&self.image);
        let (loaded, _) = memory.near(image.start).ok_or_else(|| malformed("it is not loaded"))?;
        let descriptor = Descriptor::read(&image, &loaded.object.store, symbol, self.isa)?;
        let program = Program::new(&image, descriptor.decoder);
        Ok(Box::new(Kernel {
            info: kernel_info(&metadata, descriptor.decoder.wave_size)?,
            image,
            metadata,
            descriptor,
            program,
            intent: Arc::clone(&self.intent),
            atomics: Default::default(),
        }))
    }
}

impl Kernel {
    /// Fails on a launch that HIP would refuse.
    fn check_launch(&self, launch: &Launch, threads: u32) -> Result<(), Finding> {
        let Self { descriptor, metadata: KernelMetadata { name, most_threads, .. }, .. } = self;
        check_lds_fits(launch, descriptor.lds_bytes.into(), descriptor.decoder.isa.target)?;
        let overflows = |axis: usize| launch.block[axis].checked_mul(launch.grid[axis]).is_none();
        let why = if threads > *most_threads {
            format!("`{name}` allows {most_threads} threads in a block, not {threads}")
        } else if (0..3).any(overflows) {
            format!("a grid of {:?} has too many threads", launch.grid)
        } else {
            return Ok(());
        };
        Err(Cause::Fault.because(why))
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
        mut arguments: Vec<u8>,
    ) -> Result<Vec<(LaunchObject, Vec<u8>)>, Finding> {
        self.check_launch(launch, geometry.threads)?;
        for argument in &self.metadata.arguments {
            if let Some(kind) = argument.kind.strip_prefix("hidden_") {
                let place = arguments[argument.offset..][..argument.size].iter_mut();
                let value = hidden_argument(kind, launch, geometry).to_le_bytes();
                place.zip(value).for_each(|(place, byte)| *place = byte);
            }
        }
        let packet = Packet {
            lds_bytes: self.lds_bytes(launch).into(),
            stack_bytes: self.scratch_bytes(launch).into(),
            descriptor: self.descriptor.address,
        };
        Ok(vec![
            (LaunchObject::Arguments, arguments),
            (LaunchObject::DispatchPacket, packet.bytes(launch)),
            (LaunchObject::Queue, queue()),
        ])
    }

    fn place(&self, site: Site) -> Place {
        program::Code { image: &self.image, program: &self.program }.place(site)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Interrupt> {
        let dispatch = Dispatch::new(self, attempt);
        attempt.run_workgroups(|| Workgroup::new(&dispatch))
    }
}
