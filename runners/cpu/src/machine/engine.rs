//! What a device adds to the machine: a way to load one kind of code and to execute its kernels.

use std::ops::Range;

use device::{Code, Launch};
use results::{Cause, Finding, Place};

use super::allocation::{Allocation, Owner};
use super::attempt::Attempt;
use super::dispatch::LaunchObject;
use super::memory::Memory;
use crate::check::{Interrupt, Site};
use crate::memory::zeroed;
use crate::schedule::Geometry;

type Load = fn(&Code, &mut Loader<'_>) -> Result<Box<dyn Module>, Finding>;

/// The part of a CPU device that knows one kind of code.
#[derive(Clone, Copy)]
pub struct Engine {
    pub(crate) load: Load,
    /// Whether a wave acts as one thread, as it does in AMD's machine code.
    pub(crate) is_lockstep: bool,
    /// Whether it shows its accesses to the race checker.
    pub(crate) checks_races: bool,
    /// Whether it follows undefined values through memory.
    pub(crate) checks_definedness: bool,
    /// Whether it can run a sample of a launch's workgroups.
    pub(crate) can_sample: bool,
}

/// Loaded code.
pub(crate) trait Module: Send {
    /// The addresses of a variable.
    fn variable(&self, symbol: &str) -> Result<Range<u64>, Finding>;
    /// Gets a kernel ready to run. The machine asks once for each.
    fn kernel(&self, symbol: &str, memory: &Memory) -> Result<Box<dyn Kernel>, Finding>;
}

/// A kernel that is ready to run.
pub(crate) trait Kernel: Send {
    fn info(&self) -> &KernelInfo;
    /// The read-only memory that a launch comes with, given the host's arguments at their offsets.
    /// Fails if a GPU would refuse the launch.
    fn launch_objects(
        &self,
        launch: &Launch,
        geometry: &Geometry,
        arguments: Vec<u8>,
    ) -> Result<Vec<(LaunchObject, Vec<u8>)>, Finding>;
    /// Where in the code a site is that [`Attempt::note_access`] was given.
    fn place(&self, site: Site) -> Place;
    /// Runs one attempt at a launch. Each store to global memory follows [`Attempt::before_store`].
    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Interrupt>;
}

/// What a driver can say of a kernel.
#[derive(Clone, Debug)]
pub struct KernelInfo {
    /// The bytes that each parameter takes among the arguments.
    pub parameters: Vec<Range<usize>>,
    /// The size of the arguments, with any that the machine adds.
    pub argument_bytes: usize,
    /// The most threads in a workgroup, if the kernel was compiled with a bound.
    pub max_threads: Option<u64>,
    /// The bytes of static LDS.
    pub lds_bytes: u64,
    /// The bytes of stack that the compiler could count, or 0 if the code does not say.
    pub stack_bytes: u64,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// Whether it needs AMD's hostcall buffer.
    pub calls_host: bool,
}

impl KernelInfo {
    /// Puts each argument at its parameter's offset.
    pub(super) fn pack(&self, kernel: &str, arguments: &[Vec<u8>]) -> Result<Vec<u8>, Finding> {
        let misfit = || {
            Cause::Fault.because(format!("the arguments do not fit the parameters of `{kernel}`"))
        };
        if arguments.len() != self.parameters.len() {
            return Err(misfit());
        }
        let mut packed = zeroed(self.argument_bytes)?;
        for (argument, parameter) in arguments.iter().zip(&self.parameters) {
            let room = packed.get_mut(parameter.clone());
            let room = room.and_then(|room| room.get_mut(..argument.len())).ok_or_else(misfit)?;
            room.copy_from_slice(argument);
        }
        Ok(packed)
    }
}

/// Gives a module its memory, which is freed when the module is unloaded.
pub(crate) struct Loader<'a> {
    pub(super) memory: &'a mut Memory,
    pub(super) addresses: Vec<u64>,
}

impl Loader<'_> {
    /// Allocates defined zeros for a variable or for code, and gives their address.
    pub(crate) fn allocate(
        &mut self,
        name: String,
        len: u64,
        owner: Owner,
    ) -> Result<u64, Finding> {
        let address = self.memory.add(self.memory.new_object(name, len)?, owner)?;
        self.addresses.push(address);
        Ok(address)
    }

    /// What has been allocated at `address`, for the module to fill in.
    pub(crate) fn allocation(&mut self, address: u64) -> Result<&mut Allocation, Finding> {
        let (index, _) = self.memory.span(address, 0)?;
        Ok(&mut self.memory[index])
    }
}
