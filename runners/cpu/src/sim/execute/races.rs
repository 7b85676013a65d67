//! Tells the race checker about accesses, and acts on what it answers.

use super::step::{Cpu, Stop};
use crate::check::{self, Footprint, Kind, MemoryId, Origin, RacyLane};
use crate::lanes::lanes;
use crate::machine::Allocation;
use crate::sim::program::Row;

impl Cpu<'_, '_> {
    /// Whether an access needs [`Self::check_races`]. If not, it has been dealt with.
    #[inline(always)]
    pub(super) fn needs_check(
        &mut self,
        memory: &Allocation,
        kind: Kind,
        mask: u64,
    ) -> Result<bool, Stop> {
        let lanes = (self.wave.index, mask);
        Ok(self.checks.admit(lanes, kind, memory.id, memory.object.len)?
            || self.grid.attempt.notes_accesses()
            || !self.grid.rivals.is_empty()
            || self.common.copies.in_flight != 0)
    }

    /// Records an access whose loaded or stored values are in `row`. A write that races is a
    /// finding at once; a read that races only taints what it has loaded.
    pub(super) fn check_races(
        &mut self,
        memory: &Allocation,
        footprint: Footprint<'_>,
        kind: Kind,
        is_volatile: bool,
        row: Row,
    ) -> Result<(), Stop> {
        self.grid.attempt.note_access(memory, kind, self.strand.pc, footprint);
        if let MemoryId::Lds(slot) = memory.id {
            self.check_overlays(slot as usize, footprint.mask)?;
            if self.common.copies.in_flight != 0 {
                self.check_flights(slot, footprint, kind, row)?;
            }
        }
        let registers = &self.wave.registers;
        let racy = self.checks.access(&check::Access {
            wave: self.wave.index,
            site: self.strand.pc,
            kind,
            is_volatile,
            memory: memory.id,
            len: memory.object.len,
            footprint,
            stored: &|lane, byte| (registers.lane(row, lane) >> (8 * byte)) as u8,
        })?;
        for RacyLane { lane, bytes, race } in racy {
            if kind.writes() {
                return Err(self.race(race).into());
            }
            let taint =
                self.taint(lanes(bytes).map(|at| 0xff << (8 * at)).sum(), Origin::Race(race));
            self.wave.registers.add_taint(row, lane, taint);
        }
        Ok(())
    }
}
