//! What one attempt at a run teaches the next.
//!
//! The first attempt keeps as little as most kernels need. When that proves too little, the run
//! starts again with more, so that only the kernels which need the detail pay for it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::taint::Holder;
use crate::sim::program::Pc;

/// The most racy reads that one launch follows up.
const MAX_SUSPECTS: usize = 1 << 20;

pub(crate) enum Lesson {
    /// The kernel writes this object in pieces of this many bytes.
    Granule(Holder, u32),
    /// The kernel both reads and writes this object.
    RecordReads(Holder),
    /// Barriers alone do not order the kernel's accesses.
    TrackOrder,
}

/// All that has been learnt about one kernel.
#[derive(Default)]
pub(crate) struct Lessons {
    pub granules: FxHashMap<Holder, u32>,
    pub recorded_reads: FxHashSet<Holder>,
    pub tracks_order: bool,
}

impl Lessons {
    pub(crate) fn learn(&mut self, lesson: Lesson) {
        match lesson {
            Lesson::Granule(holder, bytes) => drop(self.granules.insert(holder, bytes)),
            Lesson::RecordReads(holder) => drop(self.recorded_reads.insert(holder)),
            Lesson::TrackOrder => self.tracks_order = true,
        }
    }
}

/// A read of a granule, by any thread of one workgroup at one time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Suspect {
    pub holder: Holder,
    pub offset: u64,
    /// The read's record, without its thread.
    pub read: u64,
}

/// Reads that a later write of one launch turned out to race with. By then their values were long
/// gone, so a replay taints them to see whether they are used.
#[derive(Default)]
pub(crate) struct Suspects {
    operations: FxHashSet<Pc>,
    writes: FxHashMap<Suspect, u64>,
}

impl Suspects {
    pub(crate) fn add(&mut self, suspect: Suspect, pc: Pc, write: u64) {
        if self.writes.len() < MAX_SUSPECTS {
            self.operations.insert(pc);
            self.writes.entry(suspect).or_insert(write);
        }
    }

    /// Takes over `others`, and says whether any was new.
    pub(crate) fn absorb(&mut self, others: Self) -> bool {
        let known = self.writes.len();
        self.operations.extend(others.operations);
        self.writes.extend(others.writes);
        self.writes.len() > known
    }

    #[inline]
    pub(crate) fn involve(&self, pc: Pc) -> bool {
        !self.operations.is_empty() && self.operations.contains(&pc)
    }

    /// The record of the write that a read races with.
    pub(crate) fn rival_of(&self, suspect: Suspect) -> Option<u64> {
        self.writes.get(&suspect).copied()
    }
}
