//! Device memory: where things are, what they hold, and which of their bits are defined.

pub mod address;
mod object;
mod store;

pub use object::Object;
pub use store::Store;
pub(crate) use store::{POISON, zeroed};
