//! Device memory: where things are, what they hold, and which of their bits are defined.

pub(crate) mod address;
mod object;
mod store;
mod undo;

pub(crate) use object::Object;
pub(crate) use store::{PADDING, POISON, Store, zeroed};
pub(crate) use undo::UndoLog;
