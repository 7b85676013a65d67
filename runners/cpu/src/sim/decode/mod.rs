//! From IR to a [`Program`](super::program::Program).

mod access;
mod amdgpu;
mod bits;
mod casts;
mod control;
mod decoder;
mod emitter;
mod float;
mod globals;
mod instruction;
mod integer;
mod intrinsics;
mod kernel;
mod layout;
mod lds;
mod nvptx;
mod rows;
mod shape;

pub(crate) use globals::{Addresses, Globals};
pub(crate) use kernel::decode_kernel;
