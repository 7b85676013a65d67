//! How to run, and how much was run.

use std::time::Instant;

/// The limits of one run.
#[derive(Clone, Debug)]
pub struct Options {
    /// When to give up with [`FindingKind::Timeout`](crate::FindingKind::Timeout).
    pub deadline: Option<Instant>,
    /// Decides the order in which a workgroup's waves take turns.
    pub seed: u64,
    /// A launch of more threads than this runs only its first and last workgroups.
    pub sample_above: Option<u64>,
    /// The CPU threads that the run may use.
    pub threads: usize,
    /// Whether `sim` looks for races.
    pub check_races: bool,
    /// An LDS plan that `sim` checks against the unlowered module.
    pub overlays: Vec<Overlay>,
}

/// Two LDS variables that are to share bytes in one kernel.
#[derive(Clone, Debug)]
pub struct Overlay {
    /// The kernel's symbol.
    pub kernel: String,
    /// The variables' symbols.
    pub variables: [String; 2],
}

impl Default for Options {
    fn default() -> Self {
        Self {
            deadline: None,
            seed: 0,
            sample_above: None,
            threads: 1,
            check_races: true,
            overlays: Vec::new(),
        }
    }
}

/// How much of the launches was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Every workgroup.
    Whole,
    /// Some workgroups only, so the buffers do not hold the real results.
    Sampled,
}
