//! Running cases. The scheduler decides and judges; everything that can crash is asked of workers.

mod artifacts;
mod buffers;
mod cache;
mod case;
mod checks;
mod compiler;
mod inputs;
mod overlays;
mod prepare;
mod protocol;
mod reuse;
mod schedule;
mod server;
mod shared;
mod verdict;

pub use cache::Cache;
pub use compiler::Compiler;
pub use inputs::unchanged;
pub use protocol::{Form, Loss, Request, Response, Workers};
pub use schedule::{Settings, Stopped, run};
pub use server::Server;
