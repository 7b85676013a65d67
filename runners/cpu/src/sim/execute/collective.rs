//! Operations in which a wave's lanes wait for each other or exchange values.

use results::Cause;

use super::step::{Cpu, Stop};
use super::strands::{State, Strand};
use crate::arith::int::ones;
use crate::check::{Origin, Spaces, Taint};
use crate::lanes::{MAX_LANES, first_lane, for_lanes, lanes, lanes_where};
use crate::sim::formula::Computation;
use crate::sim::program::{Action, InactiveLane, Row};

impl Cpu<'_, '_> {
    /// Whether all the lanes that the strand's lanes name are here. If not, the strand waits.
    pub(super) fn converge(&mut self, members: Row, orders_memory: bool) -> Result<bool, Stop> {
        self.require_clean(members, "names the lanes of a wave operation by")?;
        let mask = self.strand.mask;
        // The usual case: the running lanes all name exactly themselves.
        let is_exact = |named: &u64| named & self.wave.live == mask;
        if let Some(named) = self.wave.registers.uniform(members).filter(is_exact) {
            self.meet(named & self.wave.lanes, orders_memory)?;
            return Ok(true);
        }
        let named = self.wave.registers.get(members);
        if let Some(lane) = lanes(mask).find(|&lane| named[lane] >> lane & 1 == 0) {
            let what = format!(
                "takes part in a wave operation whose mask, {:#x}, leaves it out,",
                named[lane]
            );
            return Err(self.blame(lane, Cause::Barrier, &what));
        }
        let needed = lanes(mask).fold(0, |needed, lane| needed | named[lane]) & self.wave.live;
        if needed & !mask != 0 {
            self.strand.state = State::Converging(needed);
            return Ok(false);
        }
        let mut rest = mask;
        while rest != 0 {
            // A lane that has exited has arrived, with all that it did.
            let together = named[first_lane(rest)] & self.wave.lanes;
            self.meet(together, orders_memory)?;
            rest &= !together;
        }
        Ok(true)
    }

    /// A shuffle or a vote orders no memory, but CUDA's cooperative groups let one lane acquire and
    /// tell the others that way.
    fn meet(&mut self, together: u64, orders_memory: bool) -> Result<(), Stop> {
        match orders_memory {
            true => self.synchronise(together, Spaces::ALL),
            false => Ok(self.checks.pass_on(self.wave.index, together)?),
        }
    }

    /// Orders the accesses that these lanes have made before those that they will make.
    fn synchronise(&mut self, together: u64, spaces: Spaces) -> Result<(), Stop> {
        let is_whole_wave = self.wave.live & !together == 0;
        Ok(self.checks.synchronise(self.wave.index, together, is_whole_wave, spaces)?)
    }

    /// AMD's `wave_barrier` orders the running lanes, in the spaces that they have fenced.
    pub(super) fn wave_barrier(&mut self) -> Result<(), Stop> {
        let mask = self.strand.mask;
        self.synchronise(mask, self.checks.fenced_spaces(self.wave.index, mask))
    }

    /// With no strand able to run, lets those go on that wait for each other at different
    /// `__syncwarp`s. Says whether any did, and fails if lanes are left that can never meet.
    pub(super) fn release_converging(&mut self) -> Result<bool, Stop> {
        let needs =
            |strand: &Strand| if let State::Converging(needed) = strand.state { needed } else { 0 };
        let strands = &self.wave.strands.0;
        let Some(stuck) = strands.iter().find(|strand| needs(strand) != 0) else {
            return Ok(false);
        };
        let only_syncs = |strand: &&Strand| {
            matches!(
                self.program.ops[strand.pc as usize].action,
                Action::Converge { orders_memory: true }
            )
        };
        let syncing = strands.iter().filter(only_syncs).fold(0, |all, strand| all | strand.mask);
        let widen = |group: u64| {
            strands
                .iter()
                .filter(|strand| strand.mask & group != 0)
                .fold(group, |all, strand| all | strand.mask | needs(strand))
        };
        let closure = |strand: &Strand| strands.iter().fold(strand.mask, |group, _| widen(group));
        let Some(together) = strands.iter().map(closure).find(|group| group & !syncing == 0) else {
            let absent = strands
                .iter()
                .find(|other| other.mask & needs(stuck) & !stuck.mask != 0)
                .unwrap_or(stuck);
            let waits = |how| [(stuck, "for lanes of its wave"), (absent, how)];
            let finding = match absent.state {
                State::AtBarrier => self.deadlock(Cause::Barrier, waits("at the barrier")),
                _ => self
                    .deadlock(Cause::Unsupported, waits("elsewhere"))
                    .adding("`sim` cannot pair two different shuffles or votes"),
            };
            return Err(finding.into());
        };
        for strand in self.wave.strands.0.iter_mut().filter(|strand| strand.mask & together != 0) {
            (strand.pc, strand.state) = (strand.pc + 1, State::Ready);
        }
        self.synchronise(together, Spaces::ALL).map(|()| true)
    }

