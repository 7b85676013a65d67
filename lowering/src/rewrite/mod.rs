//! The ways of changing IR that the passes share.
//!
//! An `lds-*` pass groups variables in [`bundles`] and decides a [`placement`]. Then [`place`] lays
//! out the [`frames`], adds their [`symbols`], and has [`redirect`] point every use at them.

mod bundles;
mod direct_calls;
mod existing;
mod frames;
mod narrow;
mod place;
mod placement;
mod promises;
mod redirect;
mod signature;
mod slots;
mod symbols;
mod tables;
mod traps;
mod unshare;

pub(crate) use bundles::{Bundle, BundleId};
pub(crate) use direct_calls::make_calls_direct;
pub(crate) use narrow::Narrower;
pub(crate) use place::{needs_placing, place};
pub(crate) use placement::{Lookup, Overlaid, Placement};
pub(crate) use promises::repair_after_overlay;
pub(crate) use signature::narrow_parameters;
pub(crate) use symbols::placed_marker;
pub(crate) use traps::copy_in_place_of;
pub(crate) use unshare::copy_per_kernel;
