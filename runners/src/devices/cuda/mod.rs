//! `cuda`: NVIDIA GPUs, through the driver API.
#![allow(unsafe_code)]

mod compatibility;
mod driver;
mod library;

pub(super) use driver::TYPE;
