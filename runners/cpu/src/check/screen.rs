//! One word that sums up the accesses to an element, and shows whether they can race.
//!
//! From the top, a summary holds the workgroup, the time and the thread of the latest access. Below
//! are three flags for each of three levels: among workgroups, among a workgroup's waves, and among
//! a wave's lanes. They say that some access writes, that some access is not atomic at that level,
//! and that the accesses came from more than one member. All three together are a conflict. A
//! barrier clears the two lower levels, and a wave's synchronisation the lowest.

use lowering::ir::SyncScope;

use super::access::Kind;
use super::clock::Time;
use crate::arith::int::ones;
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
const TIME_SHIFT: u32 = THREAD_SHIFT + MAX_WORKGROUP_THREADS.ilog2();
/// The difference between the summaries of one access by two neighbouring lanes.
pub(super) const LANE_STEP: u64 = 1 << THREAD_SHIFT;

/// Divides the upper bits between workgroup and time, for one launch.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    workgroup_shift: u32,
    wave_size: u32,
}

impl Layout {
    pub(super) fn new(workgroups: u32, wave_size: u32) -> Self {
        Self { workgroup_shift: 32 + workgroups.max(1).leading_zeros(), wave_size }
    }

    /// The latest time that fits. The one after it fits too, as a bound.
    pub(super) fn last_time(self) -> Time {
        ones::<u64>((self.workgroup_shift - TIME_SHIFT).min(Time::BITS)) as Time - 1
    }

    /// The screen of a wave's access. Its workgroup's accesses before `settled` are ordered before
    /// it, and so are its own before `synchronised`.
    #[inline]
    pub(super) fn screen(
        self,
        (workgroup, wave, kind): (u32, usize, Kind),
        [now, settled, synchronised]: [Time; 3],
    ) -> Screen {
        let atomic_levels = match kind.scope() {
            SyncScope::Thread => 0,
            SyncScope::Wave => LANES,
            SyncScope::Workgroup => LANES | WAVES,
            SyncScope::Device => LANES | WAVES | WORKGROUPS,
        };
        let flags = if kind.writes() { WRITES } else { 0 } | NOT_ATOMIC & !atomic_levels;
        let time = |time: Time| u64::from(time) << TIME_SHIFT;
        Screen {
            lane_zero: u64::from(workgroup) << self.workgroup_shift
                | time(now)
                | (wave as u64 * u64::from(self.wave_size)) << THREAD_SHIFT
                | flags,
            workgroup_bits: !ones::<u64>(self.workgroup_shift),
            wave_bits: u64::from(MAX_WORKGROUP_THREADS - self.wave_size) << THREAD_SHIFT,
            settled: time(settled),
            synchronised: time(synchronised),
        }
    }
}

/// Adds one wave's access to summaries.
#[derive(Clone, Copy)]
pub(super) struct Screen {
    lane_zero: Summary,
    workgroup_bits: u64,
    wave_bits: u64,
    settled: u64,
    synchronised: u64,
}

impl Screen {
    /// Adds a lane's access, and gives a number that is not 0 if there is then a conflict. It has
    /// no branches, so that a loop over it vectorises.
    #[inline(always)]
    pub(super) fn add(&self, summary: &mut Summary, lane: usize) -> u64 {
        let all_if = |condition: bool| u64::from(condition).wrapping_neg();
        let (old, own) = (*summary, self.lane_zero + lane as u64 * LANE_STEP);
        let differs = |bits: u64| all_if((old ^ own) & bits != 0);
        let is_before = |time: u64| all_if(old & !self.workgroup_bits < time);
        let shared = differs(self.workgroup_bits) & WORKGROUPS
            | differs(self.wave_bits) & WAVES
            | differs(ones::<u64>(TIME_SHIFT) & !ones::<u64>(THREAD_SHIFT)) & LANES;
        let ordered = is_before(self.settled) & (WAVES | LANES)
            | is_before(self.synchronised) & !differs(self.wave_bits) & LANES;
        let flags = old & (WORKGROUPS | WAVES | LANES) | shared & SHARED & all_if(old != 0);
        let new = own | flags & !ordered;
        *summary = new;
        new & new >> 1 & new >> 2 & WRITES
    }
}
