//! The runtime's state and rules.

use std::time::Instant;
use std::{env, fs, process};

use cpu_devices::{KernelId, KernelInfo, Machine, ModuleId, emu};
use device::{Code, Driver, Launch, Options};
use lowering::{KernelMetadata, Target, kernel_metadata};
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
    machine: Machine,
    module: Option<ModuleId>,
    /// The module's symbols that are not local, which are all that ROCr's loader sees.
    exported: Vec<String>,
    kernels: Vec<KernelMetadata>,
    /// A function's handle is its position here, plus one. So is an event's.
    functions: Vec<(String, KernelId)>,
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
            machine: Machine::new(emu::ENGINE, Options::default()),
            module: None,
            exported: Vec::new(),
            kernels: Vec::new(),
            functions: Vec::new(),
            events: Vec::new(),
            stack: 1024,
            fault: None,
            has_failed: false,
        })
    }

    pub(crate) fn allocate(&mut self, bytes: usize) -> Checked<u64> {
        let address = self.machine.allocate(bytes).or(Err(Error::OutOfMemory))?;
        self.machine.fill(address, bytes as u64, &[0xba]).or(Err(Error::OutOfMemory))?;
        Ok(address)
    }

    pub(crate) fn free(&mut self, address: u64) -> Checked {
        self.machine.free(address).or(Err(Error::InvalidValue))
    }

    /// Makes a copy, once earlier launches are done.
    pub(crate) fn copy(
        &mut self,
        copy: impl FnOnce(&mut Machine) -> Result<(), Finding>,
    ) -> Checked {
        self.synchronize()?;
        copy(&mut self.machine).or(Err(Error::InvalidValue))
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
        let binary = Some(image.to_vec());
        let code = Code { target: self.target, ir: Vec::new(), binary, ptx: None };
        self.module = Some(self.machine.load(&code).or(Err(Error::InvalidImage))?);
        self.kernels = kernel_metadata(image).or(Err(Error::InvalidImage))?;
        let file = ElfFile64::<Endianness>::parse(image).or(Err(Error::InvalidImage))?;
        let symbols = file.dynamic_symbols().filter_map(|symbol| symbol.name().ok());
        self.exported = symbols.map(str::to_owned).collect();
        Ok(MODULE)
    }

    fn module(&self, handle: usize) -> Checked<ModuleId> {
        self.module.filter(|_| handle == MODULE).ok_or(Error::InvalidHandle)
    }

    pub(crate) fn unload(&mut self, module: usize) -> Checked {
        self.machine.unload(self.module(module)?).or(Err(Error::InvalidHandle))?;
        (self.module, self.functions) = (None, Vec::new());
        Ok(())
    }

    pub(crate) fn function(&mut self, module: usize, name: &str) -> Checked<usize> {
        let kernel = self.machine.kernel(&self.module(module)?, name).or(Err(Error::NotFound))?;
        self.functions.push((name.to_owned(), kernel));
        Ok(self.functions.len())
    }

    fn named_kernel(&self, function: usize) -> Checked<&(String, KernelId)> {
        self.functions.get(function.wrapping_sub(1)).ok_or(Error::InvalidHandle)
    }

    pub(crate) fn kernel(&self, function: usize) -> Checked<&KernelInfo> {
        self.machine.kernel_info(self.named_kernel(function)?.1).or(Err(Error::InvalidHandle))
    }

    /// A variable's address and size.
    pub(crate) fn variable(&mut self, module: usize, name: &str) -> Checked<(u64, usize)> {
        require(self.exported.iter().any(|symbol| symbol == name), Error::NotFound)?;
        let extent = self.machine.variable(&self.module(module)?, name).or(Err(Error::NotFound))?;
        Ok((extent.start, (extent.end - extent.start) as usize))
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
        let takes_arguments = !kernel.parameters.is_empty();
        require(arguments.is_some() || !takes_arguments, Error::InvalidValue)?;
        let arguments = arguments.unwrap_or_default();
        require(!is_rocm7 || takes_arguments || arguments.is_empty(), Error::LaunchOutOfResources)?;
        require(self.stack <= self.most_stack(), Error::IllegalState)?;
        let name = &self.named_kernel(function)?.0;
        let takes = |kind| self.kernels.iter().any(|each| each.name == *name && each.takes(kind));
        require(!takes("hidden_hostcall_buffer"), Error::IllegalState)?;
        if self.version < (6, 1) && takes("hidden_dynamic_lds_size") {
            // An unknown kind of argument leaves the kernel without a signature, which is then read.
            process::abort();
        }

        if self.count > 1 {
            _ = fs::write(format!("launched-on-{}", self.ordinal), "");
        }

        let whole_stack = if is_rocm7 { self.stack } else { self.stack.min(16 << 10) };
        let stack = whole_stack.saturating_sub(kernel.stack_bytes as usize) as u32;
        let each =
            kernel.parameters.iter().map(|bytes| Some(arguments.get(bytes.clone())?.to_vec()));
        let mut each: Vec<_> = each.collect::<Option<_>>().ok_or(Error::InvalidValue)?;
        let (kernel, id) = self.named_kernel(function)?.clone();
        let launch = Launch { kernel, grid, block, dynamic_lds, stack, arguments: Vec::new() };
        if self.fault.is_none() {
            self.fault = self.machine.launch(&id, &launch, &mut each).err();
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
