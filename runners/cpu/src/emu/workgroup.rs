//! The waves of one workgroup, taking turns between barriers.

use std::sync::atomic::{AtomicU64, Ordering};

use results::{Cause, Finding};

use super::dispatch::Dispatch;
use super::execute::{Executor, Failure};
use super::instruction::{Condition, Exit};
use super::wave::{Wave, named};
use crate::lanes::first_lane;
use crate::schedule::{self, Turn, wave_order};

/// The instructions after which a wave lets the next one run. It is long, so that one wave gets far
/// ahead of another that no barrier holds it to.
const QUANTUM: u64 = 20_000;

/// A wave whose reads have found nothing new this many times lets the next one run.
const SPINS: u32 = 8;

/// Why a wave's turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pause {
    Preempted,
    Spinning,
    AtBarrier,
    Ended,
}

pub(super) struct Workgroup<'a> {
    executor: Executor<'a>,
    waves: Vec<(Wave, Pause)>,
    order: Vec<usize>,
    ordinal: u64,
    seed: u64,
    /// The instructions that the launch's finished workgroups executed.
    executed: &'a AtomicU64,
}

impl<'a> Workgroup<'a> {
    pub(super) fn new(
        dispatch: &'a Dispatch<'a>,
        seed: u64,
        executed: &'a AtomicU64,
    ) -> Result<Self, Finding> {
        let decoder = dispatch.descriptor.decoder;
        let wave = |_| {
            (
                Wave::new(
                    decoder.wave_size,
                    decoder.vector_registers.into(),
                    dispatch.scratch_bytes,
                ),
                Pause::Ended,
            )
        };
        let waves = (0..dispatch.geometry.threads.div_ceil(decoder.wave_size)).map(wave).collect();
        Ok(Self {
            executor: Executor::new(dispatch)?,
            waves,
            order: Vec::new(),
            ordinal: 0,
            seed,
            executed,
        })
    }

    fn live_waves(&self) -> impl Iterator<Item = (usize, &(Wave, Pause))> {
        self.waves.iter().enumerate().filter(|(_, (_, pause))| *pause != Pause::Ended)
    }

    /// Runs a wave until it pauses. On a failure, its `pc` is the instruction at fault.
    fn run(executor: &mut Executor<'_>, wave: &mut Wave) -> Result<Pause, Box<Failure>> {
        let Dispatch { image, program, .. } = *executor.dispatch;
        let (limit, mut came_from) = (wave.executed + QUANTUM, wave.pc);
        loop {
            let Some(block) = program.block(image, wave.pc, wave.mode) else {
                let target = std::mem::replace(&mut wave.pc, came_from);
                return Err(Cause::Fault
                    .because(format!("there is no code at address {target:#x}"))
                    .into());
            };
            for (position, step) in block.steps.iter().enumerate() {
                executor
                    .execute(step, wave)
                    .inspect_err(|_| wave.pc = block.addresses[position])?;
            }
            came_from = block.addresses[block.steps.len()];
            wave.executed += block.addresses.len() as u64;
            wave.pc = block.next;
            match block.exit {
                Exit::Branch { condition, target } if condition.holds(wave) => wave.pc = target,
                Exit::Branch { .. } => {}
                Exit::Jump { target, link } => {
                    wave.pc = wave.read(target);
                    wave.write(link.unwrap_or(named::DISCARD), true, block.next);
                    // A bad target is found while the jump can still be named.
                    if program.block(image, wave.pc, wave.mode).is_none() {
                        continue;
                    }
                }
                Exit::Barrier { arrives } => {
                    wave.arrivals += u64::from(arrives);
                    return Ok(Pause::AtBarrier);
                }
                Exit::SetMode(value, field) => {
                    wave.mode.0 = field.insert(wave.mode.0, wave.read(value) as u32);
                }
                Exit::End => return Ok(Pause::Ended),
                Exit::Fail(ref finding) => {
                    wave.pc = came_from;
                    return Err(finding.clone().into());
                }
            }
            if wave.polls.take_repeated(SPINS) {
                return Ok(Pause::Spinning);
            }
            if wave.executed >= limit {
                return Ok(Pause::Preempted);
            }
        }
    }

    /// The instruction that a wave is at, such as "`s_trap 2` at `helper`+0x1c".
    fn position(&self, wave: &Wave) -> String {
        let Dispatch { image, program, .. } = *self.executor.dispatch;
        let place = image.describe(wave.pc);
        program
            .disassemble(image, wave.pc, |text, _| format!("`{text}` at {place}"))
            .unwrap_or(place)
    }

    fn explain(&self, number: usize, Failure { finding, lane }: Failure) -> Finding {
        let (dispatch, wave) = (self.executor.dispatch, &self.waves[number].0);
        let lane = lane.unwrap_or(first_lane(wave.exec()));
        let thread = (number * dispatch.descriptor.decoder.wave_size as usize + lane) as u32;
        let thread = dispatch.geometry.describe_thread(self.ordinal, thread);
        finding.cause.because(format!("{finding}: {}, in {thread}", self.position(wave)))
    }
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

impl schedule::Workgroup for Workgroup<'_> {
    type Stop = Finding;

    fn start(&mut self, ordinal: u64) {
        let Executor { dispatch, lds, .. } = &mut self.executor;
        lds.store.poison(0, lds.len);
        for (number, (wave, pause)) in (0..).zip(&mut self.waves) {
            dispatch.start_wave(wave, ordinal, number);
            if !dispatch.descriptor.decoder.isa.packs_thread_ids {
                wave.unpack_thread_ids(dispatch.descriptor.thread_id_axes);
            }
            *pause = Pause::Preempted;
        }
        (self.ordinal, self.order) = (ordinal, wave_order(self.seed, ordinal, self.waves.len()));
    }

    fn take_turn(&mut self) -> Result<Turn, Finding> {
        // As on the hardware, a barrier does not wait for waves that have ended.
        let Some(completed) = self.live_waves().map(|(_, (wave, _))| wave.arrivals).min() else {
            self.executed.fetch_add(
                self.waves.iter().map(|(wave, _)| wave.executed).sum(),
                Ordering::Relaxed,
            );
            return Ok(Turn::Finished);
        };
        let (mut spins, mut progresses) = (false, false);
        for &number in &self.order {
            let (wave, pause) = &mut self.waves[number];
            if *pause == Pause::Ended || *pause == Pause::AtBarrier && wave.arrivals > completed {
                continue;
            }
            match Self::run(&mut self.executor, wave) {
                Ok(next) => *pause = next,
                Err(failure) => return Err(self.explain(number, *failure)),
            }
            spins |= *pause == Pause::Spinning;
            progresses |= matches!(pause, Pause::AtBarrier | Pause::Ended);
        }
        Ok(if spins && !progresses { Turn::Waiting } else { Turn::Advanced })
    }

    fn whereabouts(&self) -> String {
        let running = self.live_waves().min_by_key(|(_, (_, pause))| *pause == Pause::AtBarrier);
        running.map_or_else(
            || "every wave has ended".to_owned(),
            |(number, (wave, _))| format!("wave {number} is at {}", self.position(wave)),
        )
    }
}
