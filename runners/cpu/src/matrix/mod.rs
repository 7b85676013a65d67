//! Matrix instructions: a wave multiplies matrices whose elements are spread over its lanes.
//!
//! A vendor's file says where each element is, as a [`Product`]. The arithmetic is in `product`.

pub(crate) mod amd;
pub(crate) mod nvidia;
mod product;

pub(crate) use product::{Fragment, Number, Product, Shape, Word};
