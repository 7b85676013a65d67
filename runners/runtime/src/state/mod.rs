//! What the runtime keeps for one process of a program.

mod allocations;
mod modules;
mod process;
mod streams;

pub(crate) use allocations::{Allocations, HostKind, Mirror, Origin};
pub(crate) use modules::{Function, Module, Modules, Variable};
pub(crate) use process::{Configuration, Process, Thread};
pub(crate) use streams::{Conflict, Operation, StreamId, Streams, Work};
