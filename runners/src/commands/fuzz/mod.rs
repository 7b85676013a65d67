//! Running random programs, and shrinking those that fail to suites.
//!
//! The `plan` draws a program's `setup`s. A `trial` checks the program under each, and gives its
//! `defect`s. Reruns name each one's culprit, and show whether it is a `known` bug. Any other is a
//! `failure`, which the `campaign` shrinks, writes out and adds to its `tally`.

mod arguments;
mod campaign;
mod defect;
mod failure;
mod known;
mod plan;
mod setup;
mod tally;
mod trial;

pub(crate) use arguments::FuzzArguments;
pub(crate) use campaign::fuzz;
