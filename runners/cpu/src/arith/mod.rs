//! Integer and floating-point operations on bit patterns. None of them can panic.

pub(crate) mod float;
pub(crate) mod int;
