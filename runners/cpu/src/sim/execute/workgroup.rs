//! One workgroup: its LDS, its waves' turns, and its barriers.

use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use results::{Cause, Finding};

use super::grid::{Grid, Halt, Memory};
use super::overlays::Tenancy;
use super::step::{Cpu, Stop};
use super::wave::{Pause, Wave};
use crate::memory::Object;
use crate::schedule::{self, Turn, wave_order};
use crate::sim::check::ordering::{Observers, lock};
use crate::sim::check::shadow::Conflict;
use crate::sim::check::taint::Holder;

/// How often each wave runs in a turn.
const ROUNDS_PER_TURN: u32 = 32;
/// After this many turns of waiting, a workgroup of a sample is taken to wait for one outside it.
const MOST_SAMPLED_WAITS: u32 = 256;
/// The turns that a launch goes on for after a finding has been held back.
const MOST_TURNS_HELD_BACK: u32 = 256;

/// What a workgroup's waves share, apart from memory.
#[derive(Default)]
pub(super) struct Common {
    pub ordinal: u64,
    pub id: [u32; 3],
    /// Advances with every synchronisation.
    pub time: u64,
    /// The time of the last barrier that ordered memory.
    pub barrier_time: u64,
    /// Whether a barrier since then has ordered nothing.
    pub has_bare_barrier: bool,
    pub votes: u64,
    /// What a kernel's clock reads.
    pub cycles: u64,
    /// Whether this round has done something that another workgroup or wave may wait for.
    pub has_progressed: bool,
    /// Present if the kernel's atomics and fences are being followed.
    pub observers: Option<Observers>,
    pub conflicts: Vec<Conflict>,
    /// By slot, if a plan is being checked.
    pub tenancies: Vec<Tenancy>,
}

impl Common {
    /// Starts a new time, and gives it.
    pub(super) fn tick(&mut self, grid: &Grid<'_>) -> Result<u64, Finding> {
        if self.time == grid.format.last_time() {
            let message = format!(
                "a workgroup synchronises more than {} times, which is all that `sim` can check in a grid of this size",
                self.time
            );
            return Err(Cause::Unsupported.because(message));
        }
        self.time += 1;
        Ok(self.time)
    }
}

pub(super) struct Workgroup<'a> {
    grid: &'a Grid<'a>,
    /// By slot.
    lds: Vec<Memory>,
    waves: Vec<Wave<'a>>,
    order: Vec<usize>,
    common: Common,
    waits: u32,
}

impl<'a> Workgroup<'a> {
    pub(super) fn new(grid: &'a Grid<'a>) -> Result<Self, Finding> {
        let plan = &grid.plan;
        let mut lds = Vec::new();
        for (slot, variable) in (0..).zip(&plan.program.lds) {
            let len = variable.static_bytes
                + if variable.is_dynamic { plan.launch.dynamic_lds.into() } else { 0 };
            let mut memory = Memory::new(
                Object::new(variable.name.clone(), len, false)?,
                Holder::Lds(slot),
                None,
            );
            memory.object.element_size = variable.element_size;
            memory.watch(plan.lessons, false);
            lds.push(memory);
        }
        let waves = (0..grid.thread_ids.len())
            .map(|index| Wave::new(plan.program, index, plan.geometry.threads))
            .collect();
        Ok(Self { grid, lds, waves, order: Vec::new(), common: Common::default(), waits: 0 })
    }

    /// Gives each wave a slice. `None` if the workgroup can go straight on.
    fn round(&mut self) -> Result<Option<Turn>, Stop> {
        let (mut is_busy, mut is_polling, mut at_barrier) = (false, false, false);
        self.common.has_progressed = false;
        for &index in &self.order {
            match Cpu::new(self.grid, &self.lds, &mut self.common, &mut self.waves[index])
                .run_slice()?
            {
                Pause::Exited => {}
                Pause::AtBarrier => at_barrier = true,
                Pause::Polling => is_polling = true,
                Pause::Preempted => is_busy = true,
            }
        }
        Ok(match (is_busy, is_polling, at_barrier) {
            (false, false, false) => Some(Turn::Finished),
            (false, false, true) => self.release_barrier().map(|()| None)?,
            (false, true, _) if !self.common.has_progressed => Some(Turn::Waiting),
            _ => None,
        })
    }

    fn release_barrier(&mut self) -> Result<(), Finding> {
        let common = &mut self.common;
        common.has_bare_barrier = self.waves.iter().any(Wave::withholds_writes);
        common.votes = self.waves.iter_mut().map(Wave::leave_barrier).sum();
        if !common.has_bare_barrier {
            common.barrier_time = common.tick(self.grid)?;
            if let Some(observers) = &mut common.observers {
                observers.barrier(&mut lock(&self.grid.graph));
            }
        }
        Ok(())
    }

    fn rounds(&mut self) -> Result<Turn, Stop> {
        (0..ROUNDS_PER_TURN).find_map(|_| self.round().transpose()).unwrap_or(Ok(Turn::Advanced))
    }
}

impl schedule::Workgroup for Workgroup<'_> {
    type Stop = Halt;

    fn start(&mut self, ordinal: u64) {
        let plan = &self.grid.plan;
        for memory in &mut self.lds {
            memory.object.store.poison(0, memory.object.len);
            memory.shadow.clear();
            *memory.is_uncertain.get_mut() = false;
            lock(&memory.notes).clear();
        }
        self.waves.iter_mut().for_each(Wave::restart);
        self.order = wave_order(plan.options.seed, ordinal, self.waves.len());
        let observers =
            plan.lessons.tracks_order.then(|| Observers::new(plan.geometry.threads as usize));
        self.common = Common {
            ordinal,
            id: plan.geometry.workgroup_id(ordinal),
            time: 1,
            observers,
            ..Common::default()
        };
        self.waits = 0;
    }

    fn take_turn(&mut self) -> Result<Turn, Halt> {
        let grid = self.grid;
        if grid.turns_since.load(Relaxed) > 0
            && grid.turns_since.fetch_add(1, Relaxed) > MOST_TURNS_HELD_BACK
            && let Some(finding) = lock(&grid.held_back).clone()
        {
            return Err(finding.into());
        }
        let turn = match self.rounds() {
            Ok(turn) => turn,
            Err(Stop::Halt(halt)) => return Err(*halt),
            Err(Stop::Abandon | Stop::HoldBack(_)) => Turn::Finished,
        };
        self.waits = if turn == Turn::Waiting { self.waits.saturating_add(1) } else { 0 };
        Ok(if grid.plan.is_sampled && self.waits > MOST_SAMPLED_WAITS {
            Turn::Finished
        } else {
            turn
        })
    }

    fn whereabouts(&self) -> String {
        let places = self.waves.iter().filter_map(|wave| Some((wave.whereabouts()?, wave.index)));
        let grouped = places.into_group_map().into_iter().sorted_by_key(|(_, waves)| waves[0]);
        grouped
            .map(|(place, waves)| {
                format!(
                    "wave{} {} {place}",
                    if waves.len() > 1 { "s" } else { "" },
                    waves.iter().join(", ")
                )
            })
            .join("; ")
    }
}
