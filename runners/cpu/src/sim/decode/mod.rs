//! From IR to a [`Program`](super::program::Program).

mod access;
mod amdgpu;
mod bits;
mod casts;
pub(crate) mod code;
mod control;
mod decoder;
mod dots;
pub(crate) mod emitter;
pub(crate) mod float;
pub(crate) mod flow;
mod globals;
mod inline_ptx;
mod instruction;
pub(crate) mod integer;
mod intrinsics;
mod kernel;
mod layout;
mod lds;
mod matrix;
mod nvptx;
mod padding;
mod poison;
mod rows;
pub(crate) mod shape;
pub(crate) mod slots;
mod waits;

pub(crate) use globals::{Addresses, Globals};
pub(crate) use kernel::decode_kernel;
