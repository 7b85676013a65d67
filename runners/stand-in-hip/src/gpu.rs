//! The runtime's state and rules.

use std::ops::Range;
use std::time::Instant;
use std::{env, fs, process};

use cpu_devices::emu;
use cpu_devices::memory::Object;
use cpu_devices::memory::address::{self, CODE, Region};
use device::{Launch, Options};
use lowering::{KernelMetadata, Target};
use object::read::elf::ElfFile64;
use object::{Endianness, Object as _, ObjectSymbol};
use results::Finding;

use crate::status::{Checked, Error, require};

/// The handle of the module. The `hip` device never holds two, so a second one is a leak.
pub(crate) const MODULE: usize = 1;

pub(crate) struct Gpu {
    /// ROCm's major and minor version.
    pub version: (u32, u32),
    /// The target with its features.
    pub architecture: String,
    target: Target,
    /// How many such GPUs there are, and the one that this process has chosen.
    pub count: i32,
    pub ordinal: i32,
    allocations: Vec<Object>,
    module: Option<emu::Module>,
    /// The module's symbols that are not local, which are all that ROCr's loader sees.
    exported: Vec<String>,
    /// A function's handle is its position here, plus one. So is an event's.
    functions: Vec<KernelMetadata>,
    pub events: Vec<Option<Instant>>,
    stack: usize,
    /// A fault that no call has waited for yet.
    fault: Option<Finding>,
    pub has_failed: bool,
}

impl Gpu {
    pub(crate) fn from_environment() -> Option<Self> {
        let description = env::var("STAND_IN_HIP").ok()?;
        let (version, architecture) = description.split_once(' ')?;
        let (major, minor) = version.split_once('.')?;
        Some(Self {
            version: (major.parse().ok()?, minor.parse().ok()?),
            architecture: architecture.to_owned(),
            target: architecture.split(':').next()?.parse().ok()?,
            count: env::var("STAND_IN_HIP_GPUS").map_or(Some(1), |count| count.parse().ok())?,
            ordinal: 0,
            allocations: Vec::new(),
            module: None,
            exported: Vec::new(),
            functions: Vec::new(),
            events: Vec::new(),
            stack: 1024,
            fault: None,
            has_failed: false,
        })
    }

    pub(crate) fn allocate(&mut self, bytes: usize) -> Checked<u64> {
        let mut object = Object::new("an allocation".to_owned(), bytes as u64, false)
            .or(Err(Error::OutOfMemory))?;
        object.store.poison(0, object.len);
        self.allocations.push(object);
        Ok(address::of_object(self.allocations.len() - 1))
    }

    pub(crate) fn free(&mut self, address: u64) -> Checked {
        let (Region::Object(index), 0) = address::locate(address) else {
            return Err(Error::InvalidValue);
        };
        let freed = Object::new("freed memory".to_owned(), 0, false).or(Err(Error::OutOfMemory))?;
        *self.allocations.get_mut(index).ok_or(Error::InvalidValue)? = freed;
        Ok(())
    }

    /// What a copy of `bytes` at `address` touches, once earlier launches are done.
    pub(crate) fn memory(&mut self, address: u64, bytes: usize) -> Checked<(&Object, Range<u64>)> {
        self.synchronize()?;
        let (object, offset) = match address::locate(address) {
            (Region::Object(index), offset) => (self.allocations.get(index), offset),
            (Region::Code, offset) => (self.module.as_ref().map(emu::Module::memory), offset),
            _ => (None, 0),
        };
        let fits =
            |object: &&Object| bytes.try_into().is_ok_and(|bytes| object.contains(offset, bytes));
        Ok((
            object.filter(fits).ok_or(Error::InvalidValue)?,
            offset as u64..offset as u64 + bytes as u64,
        ))
    }

