//! Runs one wave for a turn.

use lowering::ir::SyncScope;
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::vector::Staging;
use crate::check::{Interrupt, MemoryId, Order, Site, WorkgroupChecker};
use crate::emu::dispatch::Dispatch;
use crate::emu::flight::Counter;
use crate::emu::instruction::{Access, CacheOp, Condition, Counted, Exit, StateOp, Step};
use crate::emu::program::Block;
use crate::emu::row::vectorised;
use crate::emu::uses::Uses;
use crate::emu::wave::{Wave, named};
use crate::machine::Allocation;
use crate::memory::Object;

/// The instructions after which a wave lets the next one run. It is long, so that one wave gets far
/// ahead of another that no barrier holds it to.
const QUANTUM: u64 = 20_000;

/// A wave whose reads have found nothing new this many times lets the next one run.
const SPINS: u32 = 8;

/// Why a wave's turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emu) enum Pause {
    Preempted,
    Spinning,
    AtBarrier,
    Ended,
}

/// Why a wave cannot go on.
pub(in crate::emu) enum Stop {
    /// The attempt at the launch ends.
    Launch(Interrupt),
    /// It has used undefined memory. The others go on, in case one of them turns out to write it.
    Wave(Finding),
}

impl From<Interrupt> for Box<Stop> {
    fn from(interrupt: Interrupt) -> Self {
        Box::new(Stop::Launch(interrupt))
    }
}

impl From<Finding> for Box<Stop> {
    fn from(finding: Finding) -> Self {
        Interrupt::from(finding).into()
    }
}

pub(super) type Executed<T = ()> = Result<T, Box<Stop>>;

/// What the waves of a workgroup have in common, besides LDS.
pub(in crate::emu) struct Common<'a> {
    pub ordinal: u64,
    pub checks: WorkgroupChecker<'a>,
    /// By store: the last barrier that it was in flight at, with the wait that was missing there.
    pub(super) late_for_barrier: FxHashMap<Site, (Site, Counter, u64)>,
    /// The stores that the dispatch knows to have been in flight at an atomic.
    pub(super) late_for_atomic: Vec<Site>,
}

impl<'a> Common<'a> {
    pub(in crate::emu) fn new(dispatch: &Dispatch<'a>) -> Self {
        let checks = WorkgroupChecker::new(dispatch.attempt.checker);
        Self { ordinal: 0, checks, late_for_barrier: <_>::default(), late_for_atomic: Vec::new() }
    }
}

/// Room for what an instruction needs only while it runs.
pub(in crate::emu) struct Workbench {
    pub(super) staging: Staging,
    pub(super) uses: Uses,
}

impl Workbench {
    pub(in crate::emu) fn new(wave_size: u32) -> Self {
        Self { staging: Staging::default(), uses: Uses::new(wave_size) }
    }
}

impl Dispatch<'_> {
    pub(in crate::emu) fn new_lds(&self) -> Result<Allocation, Finding> {
        let object = Object::new("LDS".to_owned(), self.lds_bytes.into(), false)?;
        Ok(Allocation::new(object, MemoryId::Lds(0)))
    }
}

pub(in crate::emu) struct Executor<'e, 'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub lds: &'e Allocation,
    pub common: &'e mut Common<'a>,
    pub wave: &'e mut Wave,
    /// The instruction that is running.
    pub site: Site,
}

impl Condition {
    #[inline(always)]
    fn holds(self, wave: &Wave) -> bool {
        match self {
            Self::Always => true,
            Self::Scc(wanted) => (wave.word(named::SCC) != 0) == wanted,
            Self::AnyLane(mask, wanted) => (wave.pair(mask) & wave.all_lanes != 0) == wanted,
        }
    }
}

impl Staging {
    /// Executes a step that uses nothing but the wave's own registers.
    #[inline(always)]
    fn compute(&mut self, step: &Step, wave: &mut Wave) {
        match step {
            Step::Scalar(operation) => operation.execute(wave),
            Step::Vector(operation) => self.execute(operation, wave),
            Step::Pair(operations) => self.execute_pair(operations, wave),
            Step::Lanes(operation) => operation.execute(wave),
            Step::Matrix(operation) => operation.execute(wave),
            Step::State(operation) => operation.execute(wave),
            _ => {}
        }
    }

    /// Like [`Self::compute`], without another copy of its code.
    #[inline(never)]
    pub(super) fn compute_seldom(&mut self, step: &Step, wave: &mut Wave) {
        vectorised(
            #[inline(always)]
            || self.compute(step, wave),
        );
    }
}

