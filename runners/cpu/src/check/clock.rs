//! A workgroup's time, and what its barriers and its waves' synchronisations have ordered.

use lowering::ir::SyncScope;
use results::{Cause, Finding};

use super::access::{Space, Spaces};

/// A count of a workgroup's synchronisations, from 1.
pub(crate) type Time = u32;

/// The time after it has to fit too, as a bound.
const LAST_TIME: Time = Time::MAX - 1;

/// What one wave has done in one space.
#[derive(Clone, Copy, Default)]
pub(super) struct WaveClock {
    /// Its accesses before this time are ordered for all its lanes.
    pub synchronised: Time,
    /// Its writes before this time are ordered for the whole workgroup.
    pub published: Time,
    /// The lanes that have written since their last release fence of any scope.
    unfenced: u64,
    /// The lanes that have written since their last release fence of the workgroup's scope.
    incomplete: u64,
    oldest_incomplete: Time,
    last_write: Time,
}

pub(super) struct Clock {
    pub now: Time,
    /// Reads before this time are ordered for the whole workgroup.
    pub barrier: Time,
    /// By space: all accesses before this time are.
    pub settled: [Time; 2],
    /// By space, then by wave.
    pub waves: [Vec<WaveClock>; 2],
}

impl Clock {
    pub(super) fn new(waves: usize) -> Self {
        let waves = [(); 2].map(|()| vec![WaveClock::default(); waves]);
        Self { now: 1, barrier: 0, settled: [0; 2], waves }
    }

    pub(super) fn restart(&mut self) {
        (self.now, self.barrier, self.settled) = (1, 0, [0; 2]);
        self.waves.iter_mut().for_each(|waves| waves.fill(WaveClock::default()));
    }

    /// Starts a new time, and gives it.
    pub(super) fn tick(&mut self) -> Result<Time, Finding> {
        if self.now == LAST_TIME {
            let what = format!("a workgroup synchronises more than {LAST_TIME} times");
            return Err(Cause::Unsupported.because(what));
        }
        self.now += 1;
        Ok(self.now)
    }

    #[inline]
    pub(super) fn write(&mut self, wave: usize, lanes: u64, space: Space) -> Result<(), Finding> {
        let before = self.waves[space as usize][wave];
        // A barrier tells complete writes from incomplete ones by their times.
        if before.incomplete == 0 && before.last_write == self.now {
            self.tick()?;
        }
        let clock = &mut self.waves[space as usize][wave];
        if clock.incomplete == 0 {
            clock.oldest_incomplete = self.now;
        }
        clock.unfenced |= lanes;
        clock.incomplete |= lanes;
        clock.last_write = self.now;
        Ok(())
    }

    /// A release completes the lanes' writes, as far as its scope reaches.
    pub(super) fn release(&mut self, wave: usize, lanes: u64, scope: SyncScope, spaces: Spaces) {
        for space in spaces.iter().filter(|_| scope >= SyncScope::Wave) {
            let clock = &mut self.waves[space as usize][wave];
            clock.unfenced &= !lanes;
            if scope >= SyncScope::Workgroup {
                clock.incomplete &= !lanes;
            }
        }
    }

    /// The spaces in which a release fence follows every write of these lanes.
    pub(super) fn fenced_spaces(&self, wave: usize, lanes: u64) -> Spaces {
        let [lds, global] = self.waves.each_ref().map(|waves| waves[wave].unfenced & lanes == 0);
        Spaces { lds, global }
    }

    /// A barrier, which completes the writes of all lanes but those that `needs_fence` gives.
    pub(super) fn pass_barrier(
        &mut self,
        needs_fence: impl Fn(usize) -> u64,
    ) -> Result<(), Finding> {
        let now = self.tick()?;
        (self.barrier, self.settled) = (now, [now; 2]);
        for wave in 0..self.waves[0].len() {
            self.release(wave, !needs_fence(wave), SyncScope::Workgroup, Spaces::ALL);
            for (waves, settled) in self.waves.iter_mut().zip(&mut self.settled) {
                let clock = &mut waves[wave];
                clock.published = if clock.incomplete == 0 { now } else { clock.oldest_incomplete };
                *settled = clock.published.min(*settled);
            }
        }
        Ok(())
    }
}
