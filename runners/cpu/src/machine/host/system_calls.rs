//! The four functions that NVIDIA's driver provides, as the PTX Writer's Guide to Interoperability
//! describes them.

use lowering::names::demangle;
use results::Cause;

use super::console::Assertion;
use super::format::{Arguments, format};
use crate::check::MemoryId;
use crate::lock;
use crate::machine::attempt::Attempt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SystemCall {
    /// \[format, arguments\] Gives the number of arguments.
    Print,
    /// \[condition, file, line, function\]
    FailAssertion,
    /// \[bytes\] Gives an address.
    Allocate,
    /// \[address\]
    Free,
}

impl SystemCall {
    /// The one that does the work of a function of ROCm's library. In its place, each block of the
    /// heap gets bounds of its own.
    pub(crate) fn in_place_of(symbol: &str) -> Option<Self> {
        match symbol {
            "__ockl_dm_alloc" => Some(Self::Allocate),
            "__ockl_dm_dealloc" => Some(Self::Free),
            _ => None,
        }
    }

    pub(crate) fn named(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "vprintf" => Self::Print,
            "__assertfail" => Self::FailAssertion,
            "malloc" => Self::Allocate,
            "free" => Self::Free,
            _ => return None,
        })
    }
}

/// Names a call of a function that the module does not define, and the feature that it is part of.
pub(crate) fn undefined_function(symbol: &str) -> String {
    let name = demangle(symbol);
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["LaunchDevice", "GetParameterBuffer", "__cudaCDP", "PushCallConfiguration"]) {
        format!("dynamic parallelism (a call of `{name}`)")
    } else {
        format!("a call of `{name}`, a function that the module does not define")
    }
}

/// The thread that makes a system call.
pub(crate) trait Caller {
    type Stop;

    /// The ordinal of its workgroup.
    fn workgroup(&self) -> u64;
    /// Loads from a generic address, with every check that the thread's own load would get.
    fn read(&mut self, address: u64, size: u32) -> Result<u64, Self::Stop>;
    /// Stops the launch. `does` follows the thread's name.
    fn blame(&self, cause: Cause, does: &str) -> Self::Stop;
}

/// Arguments in memory, each aligned to its size.
struct Packed<'c, C> {
    caller: &'c mut C,
    next: u64,
    count: u64,
}

impl<C: Caller> Arguments for Packed<'_, C> {
    type Error = C::Stop;

    fn number(&mut self, size: u32) -> Result<u64, C::Stop> {
        let address = self.next.wrapping_add(self.next.wrapping_neg() % u64::from(size));
        (self.next, self.count) = (address.wrapping_add(size.into()), self.count + 1);
        self.caller.read(address, size)
    }

    fn string(&mut self, most: usize) -> Result<Vec<u8>, C::Stop> {
        let address = self.number(8)?;
        string(self.caller, address, most)
    }
}

fn string<C: Caller>(caller: &mut C, address: u64, most: usize) -> Result<Vec<u8>, C::Stop> {
    if address == 0 {
        return Ok("(null)".into());
    }
    let bytes = (0..most as u64).map(|at| caller.read(address.wrapping_add(at), 1));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).map(|byte| Ok(byte? as u8)).collect()
}

impl Attempt<'_> {
    /// Makes a system call for one thread, and gives its result.
    pub(crate) fn serve<C: Caller>(
        &self,
        call: SystemCall,
        [first, second, third, fourth]: [u64; 4],
        caller: &mut C,
    ) -> Result<u64, C::Stop> {
        let workgroup = caller.workgroup();
        let outcome = match call {
            SystemCall::Print => {
                let template = string(caller, first, usize::MAX)?;
                let mut arguments = Packed { caller, next: second, count: 0 };
                let text = format(&template, &mut arguments)?;
                lock(&self.console).print(workgroup, false, &text);
                return Ok(arguments.count);
            }
            SystemCall::FailAssertion => {
                let mut text = |address| {
                    Ok(String::from_utf8_lossy(&string(caller, address, usize::MAX)?).into_owned())
                };
                let (condition, file, line, function) =
                    (text(first)?, text(second)?, third as u32, text(fourth)?);
                let message =
                    format!("{file}:{line}: {function}: Assertion `{condition}` failed.\n");
                let mut console = lock(&self.console);
                console.print(workgroup, true, message.as_bytes());
                console.note_failure(workgroup, Assertion { condition, file, line });
                Err(Cause::Fault.because("traps"))
            }
            SystemCall::Allocate => self.memory.heap.allocate(first, MemoryId::Heap),
            SystemCall::Free => self.memory.heap.free(first).map(|()| 0),
        };
        outcome.map_err(|finding| caller.blame(finding.cause, &finding.message))
    }
}
