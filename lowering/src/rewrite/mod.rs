//! The ways of changing IR that the passes share.

mod frames;
mod narrow;
mod placement;
mod redirect;
mod signature;
mod slots;
mod symbols;

pub(crate) use narrow::Narrower;
pub(crate) use placement::{Bundle, BundleId, Context, Placement, place};
pub(crate) use signature::change_parameters;
pub(crate) use symbols::placed_marker;
