//! Loads and stores whose lanes all access one element, or neighbouring ones.
//!
//! They take one bounds check for the wave. Whatever is unusual, a finding included, is left to the
//! general way.

use std::sync::atomic::Ordering::Relaxed;

use super::registers::Progression;
use super::step::{Cpu, Stop};
use crate::check::{Footprint, Kind};
use crate::lanes::{first_lane, vectorised};
use crate::machine::Allocation;
use crate::sim::program::{Access, Row};

/// Bytes of one object that a wave accesses without gaps.
#[derive(Clone, Copy)]
struct Span<'s> {
    memory: &'s Allocation,
    offset: u64,
    /// From one lane to the next: the access's size, or 0.
    step: u64,
    len: u64,
}

impl<'s, 'a: 's> Cpu<'s, 'a> {
    #[inline(always)]
    fn span(&self, access: &Access, pointer: Row, mask: u64) -> Option<Span<'s>> {
        let size = u64::from(access.size);
        let Progression { first, step } = self.wave.registers.progression(pointer, mask, size)?;
        let (memory, offset) = self.shared_memory(access.reach, access.flat(first))?;
        let len = if step == 0 { size } else { size * u64::from(mask.count_ones()) };
        let misalignment = u64::from(access.alignment - 1);
        let is_ordinary = memory.object.contains(offset, len as u32)
            && (offset as u64 | step) & misalignment == 0
            && !access.is_volatile
            && memory.flaw.is_none()
            && !memory.is_uncertain.load(Relaxed);
        is_ordinary.then_some(Span { memory, offset: offset as u64, step, len })
    }

    #[inline(always)]
    fn check_span(
        &mut self,
        span: Span<'_>,
        (kind, size): (Kind, u32),
        mask: u64,
        row: Row,
    ) -> Result<(), Stop> {
        if !self.needs_check(span.memory, kind, mask)? {
            return Ok(());
        }
        let zero = span.offset.wrapping_sub(span.step * first_lane(mask) as u64);
        let offsets = vectorised(
            #[inline(always)]
            || std::array::from_fn(|lane| zero.wrapping_add(span.step * lane as u64)),
        );
        self.check_races(span.memory, Footprint { mask, offsets: &offsets, size }, kind, false, row)
    }

    /// Says whether it has made the load.
    #[inline(never)]
    pub(super) fn load_regular(
        &mut self,
        access: &Access,
        out: Row,
        pointer: Row,
        mask: u64,
    ) -> Result<bool, Stop> {
        let Some(span) = self.span(access, pointer, mask) else { return Ok(false) };
        let (object, registers, size) =
            (&span.memory.object, &mut self.wave.registers, access.size);
        if span.step == 0 {
            let Some(value) = object.store.read_defined(span.offset, size) else {
                return Ok(false);
            };
            registers.set_uniform(out, mask, value);
        } else if object.store.is_defined(span.offset..span.offset + span.len) {
            let lanes = first_lane(mask)..=mask.ilog2() as usize;
            match size {
                8 => registers.set::<u64, _>(out, mask, 64, |row| {
                    object.store.read_run(span.offset, 8, &mut row[lanes]);
                }),
                _ => registers.set::<u32, _>(out, mask, 32, |row| {
                    object.store.read_run(span.offset, size, &mut row[lanes]);
                }),
            }
        } else {
            return Ok(false);
        }
        if !object.read_only {
            self.check_span(span, (Kind::Read, size), mask, out)?;
        }
        Ok(true)
    }

    /// Says whether it has made the store.
    pub(super) fn store_regular(
        &mut self,
        access: &Access,
        pointer: Row,
        value: Row,
        mask: u64,
    ) -> Result<bool, Stop> {
        let is_clean = self.wave.registers.tainted_lanes(value, mask) == 0;
        let is_fit = |span: &Span<'_>| is_clean && !span.memory.object.read_only;
        let Some(span) = self.span(access, pointer, mask).filter(is_fit) else { return Ok(false) };
        self.forbid_bypass("store")?;
        self.check_span(span, (Kind::Write, access.size), mask, value)?;
        self.common.has_progressed |= span.memory.id.is_global_data();
        self.grid.attempt.before_store(span.memory, 1, |_| span.offset, span.len as u32);
        let (store, registers) = (&span.memory.object.store, &mut self.wave.registers);
        // Of several stores to one place, the last lane's stays.
        let last = mask.ilog2() as usize;
        let lanes = if span.step == 0 { last } else { first_lane(mask) }..=last;
        match registers.fits(value) {
            true => store.write_run(span.offset, access.size, &registers.view::<u32>(value)[lanes]),
            false => {
                store.write_run(span.offset, access.size, &registers.view::<u64>(value)[lanes])
            }
        }
        Ok(true)
    }
}
