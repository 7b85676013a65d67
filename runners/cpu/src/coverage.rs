//! How much was run.

/// How much of the launches was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every workgroup.
    Whole,
    /// Some workgroups only, so the buffers do not hold the real results.
    Sampled,
}