impl Executor<'_, '_> {
    /// Notes that the result of a step is on its way.
    pub(super) fn count(&mut self, &Counted { counter, written, .. }: &Counted) {
        let (ticket, lanes) = (self.wave.flight.issue(counter), written.lanes_of(self.wave.exec()));
        self.wave.flight.add_load(ticket, self.site, written, lanes);
    }

    #[cold]
    fn interrupt_host(&self) -> Executed {
        self.dispatch.attempt.interrupt_host(self.common.ordinal).map_err(|why| {
            let does = why.message.trim_end_matches(',');
            self.fault(0, why.cause.because(format!("the kernel {does}")))
        })
    }

    fn cache(&mut self, CacheOp { counter, acquires }: CacheOp) -> Executed {
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        counter.map(|counter| self.wave.flight.issue(counter));
        if acquires {
            let order = Order::new(true, false, SyncScope::Device);
            self.common.checks.fence(self.wave.number, 1, order)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn run_access(&mut self, access: &Access) -> Executed {
        vectorised(
            #[inline(always)]
            || self.access(access),
        )
    }

    #[inline(always)]
    pub(super) fn execute(&mut self, step: &Step, staging: &mut Staging) -> Executed {
        match step {
            Step::Access(access) => return self.run_access(access),
            Step::ScalarLoad(load) => return self.scalar_load(load),
            Step::Cache(operation) => return self.cache(*operation),
            Step::State(StateOp::Arrive) => self.wave.flight.arrive(self.site),
            Step::State(StateOp::Interrupt) => return self.interrupt_host(),
            Step::Wait(counts) => self.wave.flight.wait(*counts),
            Step::Counted(counted) => {
                staging.compute_seldom(&counted.step, self.wave);
                self.count(counted);
            }
            _ => staging.compute(step, self.wave),
        }
        Ok(())
    }

    /// Leaves a block, and says whether the wave has to pause there.
    #[inline(always)]
    fn leave(&mut self, block: &Block) -> Executed<Option<Pause>> {
        let wave = &mut *self.wave;
        wave.executed += u64::from(block.instructions);
        wave.pc = block.next;
        match block.exit {
            Exit::Branch { condition, target } if condition.holds(wave) => wave.pc = target,
            Exit::Branch { .. } => {}
            Exit::Jump { target, link } => {
                wave.pc = wave.read(target);
                wave.write(link.unwrap_or(named::DISCARD), true, block.next);
            }
            Exit::Barrier { arrives } => {
                if arrives {
                    wave.flight.arrive(self.site);
                }
                return Ok(Some(Pause::AtBarrier));
            }
            Exit::SetMode(value, field) => {
                wave.mode.0 = field.insert(wave.mode.0, wave.read(value) as u32);
            }
            Exit::End => return Ok(Some(Pause::Ended)),
            Exit::Fail(ref finding) => return Err(self.fault(0, finding.clone())),
        }
        Ok(None)
    }

    /// Runs the wave until it pauses.
    pub(in crate::emu) fn run(&mut self, bench: &mut Workbench) -> Executed<Pause> {
        vectorised(
            #[inline(always)]
            || self.run_blocks(bench),
        )
    }

    #[inline(always)]
    fn run_blocks(&mut self, bench: &mut Workbench) -> Executed<Pause> {
        let Dispatch { image, program, .. } = *self.dispatch;
        let (limit, mut pause) = (self.wave.executed + QUANTUM, None);
        loop {
            // A bad target is found before the pause, while the jump can still be named.
            let Some(block) = program.block(image, self.wave.pc, self.wave.mode) else {
                let message = format!("there is no code at address {:#x}", self.wave.pc);
                return Err(self.fault(0, Cause::Fault.because(message)));
            };
            if let Some(pause) = pause {
                return Ok(pause);
            }
            for line in &block.lines {
                self.site = line.site;
                if line.filter & self.wave.watched() == 0 && self.wave.indexed == 0 {
                    self.execute(&line.step, &mut bench.staging)?;
                } else {
                    self.execute_watched(&line.step, bench)?;
                }
            }
            self.site = block.exit_site;
            if block.exit_filter & self.wave.watched() != 0 {
                self.watch_exit(&block.exit, &mut bench.uses)?;
            }
            if let Some(pause) = self.leave(block)? {
                return Ok(pause);
            }
            if self.wave.polls.take_repeated(SPINS) {
                pause = Some(Pause::Spinning);
            } else if self.wave.executed >= limit {
                pause = Some(Pause::Preempted);
            }
        }
    }
}
