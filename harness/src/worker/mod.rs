//! The workers' side of a run: everything that can crash or hang.

mod buffers;
mod compile;
mod execute;
mod recent;
mod server;
mod whole_program;

pub use server::Server;
