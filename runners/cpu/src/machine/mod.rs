//! The machine under every CPU device: it owns global memory and the loaded modules, and has the
//! operations of a GPU's driver.
//!
//! A device adds only an [`Engine`], which loads one kind of code and executes its kernels. The
//! machine gives it one attempt at a launch at a time. When the race checker needs another look,
//! the machine puts back the pages that the attempt wrote, and replays that launch alone.

mod allocation;
mod attempt;
mod copies;
pub(crate) mod dispatch;
mod driver;
mod engine;
mod heap;
mod host;
mod launch;
mod memory;
mod state;
mod touches;

pub(crate) use allocation::Allocation;
pub use allocation::Owner;
pub(crate) use attempt::Attempt;
pub use copies::Unset;
pub use engine::{Engine, KernelInfo};
pub(crate) use engine::{Kernel, Loader, Module};
pub use host::Printed;
pub(crate) use host::{Caller, SystemCall, undefined_function};
pub(crate) use memory::Memory;
pub use state::{KernelId, Machine, ModuleId};
pub use touches::Touch;
