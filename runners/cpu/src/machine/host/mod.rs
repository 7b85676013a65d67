//! What a GPU's runtime does for a running kernel: `printf`, `assert`, `malloc` and `free`.
//!
//! NVIDIA's code calls four functions that the driver provides, and an executor hands each call to
//! [`Attempt::serve`]. AMD's code leaves requests in a buffer and interrupts the host, and an
//! executor passes that on to [`Attempt::interrupt_host`]. Both end in the same [`Console`], the same
//! formatting and the same heap.

mod console;
mod format;
mod hostcall;
mod system_calls;

pub(super) use console::Console;
pub use console::Printed;
pub(super) use hostcall::{Messages, hostcall_buffer};
pub(crate) use system_calls::{Caller, SystemCall, undefined_function};

#[cfg(doc)]
use super::Attempt;
