//! One word that sums up a workgroup's accesses to an element, and shows whether they can race.
//!
//! From the top, a summary holds the time and the thread of the latest access. Below are three
//! flags for each of three levels: among workgroups, among a workgroup's waves, and among a wave's
//! lanes. They say that some access writes, that some access is not atomic at that level, and that
//! the accesses came from more than one member. All three together are a conflict. A barrier clears
//! the two lower levels, and a wave's synchronisation the lowest. The top level is compared with
//! other workgroups' when this one ends.

use lowering::ir::SyncScope;

use super::access::Kind;
use super::clock::Time;
use crate::schedule::MAX_WORKGROUP_THREADS;

/// 0 if there has been no access.
pub(super) type Summary = u64;

const LANES: u64 = 0o007;
const WAVES: u64 = 0o070;
const WORKGROUPS: u64 = 0o700;

const WRITES: u64 = 0o111;
const NOT_ATOMIC: u64 = 0o222;
const SHARED: u64 = 0o444;

const THREAD_SHIFT: u32 = 9;
const THREAD_BITS: u64 = (MAX_WORKGROUP_THREADS as u64 - 1) << THREAD_SHIFT;
const TIME_SHIFT: u32 = 32;
/// The difference between the summaries of one access by two neighbouring lanes.
pub(super) const LANE_STEP: u64 = 1 << THREAD_SHIFT;

/// What other workgroups have to know: whether there was an access, whether one writes, and
/// whether one is not atomic towards them.
#[inline]
pub(super) fn seen_from_outside(summary: Summary) -> [bool; 3] {
    [summary != 0, summary & WORKGROUPS & WRITES != 0, summary & WORKGROUPS & NOT_ATOMIC != 0]
}

/// Adds one wave's access to summaries.
#[derive(Clone, Copy)]
pub(super) struct Screen {
    lane_zero: Summary,
    wave_bits: u64,
    settled: u64,
    synchronised: u64,
}

impl Screen {
    /// The workgroup's accesses before `settled` are ordered before this one, and so are the
    /// wave's own before `synchronised`.
    #[inline]
    pub(super) fn new(
        (wave, wave_size): (usize, u32),
        kind: Kind,
        [now, settled, synchronised]: [Time; 3],
    ) -> Self {
        let atomic_levels = match kind.scope() {
            SyncScope::Thread => 0,
            SyncScope::Wave => LANES,
            SyncScope::Workgroup => LANES | WAVES,
            SyncScope::Device => LANES | WAVES | WORKGROUPS,
        };
        let flags = if kind.writes() { WRITES } else { 0 } | NOT_ATOMIC & !atomic_levels;
        let time = |time: Time| u64::from(time) << TIME_SHIFT;
        Self {
            lane_zero: time(now) | (wave as u64 * u64::from(wave_size)) << THREAD_SHIFT | flags,
            wave_bits: u64::from(MAX_WORKGROUP_THREADS - wave_size) << THREAD_SHIFT,
            settled: time(settled),
            synchronised: time(synchronised),
        }
    }

    /// Adds a lane's access, and gives a number that is not 0 if there is then a conflict. It has
    /// no branches, so that a loop over it vectorises.
    #[inline(always)]
    pub(super) fn add(&self, summary: &mut Summary, lane: usize) -> u64 {
        let all_if = |condition: bool| u64::from(condition).wrapping_neg();
        let (old, own) = (*summary, self.lane_zero + lane as u64 * LANE_STEP);
        let differs = |bits: u64| all_if((old ^ own) & bits != 0);
        let shared = differs(self.wave_bits) & WAVES | differs(THREAD_BITS) & LANES;
        let ordered = all_if(old < self.settled) & (WAVES | LANES)
            | all_if(old < self.synchronised) & !differs(self.wave_bits) & LANES;
        let flags = old & (WORKGROUPS | WAVES | LANES) | shared & SHARED & all_if(old != 0);
        let new = own | flags & !ordered;
        *summary = new;
        new & new >> 1 & new >> 2 & WRITES
    }
}
