//! A workgroup's barriers. NVIDIA has sixteen, and each may count only some of the waves.

use lowering::ir::SyncScope;
use results::Finding;

use super::strands::{State, Strand};
use super::wave::Wave;
use crate::check::{MemoryId, Order, WorkgroupChecker};
use crate::lanes::{first_lane, lanes};
use crate::sim::program::{Action, Row};

const BARRIERS: usize = 16;
/// A barrier of some waves orders them as an atomic would, in this memory that no kernel has.
const CHANNELS: MemoryId = MemoryId::Lds(u32::MAX);

#[derive(Clone, Copy, Default)]
struct Barrier {
    /// The waves that it needs; 0 for all that have not exited.
    needed: u32,
    /// The arrivals of waves that have gone on, and the set of waves that wait.
    passed: u32,
    waiting: u64,
    has_released: bool,
}

#[derive(Default)]
pub(super) struct Barriers([Barrier; BARRIERS]);

impl Barriers {
    /// Counts the waves of the set `resting`, which are at barriers, and lets those go on that
    /// may. Says whether any did.
    pub(super) fn settle(
        &mut self,
        resting: u64,
        waves: &mut [Wave<'_>],
        checks: &mut WorkgroupChecker<'_>,
    ) -> Result<bool, Finding> {
        let counted = self.0.iter().fold(0, |all, barrier| all | barrier.waiting);
        let live = waves.iter().filter(|wave| wave.live != 0).count() as u32;
        let mut has_moved = false;
        for index in lanes(resting & !counted) {
            let wave = &mut waves[index];
            let (number, threads, waits) = wave.arrival();
            let barrier = &mut self.0[number as usize % BARRIERS];
            barrier.needed = (threads as u32).div_ceil(wave.program.wave_size);
            if waits {
                barrier.waiting |= 1 << index;
            } else {
                barrier.release(number, wave, checks)?;
                barrier.passed += 1;
                wave.leave_barrier();
                has_moved = true;
            }
            if barrier.needed != 0 {
                has_moved |= barrier.open_if_full(number, live, waves, checks)?;
            }
        }
        for (number, barrier) in (0..).zip(&mut self.0).filter(|(_, it)| it.waiting != 0) {
            has_moved |= barrier.open_if_full(number, live, waves, checks)?;
        }
        Ok(has_moved)
    }
}

impl Barrier {
    fn open_if_full(
        &mut self,
        number: u64,
        live: u32,
        waves: &mut [Wave<'_>],
        checks: &mut WorkgroupChecker<'_>,
    ) -> Result<bool, Finding> {
        let waiting = lanes(self.waiting);
        let count = self.waiting.count_ones();
        if self.passed + count < if self.needed == 0 { live } else { self.needed } {
            return Ok(false);
        }
        if count == live && self.passed == 0 {
            checks.barrier(|wave| waves[wave].lanes_that_need_fence())?;
        } else {
            waiting.clone().try_for_each(|wave| self.release(number, &waves[wave], checks))?;
            let order = Order::new(true, false, SyncScope::Workgroup);
            for wave in waiting.clone() {
                checks.acquire_from((wave, waves[wave].live), order, CHANNELS, |_| number)?;
            }
        }
        let votes = waiting.clone().map(|wave| waves[wave].leave_barrier()).sum();
        waiting.for_each(|wave| waves[wave].votes = votes);
        *self = Self::default();
        Ok(true)
    }

    /// The first release is a mere store, which drops those of the barrier's last use.
    fn release(
        &mut self,
        number: u64,
        wave: &Wave<'_>,
        checks: &mut WorkgroupChecker<'_>,
    ) -> Result<(), Finding> {
        let order = Order::new(false, true, SyncScope::Workgroup);
        if !std::mem::replace(&mut self.has_released, true) {
            checks.release_into((wave.index, 1), order, CHANNELS, |_| number, false)?;
        }
        checks.release_into((wave.index, wave.lanes), order, CHANNELS, |_| number, true)
    }
}

impl Wave<'_> {
    /// The number of the barrier that it is at, the threads that this counts, and whether it waits.
    fn arrival(&self) -> (u64, u64, bool) {
        let strand = &self.strands.0[0];
        let op = &self.program.ops[strand.pc as usize];
        let Action::NamedBarrier { waits, .. } = op.action else { return (0, 0, true) };
        let read =
            |row: Row| self.registers.lane(row.resolve(self.base(strand)), first_lane(strand.mask));
        (read(op.inputs[1]), read(op.inputs[2]), waits)
    }

    /// Whether its lanes may meet at different barrier instructions.
    pub(super) fn may_arrive_apart(&self) -> bool {
        self.strands.0.iter().all(|strand| {
            let action = &self.program.ops[strand.pc as usize].action;
            matches!(action, Action::NamedBarrier { is_aligned: false, .. })
        })
    }

    /// The lanes that wait at a barrier which orders only fenced writes.
    fn lanes_that_need_fence(&self) -> u64 {
        let needs_fence = |strand: &Strand| {
            let action = &self.program.ops[strand.pc as usize].action;
            matches!(action, Action::Barrier { needs_fence: true })
        };
        if self.strands.at_barrier().any(needs_fence) { self.live } else { 0 }
    }

    /// Goes past the barrier that it is at, and gives its votes.
    fn leave_barrier(&mut self) -> u64 {
        let votes = |strand: &Strand| {
            let row = self.program.ops[strand.pc as usize].inputs[0];
            let row = row.resolve(self.base(strand));
            u64::from(self.registers.lanes_other_than(row, strand.mask, 0).count_ones())
        };
        let count = self.strands.0.iter().map(votes).sum();
        for strand in &mut self.strands.0 {
            (strand.pc, strand.state) = (strand.pc + 1, State::Ready);
        }
        self.bypassing = 0;
        count
    }
}