    pub(super) fn ballot(&mut self, out: Row, vote: Row) {
        let (registers, mask) = (&self.wave.registers, self.strand.mask);
        let (votes, spoilt) =
            (registers.lanes_other_than(vote, mask, 0), registers.tainted_lanes(vote, mask));
        let taint = self.taint_of_any(vote, spoilt).with_bits(spoilt);
        self.broadcast(out, votes);
        lanes(if spoilt == 0 { 0 } else { mask })
            .for_each(|lane| self.wave.registers.add_taint(out, lane, taint));
    }

    fn taint_of_any(&self, row: Row, mask: u64) -> Taint {
        let registers = &self.wave.registers;
        lanes(registers.tainted_lanes(row, mask))
            .map(|lane| registers.taint(row, lane))
            .fold(Taint::default(), Taint::union)
    }

    pub(super) fn read_lane(
        &mut self,
        out: Row,
        [value, source, fallback]: [Row; 3],
        width: u32,
        inactive: InactiveLane,
    ) {
        let (mask, registers) = (self.strand.mask, &mut self.wave.registers);
        if [value, source, fallback].iter().all(|&row| registers.tainted_lanes(row, mask) == 0) {
            let (values, sources) = (registers.get(value), registers.get(source));
            let all_active = registers.set::<u64, _>(out, mask, width, |row| {
                let mut all_active = true;
                for_lanes(mask, |lane| {
                    let from = sources[lane];
                    all_active &= from < 64 && mask >> from & 1 != 0;
                    row[lane] = values[from as usize % MAX_LANES];
                });
                all_active
            });
            if all_active {
                return;
            }
        }
        for lane in lanes(mask) {
            let registers = &self.wave.registers;
            let from = Some(registers.lane(source, lane))
                .filter(|&from| from < 64 && mask >> from & 1 != 0);
            let (row, from_lane) = from.map_or((fallback, lane), |from| (value, from as usize));
            let taint = match registers.first_taint(source, 1 << lane) {
                Some((_, taint)) => taint.with_bits(ones(width)),
                None if from.is_none() && inactive == InactiveLane::Undefined => {
                    self.taint(ones(width), Origin::InactiveLane)
                }
                None => registers.taint(row, from_lane),
            };
            self.set_lane(out, lane, registers.lane(row, from_lane), taint);
        }
    }

    pub(super) fn match_values(&mut self, out: Row, value: Row, members: Row) {
        let values = self.wave.registers.get(value);
        self.over_members(out, value, members, |lane, members| {
            lanes_where(members, |other| values[other] == values[lane])
        });
    }

    pub(super) fn reduce(&mut self, out: Row, value: Row, members: Row, combine: &Computation) {
        let values = self.wave.registers.get(value);
        let total = |members| {
            lanes(members).map(|lane| values[lane]).reduce(|a, b| combine.evaluate([a, b, 0, 0]))
        };
        self.over_members(out, value, members, |_, members| total(members).unwrap_or(0));
    }

    /// Gives each lane a 32-bit function of itself and of the active lanes that it names.
    fn over_members(
        &mut self,
        out: Row,
        value: Row,
        members: Row,
        result: impl Fn(usize, u64) -> u64,
    ) {
        for lane in lanes(self.strand.mask) {
            let members = self.wave.registers.lane(members, lane) & self.strand.mask;
            let taint = self.taint_of_any(value, members);
            self.set_lane(
                out,
                lane,
                result(lane, members),
                taint.with_bits(if taint.bits == 0 { 0 } else { ones(32) }),
            );
        }
    }
}
