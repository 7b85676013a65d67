//! Worker processes, in which everything that can crash or hang is done.
//!
//! A worker is this program, started with a socket as its standard input. It gets a set-up and
//! then answers one request at a time, in MessagePack.

mod child;
mod pool;
mod process;

pub use child::serve_if_worker;
pub(crate) use pool::Pool;
