//! A suite as it is written, before anything in it is checked.
//!
//! A [`SuiteSpec`] is read from YAML or built in memory, and can be written as YAML.
//! [`Suite`](crate::Suite) checks one.

mod build;
mod edit;
#[cfg(test)]
mod json_schema;
mod keys;
mod read;
mod shapes;
mod write;

pub use build::{list, one, text};
pub(crate) use keys::is_left_out;
pub use keys::{
    BoundRule, CodeRule, Item, Launch, Matrix, Origin, Output, Resources, Step, SuiteSpec, Test,
    Tolerance, Toolchain, When, Xfail,
};
pub(crate) use read::parse;
pub(crate) use shapes::listed;
pub use shapes::{At, Entries, Many, NoMap, Shape, Text};
