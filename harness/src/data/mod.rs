//! The contents of buffers: making them, reading them from files and comparing them.

mod compare;
mod element;
mod file;
mod values;

pub(crate) use compare::{Criteria, POISON, Tolerance, compare};
pub(crate) use element::Element;
pub(crate) use file::{file_len, file_name, write_npy};
pub(crate) use values::Values;
