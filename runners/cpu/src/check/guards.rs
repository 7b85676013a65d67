//! Finds the plain reads that a thread follows with an atomic of the same location.
//!
//! In `if (mine > *most) atomicMax(most, mine)`, the read races and does no harm. A thread that
//! skips the atomic cannot show that, so the verdict is on the instruction: it is a guard if any
//! thread of the launch goes on from it to such an atomic, with no barrier between.

use std::collections::BTreeMap;
use std::sync::Mutex;

use results::Finding;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Footprint, Kind, MemoryId, Site};
use crate::lanes::{MAX_LANES, lanes};
use crate::lock;

/// The reading instructions of one attempt.
#[derive(Default)]
pub(super) struct Guards {
    confirmed: FxHashSet<Site>,
    /// With the finding that stands unless they are confirmed.
    doubted: BTreeMap<Site, Finding>,
}

impl Guards {
    pub(super) fn doubt(&mut self, site: Site, finding: impl FnOnce() -> Finding) {
        self.doubted.entry(site).or_insert_with(finding);
    }

    pub(super) fn verdict(&self) -> Option<Finding> {
        let mut doubted = self.doubted.iter();
        doubted.find(|(site, _)| !self.confirmed.contains(site)).map(|(_, finding)| finding.clone())
    }
}

/// Where each lane of a wave last read with one instruction.
struct Reads {
    site: Site,
    size: u32,
    mask: u64,
    offsets: [u64; MAX_LANES],
}

/// A workgroup's plain reads since its last barrier, by wave and object.
#[derive(Default)]
pub(super) struct LatestReads {
    reads: FxHashMap<(usize, MemoryId), Vec<Reads>>,
    /// A copy of part of [`Guards::confirmed`] that needs no lock.
    confirmed: FxHashSet<Site>,
}

impl LatestReads {
    pub(super) fn clear(&mut self) {
        self.reads.clear();
    }

    pub(super) fn note<Offset: Copy + Into<u64>>(
        &mut self,
        access: &Access<'_, Offset>,
        guards: &Mutex<Guards>,
    ) {
        let (site, Footprint { mask, offsets, size }) = (access.site, access.footprint);
        if access.kind == Kind::Write || self.confirmed.contains(&site) {
            return;
        }
        let all = self.reads.entry((access.wave, access.memory)).or_default();
        if access.kind == Kind::Read {
            let at = all.iter().position(|reads| reads.site == site).unwrap_or_else(|| {
                all.push(Reads { site, size, mask, offsets: [0; MAX_LANES] });
                all.len() - 1
            });
            all[at].mask |= mask;
            return lanes(mask).for_each(|lane| all[at].offsets[lane] = offsets[lane].into());
        }
        let is_followed = |reads: &mut Reads| {
            lanes(reads.mask & mask).any(|lane| {
                let (read, atomic) = (reads.offsets[lane], offsets[lane].into());
                read < atomic + u64::from(size) && atomic < read + u64::from(reads.size)
            })
        };
        for reads in all.extract_if(.., is_followed) {
            self.confirmed.insert(reads.site);
            lock(guards).confirmed.insert(reads.site);
        }
    }
}
