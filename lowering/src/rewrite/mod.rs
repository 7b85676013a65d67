//! The ways of changing IR that the passes share.

mod frames;
mod narrow;
mod placement;
mod redirect;
mod signature;
mod slots;
mod symbols;
mod unshare;

pub(crate) use narrow::Narrower;
pub(crate) use placement::{Bundle, BundleId, Overlaid, Placement, is_placed, place};
pub(crate) use signature::narrow_parameters;
pub(crate) use symbols::placed_marker;
pub(crate) use unshare::{copy_per_kernel, make_calls_direct};
