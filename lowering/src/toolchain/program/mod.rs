//! Whole programs: host code with its device code inside, linked with the vendor's runtime.
//!
//! ```text
//! source -> device IR -> lowering -> back end -> fat binary -+
//!    +-------------------------------------------------------+-> host object -> program
//! ```

mod compile;
mod containers;
mod link;
pub(super) mod other_vendor;

pub use compile::Unit;
pub use containers::{embedded_ir, offload_bundle};
