//! Decides which conflicting accesses are races.

use super::grid::Memory;
use super::step::{Cpu, Stop};
use crate::arith::int::ones;
use crate::lanes::lanes;
use crate::sim::check::lessons::{Lesson, Suspect};
use crate::sim::check::ordering::lock;
use crate::sim::check::record::{Event, Kind, Viewpoint};
use crate::sim::check::shadow::{Conflict, Footprint, Refusal};
use crate::sim::check::taint::{Holder, Origin};
use crate::sim::program::Row;

impl Cpu<'_, '_> {
    /// Records an access. Two writes that race are a finding at once; a read that races only
    /// taints what it has loaded into `out`.
    pub(super) fn check_races(
        &mut self,
        memory: &Memory,
        mut footprint: Footprint<'_>,
        kind: Kind,
        is_volatile: bool,
        out: Row,
    ) -> Result<(), Stop> {
        if let Holder::Lds(slot) = memory.holder {
            self.check_overlays(slot as usize, footprint.mask)?;
        }
        if !self.grid.plan.options.check_races {
            return Ok(());
        }
        let common = &self.common;
        let first = Event {
            workgroup: common.ordinal,
            time: common.time,
            thread: self.wave.first_thread,
            pc: self.strand.pc,
            kind,
        };
        let view = self.grid.format.viewpoint(
            first,
            self.program.wave_size,
            common.barrier_time,
            self.wave.sync_time,
        );
        if !kind.writes() && self.grid.plan.suspects.involve(first.pc) {
            // Leaving them out of the shadow uncovers the reads that they displaced.
            footprint.mask &= !self.taint_suspects(memory, footprint, &view, out);
        }
        memory.shadow.record(&view, footprint, &mut self.common.conflicts).map_err(|refusal| {
            match refusal {
                Refusal::TooCoarse => Lesson::Granule(memory.holder, footprint.unit).into(),
                Refusal::ReadsMissing => Lesson::RecordReads(memory.holder).into(),
                Refusal::NoMemory(finding) => Stop::from(finding),
            }
        })?;
        if self.common.conflicts.is_empty() {
            return Ok(());
        }
        let conflicts = std::mem::take(&mut self.common.conflicts);
        conflicts.into_iter().try_for_each(|conflict| {
            self.judge(memory, footprint, &view, conflict, is_volatile, out)
        })
    }

    fn judge(
        &mut self,
        memory: &Memory,
        footprint: Footprint<'_>,
        view: &Viewpoint,
        conflict: Conflict,
        is_volatile: bool,
        out: Row,
    ) -> Result<(), Stop> {
        let (Conflict { lane, offset, earlier }, format) = (conflict, self.grid.format);
        let (own, event, thread) =
            (view.record(lane), format.unpack(earlier), self.wave.first_thread as usize + lane);
        if self.common.observers.is_none() && self.program.can_synchronise {
            return Err(Lesson::TrackOrder.into());
        }
        if let Some(observers) = &mut self.common.observers
            && observers.knows(&lock(&self.grid.graph), thread, is_volatile, &event)
        {
            return Ok(());
        }
        match (view.kind().writes(), event.kind.writes()) {
            (true, true) => return Err(self.race(memory.holder, offset, own, earlier, "").into()),
            (true, false) => {
                let suspect =
                    Suspect { holder: memory.holder, offset, read: format.without_thread(earlier) };
                lock(&self.grid.new_suspects).add(suspect, event.pc, own);
            }
            (false, _) => {
                let start = footprint.offsets[lane];
                let bytes = (0..footprint.size)
                    .filter(|&byte| memory.shadow.granule_of(start + u64::from(byte)) == offset);
                let cause = Origin::Race {
                    holder: memory.holder,
                    offset: offset.max(start),
                    own,
                    other: earlier,
                };
                let taint = self.taint(bytes.map(|byte| 0xff << (8 * byte)).sum(), cause);
                self.wave.registers.add_taint(out, lane, taint);
            }
        }
        Ok(())
    }

    /// Taints the bytes that, in an earlier attempt, a later write raced with. Gives their lanes.
    fn taint_suspects(
        &mut self,
        memory: &Memory,
        footprint: Footprint<'_>,
        view: &Viewpoint,
        out: Row,
    ) -> u64 {
        let mut tainted = 0;
        for lane in lanes(footprint.mask) {
            let own = view.record(lane);
            for byte in 0..footprint.size {
                let offset = footprint.offsets[lane] + u64::from(byte);
                let suspect = Suspect {
                    holder: memory.holder,
                    offset: memory.shadow.granule_of(offset),
                    read: self.grid.format.without_thread(own),
                };
                if let Some(other) = self
                    .grid
                    .plan
                    .suspects
                    .rival_of(suspect)
                    .filter(|&other| view.distance(own, other) != 0)
                {
                    let taint = self.taint(
                        ones::<u64>(8) << (8 * byte),
                        Origin::Race { holder: memory.holder, offset, own, other },
                    );
                    self.wave.registers.add_taint(out, lane, taint);
                    tainted |= 1 << lane;
                }
            }
        }
        tainted
    }
}
