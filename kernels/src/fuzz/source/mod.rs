//! A module as source, which is both HIP and CUDA.
//!
//! Only what is used is declared, so that a shrunk program is short.

mod calls;
mod expressions;
mod helpers;
mod module;
mod statements;
mod writer;

pub(super) use module::{clang_flags, render};
