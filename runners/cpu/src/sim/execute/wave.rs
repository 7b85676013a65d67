//! One wave's state, and the choice of which of its lanes run.

use itertools::Itertools;
use results::Cause;

use super::registers::Registers;
use super::stack::Stacks;
use super::step::{Cpu, Stop};
use super::strands::{State, Strand, Strands};
use crate::arith::int::ones;
use crate::lanes::first_lane;
use crate::polls::Polls;
use crate::sim::program::{Pc, Program};

/// The backward jumps and calls in one slice.
const FUEL: u32 = 128;

/// Why a wave's slice ended.
pub(super) enum Pause {
    Exited,
    AtBarrier,
    /// It keeps reading the same values.
    Polling,
    Preempted,
}

pub(super) struct Wave<'p> {
    pub program: &'p Program,
    pub index: usize,
    pub first_thread: u32,
    /// The lanes that are threads, and those of them that have not exited.
    pub lanes: u64,
    pub live: u64,
    pub strands: Strands,
    pub registers: Registers,
    pub stacks: Stacks,
    /// Lanes that have gone around the barrier at which others wait.
    pub bypassing: u64,
    /// The threads that voted at its last barrier.
    pub votes: u64,
    pub polls: Polls,
    /// Whether it has made a volatile or an atomic read in this slice.
    pub has_polled: bool,
    /// The lanes whose next atomic update acquires, because a fence has come before it.
    pub fenced: u64,
    /// The backward jump after which it has paused to join a gang.
    pub paused_after: Option<Pc>,
}

impl<'p> Wave<'p> {
    pub(super) fn new(program: &'p Program, index: usize, threads: u32) -> Self {
        let first_thread = index as u32 * program.wave_size;
        let mut registers = Registers::new(&program.constants);
        registers.reserve((program.passing_rows + program.kernel_rows) as usize);
        let lanes = ones((threads - first_thread).min(program.wave_size));
        let (strands, polls) = Default::default();
        Self {
            program,
            index,
            first_thread,
            lanes,
            live: 0,
            strands,
            registers,
            stacks: Stacks::default(),
            bypassing: 0,
            votes: 0,
            polls,
            has_polled: false,
            fenced: 0,
            paused_after: None,
        }
    }

    pub(super) fn restart(&mut self) {
        (self.live, self.bypassing, self.polls) = (self.lanes, 0, Polls::default());
        self.fenced = 0;
        self.strands.0.clear();
        self.strands.insert(Strand {
            pc: self.program.entry,
            mask: self.lanes,
            ..Strand::default()
        });
        self.registers.clear_taints();
        self.stacks.release(u64::MAX, 0);
    }

    /// The first row of a strand's frame.
    #[inline]
    pub(super) fn base(&self, strand: &Strand) -> u32 {
        strand.frames.last().map_or(self.program.passing_rows, |frame| frame.base)
    }

    /// `None` once it has exited.
    pub(super) fn whereabouts(&self) -> Option<String> {
        let describe = |strand: &Strand| {
            let doing = match strand.state {
                State::Ready | State::Yielded => "running",
                State::AtBarrier => "waiting at the barrier",
                State::Converging(_) => "waiting for other lanes",
            };
            format!("{doing} {}", self.program.place(strand.pc))
        };
        let strands = self.strands.0.iter().sorted_by(|a, b| a.path().cmp(b.path()));
        (self.live != 0).then(|| strands.map(describe).unique().join(" and "))
    }
}

impl Cpu<'_, '_> {
    /// Runs the wave until it has to wait, or has had its share.
    pub(super) fn run_slice(&mut self) -> Result<Pause, Stop> {
        (self.fuel, self.wave.has_polled) = (FUEL, false);
        loop {
            let Some(strand) = self.wave.strands.take_next() else {
                if self.wave.strands.wake(|state| state == State::Yielded) {
                    return Ok(Pause::Polling);
                }
                if self.release_converging()? {
                    continue;
                }
                return self.come_to_rest();
            };
            self.strand = strand;
            self.note_bypass();
            match self.run_strand() {
                Ok(()) => {}
                Err(Stop::Strand(finding)) => {
                    self.grid.attempt.checker.defer(*finding);
                    self.exit();
                }
                Err(stop) => return Err(stop),
            }
            let is_idle = self.has_looped && self.wave.polls.take_repeated(1);
            let is_spent = self.fuel == 0;
            let yields = self.program.lanes_are_independent
                && (is_idle || (is_spent && self.wave.has_polled));
            if yields && self.strand.state == State::Ready {
                self.strand.state = State::Yielded;
            }
            if self.strand.mask != 0 {
                self.wave.strands.insert(std::mem::take(&mut self.strand));
            }
            if is_spent {
                return Ok(Pause::Preempted);
            }
            if is_idle && !yields {
                return Ok(Pause::Polling);
            }
        }
    }

    pub(super) fn exit(&mut self) {
        self.wave.live &= !std::mem::take(&mut self.strand.mask);
        self.wave.strands.wake(|state| matches!(state, State::Converging(_)));
        self.common.has_progressed = true;
    }

    /// No strand can run, and all that are left wait at barriers.
    fn come_to_rest(&self) -> Result<Pause, Stop> {
        match &self.wave.strands.0[..] {
            [] => Ok(Pause::Exited),
            [_] => Ok(Pause::AtBarrier),
            _ if self.wave.may_arrive_apart() => Ok(Pause::AtBarrier),
            [first, second, ..] => {
                let (first, second) = if first.mask.trailing_zeros() < second.mask.trailing_zeros()
                {
                    (first, second)
                } else {
                    (second, first)
                };
                let waits = [first, second].map(|strand| (strand, "at the barrier"));
                Err(self.deadlock(Cause::Barrier, waits).into())
            }
        }
    }

    /// Marks lanes that enter a block which the lanes at a barrier would have reached after it.
    /// Optimised code merges an early exit with the code after a barrier, so it is exempt.
    fn note_bypass(&mut self) {
        let depth = self.strand.frames.len();
        let is_passed = |waiting: &Strand| {
            let place = waiting
                .path()
                .nth(depth)
                .filter(|_| waiting.frames.starts_with(&self.strand.frames));
            place.is_some_and(|pc| self.program.rejoins(pc).any(|start| start == self.strand.pc))
        };
        if self.wave.strands.at_barrier().any(is_passed) {
            self.wave.bypassing |= self.strand.mask;
        }
    }

    /// Fails if a running lane has gone around a barrier, and so has not simply exited.
    #[inline]
    pub(super) fn forbid_bypass(&self, goes_on_to: &str) -> Result<(), Stop> {
        let lanes = self.wave.bypassing & self.strand.mask;
        let Some(waiting) = self.wave.strands.at_barrier().next().filter(|_| lanes != 0) else {
            return Ok(());
        };
        Err(self.bypass(waiting, first_lane(lanes), goes_on_to).into())
    }
}
