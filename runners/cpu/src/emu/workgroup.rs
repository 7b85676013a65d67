//! The waves of one workgroup, taking turns between barriers.

use std::sync::atomic::Ordering::Relaxed;

use results::Finding;

use super::dispatch::Dispatch;
use super::execute::{Common, Executor, Pause, Stop, Workbench};
use super::wave::Wave;
use crate::check::Interrupt;
use crate::machine::Allocation;
use crate::schedule::{self, Turn, wave_order};

pub(super) struct Workgroup<'a> {
    dispatch: &'a Dispatch<'a>,
    lds: Allocation,
    common: Common<'a>,
    bench: Box<Workbench>,
    waves: Vec<(Wave, Pause)>,
    order: Vec<usize>,
}

impl<'a> Workgroup<'a> {
    pub(super) fn new(dispatch: &'a Dispatch<'a>) -> Result<Self, Finding> {
        let decoder = &dispatch.descriptor.decoder;
        let wave = |number| (Wave::new(number, decoder, dispatch.scratch_bytes), Pause::Ended);
        let waves = dispatch.geometry.threads.div_ceil(decoder.wave_size) as usize;
        Ok(Self {
            dispatch,
            lds: dispatch.new_lds()?,
            common: Common::new(dispatch),
            bench: Box::new(Workbench::new(decoder.wave_size)),
            waves: (0..waves).map(wave).collect(),
            order: Vec::new(),
        })
    }

    fn live_waves(&self) -> impl Iterator<Item = &(Wave, Pause)> {
        self.waves.iter().filter(|(_, pause)| *pause != Pause::Ended)
    }

    /// Lets `act` move on each wave that has paused in one of those ways.
    fn advance(
        &mut self,
        pauses: &[Pause],
        act: impl Fn(&mut Executor<'_, 'a>, &mut Workbench) -> Result<Pause, Box<Stop>>,
    ) -> Result<(), Interrupt> {
        let Self { dispatch, lds, common, bench, waves, order } = self;
        for &number in &*order {
            let (wave, pause) = &mut waves[number];
            if !pauses.contains(pause) {
                continue;
            }
            let site = dispatch.code().site(wave.pc);
            *pause = match act(&mut Executor { dispatch, lds, common, wave, site }, bench)
                .map_err(|it| *it)
            {
                Ok(next) => next,
                Err(Stop::Launch(interrupt)) => return Err(interrupt),
                Err(Stop::Wave(finding)) => {
                    dispatch.attempt.checker.defer(finding);
                    Pause::Ended
                }
            };
        }
        Ok(())
    }
}

impl schedule::Workgroup for Workgroup<'_> {
    type Stop = Interrupt;

    fn start(&mut self, started: u64) {
        let (dispatch, attempt) = (self.dispatch, self.dispatch.attempt);
        let ordinal = attempt.checker.workgroup_after(started);
        self.lds.reset();
        self.common.ordinal = ordinal;
        self.common.checks.start(ordinal);
        for (wave, pause) in &mut self.waves {
            dispatch.start_wave(wave, ordinal);
            *pause = Pause::Preempted;
        }
        self.order = wave_order(attempt.options.seed, ordinal, self.waves.len());
        if attempt.checker.is_reversed() {
            self.order.reverse();
        }
    }

    fn take_turn(&mut self) -> Result<Turn, Interrupt> {
        let attempt = self.dispatch.attempt;
        attempt.checker.start_turn()?;
        // As on the hardware, a barrier does not wait for waves that have ended.
        if self.live_waves().all(|(_, pause)| *pause == Pause::AtBarrier) {
            self.common.checks.barrier(|_| 0)?;
            self.advance(&[Pause::AtBarrier], |wave, _| {
                wave.leave_barrier().map(|()| Pause::Preempted)
            })?;
        }
        let running =
            |this: &Self| this.live_waves().filter(|(_, pause)| *pause != Pause::AtBarrier).count();
        let before = running(self);
        self.advance(&[Pause::Preempted, Pause::Spinning], |wave, bench| wave.run(bench))?;
        if self.live_waves().next().is_none() {
            let executed = self.waves.iter().map(|(wave, _)| wave.executed).sum();
            attempt.instructions.fetch_add(executed, Relaxed);
            return Ok(Turn::Finished);
        }
        let spins = self.live_waves().any(|(_, pause)| *pause == Pause::Spinning);
        Ok(if spins && running(self) == before { Turn::Waiting } else { Turn::Advanced })
    }

    fn whereabouts(&self) -> String {
        let code = self.dispatch.code();
        match self.live_waves().min_by_key(|(_, pause)| *pause == Pause::AtBarrier) {
            Some((wave, _)) => {
                format!("wave {} is at {}", wave.number, code.describe(code.site(wave.pc)))
            }
            None => "every wave has ended".to_owned(),
        }
    }
}
