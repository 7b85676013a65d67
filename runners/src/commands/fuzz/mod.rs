//! Running random programs, and reducing those that fail to suites.

mod arguments;
mod campaign;
mod finding;
mod known;
mod plan;
mod stage;
mod tally;
mod trial;

pub(crate) use arguments::FuzzArguments;
pub(crate) use campaign::fuzz;
