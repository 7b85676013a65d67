//! Keeping compilations from run to run, without ever changing a verdict.

mod contents;
mod dependencies;
mod headers;
mod reuse;
mod store;

pub(crate) use reuse::{Reuse, own_stamp};
pub use store::Cache;
