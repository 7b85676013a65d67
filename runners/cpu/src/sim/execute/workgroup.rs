//! One workgroup: its LDS, its waves' turns, and its barriers.

use itertools::Itertools;
use results::{Cause, Finding};

use super::barriers::Barriers;
use super::copies::Copies;
use super::gang::{Gang, Loops};
use super::grid::Grid;
use super::overlays::Tenancy;
use super::step::{Cpu, Stop};
use super::wave::{Pause, Wave};
use crate::check::{Interrupt, MemoryId, WorkgroupChecker};
use crate::machine::Allocation;
use crate::memory::Object;
use crate::schedule::{self, Turn, wave_order};

/// How often each wave runs in a turn.
const ROUNDS_PER_TURN: u32 = 32;
/// After this many turns of waiting, a workgroup of a sample is taken to wait for one outside it.
const MOST_SAMPLED_WAITS: u32 = 256;

/// What a workgroup's waves share, apart from memory.
#[derive(Default)]
pub(super) struct Common {
    pub ordinal: u64,
    pub id: [u32; 3],
    /// What a kernel's clock reads.
    pub cycles: u64,
    /// Whether this round has done something that another workgroup or wave may wait for.
    pub has_progressed: bool,
    /// By slot, if a plan is being checked.
    pub tenancies: Vec<Tenancy>,
    pub copies: Copies,
    /// It outlasts the workgroup.
    pub loops: Loops,
}

pub(super) struct Workgroup<'a> {
    pub grid: &'a Grid<'a>,
    /// By slot.
    pub lds: Vec<Allocation>,
    pub waves: Vec<Wave<'a>>,
    order: Vec<usize>,
    pub common: Common,
    barriers: Barriers,
    pub gang: Option<Box<Gang>>,
    pub checks: WorkgroupChecker<'a>,
    waits: u32,
}

impl<'a> Workgroup<'a> {
    pub(super) fn new(grid: &'a Grid<'a>) -> Result<Self, Finding> {
        let attempt = grid.attempt;
        let mut lds = Vec::new();
        for (slot, variable) in (0..).zip(&grid.program.lds) {
            let len = variable.static_bytes
                + if variable.is_dynamic { attempt.launch.dynamic_lds.into() } else { 0 };
            let object = Object::new(variable.name.clone(), len, false)?;
            let mut memory = Allocation::new(object, MemoryId::Lds(slot));
            memory.object.element_size = variable.element_size;
            lds.push(memory);
        }
        let waves = (0..grid.thread_ids.len())
            .map(|index| Wave::new(grid.program, index, attempt.geometry.threads))
            .collect();
        let ((common, barriers), checks) =
            (Default::default(), WorkgroupChecker::new(attempt.checker));
        Ok(Self {
            grid,
            lds,
            waves,
            order: Vec::new(),
            common,
            barriers,
            gang: None,
            checks,
            waits: 0,
        })
    }

    /// Gives each wave a slice. `None` if the workgroup can go straight on.
    fn round(&mut self) -> Result<Option<Turn>, Stop> {
        let (mut is_busy, mut is_polling, mut resting) = (false, false, 0);
        self.common.has_progressed = false;
        self.common.loops.slice += 1;
        for &index in &self.order {
            let wave = &mut self.waves[index];
            match Cpu::new(self.grid, &self.lds, &mut self.common, &mut self.checks, wave)
                .run_slice()?
            {
                Pause::Exited => {}
                Pause::AtBarrier => resting |= 1 << index,
                Pause::Polling => is_polling = true,
                Pause::Preempted => is_busy = true,
            }
        }
        if is_busy {
            self.run_gangs()?;
        }
        if resting != 0 && self.barriers.settle(resting, &mut self.waves, &mut self.checks)? {
            return Ok(None);
        }
        Ok(match (is_busy, is_polling, resting) {
            (false, false, 0) => Some(Turn::Finished),
            (false, false, _) => return Err(self.deadlock().into()),
            (false, true, _) if !self.common.has_progressed => Some(Turn::Waiting),
            _ => None,
        })
    }

    fn deadlock(&self) -> Finding {
        let waves = schedule::Workgroup::whereabouts(self);
        let thread = self.grid.attempt.geometry.describe_thread(self.common.ordinal, 0);
        Cause::Barrier.because(format!(
            "no barrier gets all the threads that it counts, in the workgroup of {thread}: {waves}"
        ))
    }

    fn rounds(&mut self) -> Result<Turn, Stop> {
        // A wait that polls many places in turn repeats nothing soon enough to be noticed.
        let mut only_polls = true;
        for _ in 0..ROUNDS_PER_TURN {
            if let Some(turn) = self.round()? {
                return Ok(turn);
            }
            only_polls &= !self.common.has_progressed && self.waves.iter().any(|it| it.has_polled);
        }
        Ok(if only_polls { Turn::Waiting } else { Turn::Advanced })
    }
}

impl schedule::Workgroup for Workgroup<'_> {
    type Stop = Interrupt;

    fn start(&mut self, started: u64) {
        let attempt = self.grid.attempt;
        let ordinal = attempt.checker.workgroup_after(started);
        self.checks.start(ordinal);
        self.lds.iter_mut().for_each(Allocation::reset);
        for (memory, _) in
            self.lds.iter().zip(&self.grid.program.lds).filter(|it| it.1.starts_zeroed)
        {
            for offset in (0..memory.object.len).step_by(8) {
                memory.object.store.write(offset, 8, 0);
                memory.object.store.set_undefined(offset, 8, 0);
            }
        }
        self.waves.iter_mut().for_each(Wave::restart);
        self.order = wave_order(attempt.options.seed, ordinal, self.waves.len());
        if attempt.checker.is_reversed() {
            self.order.reverse();
        }
        let (id, loops) =
            (attempt.geometry.workgroup_id(ordinal), std::mem::take(&mut self.common.loops));
        self.common = Common { ordinal, id, loops, ..Common::default() };
        (self.barriers, self.waits) = (Barriers::default(), 0);
    }

    fn take_turn(&mut self) -> Result<Turn, Interrupt> {
        let grid = self.grid;
        grid.attempt.checker.start_turn()?;
        let turn = match self.rounds() {
            Ok(turn) => turn,
            Err(Stop::Launch(interrupt)) => return Err(*interrupt),
            Err(Stop::Workgroup | Stop::Strand(_)) => Turn::Finished,
        };
        self.waits = if turn == Turn::Waiting { self.waits.saturating_add(1) } else { 0 };
        Ok(if grid.attempt.is_sampled && self.waits > MOST_SAMPLED_WAITS {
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
