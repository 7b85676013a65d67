//! Integer and floating-point operations on bit patterns. None of them can panic.

pub mod float;
pub mod int;
