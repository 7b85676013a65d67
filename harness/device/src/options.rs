//! How to run, beyond what the launches say.

use std::time::Instant;

use serde::{Deserialize, Serialize};

/// The limits and the checks of one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// When a device that can give up should, saying where the kernel is.
    #[serde(skip)]
    pub deadline: Option<Instant>,
    /// Decides the order in which waves take turns on a CPU device.
    pub seed: u64,
    /// A launch of more threads than this runs only a sample of its workgroups.
    pub sample_above: Option<u64>,
    /// The CPU threads that the run may use.
    pub threads: usize,
    /// Whether a race is a finding.
    pub check_races: bool,
    /// An LDS plan to check the unlowered module against.
    pub overlays: Vec<Overlay>,
    /// How many more times a GPU runs the launches, timing each.
    pub timed_runs: usize,
}

/// Two LDS variables that are to share bytes in one kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
            timed_runs: 0,
        }
    }
}
