//! What `cuda` and `hip` share: the little that is asked of a driver, and all that is done with it.

mod driver;
mod launch;
#[cfg(test)]
mod tests;

pub(super) use driver::{Driver, DriverError, DriverResult, Footprint, c_string};
pub(super) use launch::GpuDevice;
