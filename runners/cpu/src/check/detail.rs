//! How much is recorded about a kernel, and the requests for more.

use std::ops::Range;

use results::Finding;
use rustc_hash::FxHashMap;

use super::access::{MemoryId, Space};

/// The bytes around an object's first conflict that get histories.
pub(super) const LINE_BYTES: u64 = 512;
/// Each further conflict gets this many times more, so that an object needs few replays.
const WIDENING: u64 = 32;

/// Why an attempt at a launch stops early.
pub(crate) enum Interrupt {
    Finding(Finding),
    /// The launch has to start again.
    Replay(Refinement),
}

impl From<Finding> for Interrupt {
    fn from(finding: Finding) -> Self {
        Self::Finding(finding)
    }
}

impl From<Refinement> for Interrupt {
    fn from(refinement: Refinement) -> Self {
        Self::Replay(refinement)
    }
}

/// What the next attempt has to do that this one did not.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Refinement {
    /// Screen every access to the object, reads and atomics included.
    ScreenAll(MemoryId),
    /// Keep histories around this byte.
    KeepHistories(MemoryId, u64),
    /// Build the happens-before graph of this space.
    FollowOrder(Space),
    /// Run the workgroups, and their waves, in both orders.
    VaryOrder,
    /// The executor will tell of some accesses differently.
    Reinterpret,
}

/// The refinements of one object.
#[derive(Clone, Default)]
pub(super) struct ObjectDetail {
    pub screens_all: bool,
    /// In whole lines. LDS is small, so any range stands for the whole object.
    pub histories: Vec<Range<u64>>,
}

/// The refinements that a kernel has needed so far.
#[derive(Default)]
pub(crate) struct Detail {
    pub(super) objects: FxHashMap<MemoryId, ObjectDetail>,
    /// By space.
    pub(super) follows_order: [bool; 2],
    pub(super) varies_order: bool,
}

impl Detail {
    pub(super) fn refine(&mut self, refinement: Refinement) {
        match refinement {
            Refinement::ScreenAll(memory) => {
                self.objects.entry(memory.class()).or_default().screens_all = true;
            }
            Refinement::KeepHistories(memory, offset) => {
                let ranges = &mut self.objects.entry(memory.class()).or_default().histories;
                let len = LINE_BYTES * WIDENING.pow(ranges.len().min(8) as u32);
                let start = offset - offset % len;
                ranges.push(start..start + len);
            }
            Refinement::FollowOrder(space) => self.follows_order[space as usize] = true,
            Refinement::VaryOrder => self.varies_order = true,
            Refinement::Reinterpret => {}
        }
    }
}
