//! Integer and floating-point operations on bit patterns. None of them can panic.

#[allow(dead_code)]
pub(crate) mod directed;
pub(crate) mod dot;
#[allow(dead_code)]
pub(crate) mod encoding;
pub(crate) mod float;
pub(crate) mod int;
#[cfg(test)]
mod tests;
