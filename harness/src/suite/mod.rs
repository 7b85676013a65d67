//! Suite files: their syntax, and checking them into tests.

mod buffers;
#[cfg(test)]
mod json_schema;
mod load;
mod mistake;
mod rules;
mod schema;
mod scope;
mod source;
mod steps;
mod toolchains;
mod variant;
mod yaml;

pub(crate) use load::Test;
pub use load::{Axes, Suite};
pub use mistake::Mistake;
pub(crate) use mistake::{Problem, Span};
pub(crate) use rules::{CodeRule, Facts, LdsRule};
pub(crate) use scope::MOST_COMBINATIONS;
pub(crate) use toolchains::NamedToolchain;
pub(crate) use variant::Variant;
