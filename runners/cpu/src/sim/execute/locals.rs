//! The operations on a thread's stack.

use results::Cause;

use super::stack::Spot;
use super::step::{Cpu, Stop};
use crate::check::{Kind, MemoryId};
use crate::lanes::{first_lane, lanes};
use crate::memory::address;
use crate::sim::program::{Access, Row, slot};

impl Cpu<'_, '_> {
    /// The first lane's value in a row, and the lanes of `mask` that have the same.
    #[inline]
    pub(super) fn first_alike(&self, row: Row, mask: u64) -> (u64, u64) {
        let value = self.wave.registers.lane(row, first_lane(mask));
        (value, mask & !self.wave.registers.lanes_other_than(row, mask, value))
    }

    pub(super) fn allocate(&mut self, out: Row, bytes: Row, is_dynamic: bool) -> Result<(), Stop> {
        self.require_clean(bytes, "sizes a stack slot by")?;
        let mut rest = self.strand.mask;
        while rest != 0 {
            let (lane, (len, alike)) = (first_lane(rest), self.first_alike(bytes, rest));
            if is_dynamic {
                self.dynamic_stack(lane, len)?;
            }
            let Some((done, offset)) = self.wave.stacks.allocate(alike, len, self.strand.pc) else {
                let (bytes, slots) = (slot::MAX_BYTES, slot::COUNT - 1);
                let what =
                    format!("overflows the largest stack, of {bytes} bytes in {slots} slots,");
                return Err(self.blame(lane, Cause::Fault, &what));
            };
            self.wave.registers.set_uniform(out, done, offset);
            rest &= !done;
        }
        Ok(())
    }

    pub(super) fn save_stack(&mut self, out: Row) {
        let mut rest = self.strand.mask;
        while rest != 0 {
            let (done, depth, _) = self.wave.stacks.top(rest);
            self.wave.registers.set_uniform(out, done, depth as u64);
            rest &= !done;
        }
    }

    pub(super) fn restore_stack(&mut self, depths: Row) {
        let mut rest = self.strand.mask;
        while rest != 0 {
            let (depth, done) = self.first_alike(depths, rest);
            self.wave.stacks.release(done, depth as usize);
            rest &= !done;
        }
    }

    /// Where the first lane of `mask` points in its stack. If all the lanes point to the same
    /// offset, it is also the spot of the others that have that slot.
    pub(super) fn spot(
        &self,
        access: &Access,
        kind: Kind,
        pointer: Row,
        mask: u64,
    ) -> Result<Spot, Stop> {
        let (registers, lane) = (&self.wave.registers, first_lane(mask));
        let flat = access.flat(registers.lane(pointer, lane));
        let Some((slot, offset)) = self.wave.stacks.locate(lane, address::locate(flat).1) else {
            return Err(self.stray(lane, access, kind, flat));
        };
        if offset < 0
            || offset as u64 + u64::from(access.size) > slot.len
            || offset as u32 & (access.alignment - 1) != 0
        {
            let id = MemoryId::Stack(slot.pc);
            return Err(self.out_of_bounds(lane, access, kind, id, offset, slot.len));
        }
        let alike = if mask.is_power_of_two() { mask } else { self.first_alike(pointer, mask).1 };
        Ok(Spot { slot, mask: alike & slot.lanes, offset: offset as u64, size: access.size })
    }

    /// Calls `visit` for each spot of the lanes, which all point into their stacks.
    #[inline(always)]
    fn for_spots(
        &mut self,
        (access, kind, pointer): (&Access, Kind, Row),
        mut rest: u64,
        mut visit: impl FnMut(&mut Self, Spot),
    ) -> Result<(), Stop> {
        while rest != 0 {
            let spot = self.spot(access, kind, pointer, rest)?;
            visit(self, spot);
            rest &= !spot.mask;
        }
        Ok(())
    }

    pub(super) fn load_local(
        &mut self,
        access: &Access,
        out: Row,
        pointer: Row,
        mask: u64,
    ) -> Result<(), Stop> {
        self.for_spots((access, Kind::Read, pointer), mask, |cpu, spot| {
            let (registers, stacks) = (&mut cpu.wave.registers, &cpu.wave.stacks);
            let is_spoilt = match spot.mask == mask {
                true => registers.set(out, mask, 8 * spot.size, |row| stacks.read(spot, row)),
                false => stacks.read(spot, registers.overwrite(out, spot.mask)),
            };
            for lane in lanes(if is_spoilt { spot.mask } else { 0 }) {
                registers.add_taint(out, lane, stacks.taint(spot, lane, cpu.strand.pc));
            }
        })
    }

    pub(super) fn pad_local(
        &mut self,
        access: &Access,
        pointer: Row,
        mask: u64,
    ) -> Result<(), Stop> {
        self.for_spots((access, Kind::Write, pointer), mask, |cpu, spot| cpu.wave.stacks.pad(spot))
    }

    pub(super) fn store_local(
        &mut self,
        access: &Access,
        pointer: Row,
        value: Row,
        mask: u64,
    ) -> Result<(), Stop> {
        self.for_spots((access, Kind::Write, pointer), mask, |cpu, spot| {
            let (registers, stacks) = (&mut cpu.wave.registers, &mut cpu.wave.stacks);
            stacks.write(spot, registers.view(value));
            for lane in lanes(registers.tainted_lanes(value, spot.mask)) {
                stacks.add_taint(spot, lane, registers.taint(value, lane));
            }
        })
    }
}