    pub(crate) fn load(&mut self, image: &[u8]) -> Checked<usize> {
        let newest = match self.version {
            (..6, _) => 4,
            (6, ..3) => 5,
            _ => 6,
        };
        // The ELF header's ABI version is two less than the code object's.
        require(image[8] + 2 <= newest, Error::InvalidImage)?;
        require(self.module.is_none(), Error::OutOfMemory)?;
        let module = emu::Module::load(image, self.target, &Options::default());
        self.module = Some(module.or(Err(Error::InvalidImage))?);
        let file = ElfFile64::<Endianness>::parse(image).or(Err(Error::InvalidImage))?;
        let symbols = file.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
        self.exported = symbols.map(str::to_owned).collect();
        Ok(MODULE)
    }

    fn module(&mut self, handle: usize) -> Checked<&mut emu::Module> {
        self.module.as_mut().filter(|_| handle == MODULE).ok_or(Error::InvalidHandle)
    }

    pub(crate) fn unload(&mut self, module: usize) -> Checked {
        self.module(module)?;
        (self.module, self.functions) = (None, Vec::new());
        Ok(())
    }

    pub(crate) fn function(&mut self, module: usize, name: &str) -> Checked<usize> {
        let kernel = self.module(module)?.kernel(name).or(Err(Error::NotFound))?.clone();
        self.functions.push(kernel);
        Ok(self.functions.len())
    }

    pub(crate) fn kernel(&self, function: usize) -> Checked<&KernelMetadata> {
        self.functions.get(function.wrapping_sub(1)).ok_or(Error::InvalidHandle)
    }

    /// A variable's address and size.
    pub(crate) fn variable(&mut self, module: usize, name: &str) -> Checked<(u64, usize)> {
        require(self.exported.iter().any(|symbol| symbol == name), Error::NotFound)?;
        let extent = self.module(module)?.variable(name).or(Err(Error::NotFound))?;
        Ok((CODE + extent.start, (extent.end - extent.start) as usize))
    }

    /// ROCm 7 works the limit out per generation. This is gfx9's, which is the least.
    fn most_stack(&self) -> usize {
        if self.version.0 >= 7 { 131_004 } else { 131_056 }
    }

    pub(crate) fn set_stack(&mut self, bytes: usize) -> Checked {
        require(bytes <= self.most_stack(), Error::InvalidValue)?;
        self.stack = bytes.next_multiple_of(16);
        Ok(())
    }

    pub(crate) fn launch(
        &mut self,
        function: usize,
        [grid, block]: [[u32; 3]; 2],
        dynamic_lds: u32,
        arguments: Option<&[u8]>,
    ) -> Checked {
        let (kernel, is_rocm7) = (self.kernel(function)?, self.version.0 >= 7);
        let takes_arguments = kernel.explicit_arguments().next().is_some();
        require(arguments.is_some() || !takes_arguments, Error::InvalidValue)?;
        let arguments = arguments.unwrap_or_default();
        require(!is_rocm7 || takes_arguments || arguments.is_empty(), Error::LaunchOutOfResources)?;
        require(self.stack <= self.most_stack(), Error::IllegalState)?;
        require(!kernel.takes("hidden_hostcall_buffer"), Error::IllegalState)?;
        if self.version < (6, 1) && kernel.takes("hidden_dynamic_lds_size") {
            // An unknown kind of argument leaves the kernel without a signature, which is then read.
            process::abort();
        }

        if self.count > 1 {
            _ = fs::write(format!("launched-on-{}", self.ordinal), "");
        }

        let whole_stack = if is_rocm7 { self.stack } else { self.stack.min(16 << 10) };
        let stack = whole_stack.saturating_sub(kernel.stack_bytes as usize) as u32;
        let launch = Launch {
            kernel: kernel.name.clone(),
            grid,
            block,
            dynamic_lds,
            stack,
            arguments: Vec::new(),
        };
        if let (Some(module), None) = (&mut self.module, &self.fault) {
            self.fault = module.launch(&launch, arguments, &self.allocations).err();
        }
        Ok(())
    }

    /// Launches are asynchronous, so this is where a fault shows.
    pub(crate) fn synchronize(&mut self) -> Checked {
        let Some(fault) = self.fault.take() else { return Ok(()) };
        if self.version.0 < 7 {
            eprintln!("Memory access fault by the stand-in GPU: {fault}");
            process::abort();
        }
        self.has_failed = true;
        Err(Error::IllegalAddress)
    }
}
