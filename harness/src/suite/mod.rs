//! Checking a suite into tests, and refusing what cannot be meant.

mod alone;
mod axes;
mod buffers;
mod context;
mod load;
mod rules;
mod scope;
mod source;
mod steps;
mod test;
mod toolchains;
mod variant;
mod when;
mod whole_program;

pub use axes::{Axes, TargetChoice};
pub use context::Usage;
pub use load::Suite;
pub(crate) use rules::{BoundRule, CodeRule, Figure};
pub(crate) use scope::MOST_COMBINATIONS;
pub(crate) use test::{Sanitize, Test};
pub(crate) use toolchains::NamedToolchain;
pub(crate) use variant::Variant;
pub(crate) use when::Facts;
pub(crate) use whole_program::{Run, WholeProgram};
