//! What every command, and every user of the library, sets up first.

mod environment;
mod setup;
mod suites;
mod versions;

pub use environment::Environment;
pub(crate) use environment::seconds;
pub use setup::Session;
