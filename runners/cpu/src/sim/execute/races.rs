//! Tells the race checker about accesses, and acts on what it answers.

use super::step::{Cpu, Stop};
use crate::check::{self, Footprint, Kind, MemoryId, Origin, RacyLane};
use crate::lanes::lanes;
use crate::machine::Allocation;
use crate::sim::program::Row;

impl Cpu<'_, '_> {
    /// Records an access whose loaded or stored values are in `row`. A write that races is a
    /// finding at once; a read that races only taints what it has loaded.
    #[inline]
    pub(super) fn check_races(
        &mut self,
        memory: &Allocation,
        footprint: Footprint<'_>,
        kind: Kind,
        is_volatile: bool,
        row: Row,
    ) -> Result<(), Stop> {
        if let MemoryId::Lds(slot) = memory.id {
            self.check_overlays(slot as usize, footprint.mask)?;
            if self.common.copies.in_flight != 0 {
                self.check_flights(slot, footprint, kind, row)?;
            }
        }
        let values = self.wave.registers.get(row);
        let racy = self.checks.access(&check::Access {
            wave: self.wave.index,
            site: self.strand.pc,
            kind,
            is_volatile,
            memory: memory.id,
            len: memory.object.len,
            footprint,
            stored: &|lane, byte| (values[lane] >> (8 * byte)) as u8,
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
