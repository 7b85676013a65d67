//! Accesses through a buffer resource, which the hardware checks against the resource's range.
//!
//! A load that is out of range gives zeros, and a store is dropped. Kernels rely on both, so
//! neither is a finding.

use results::Cause;

use super::access::{Request, narrow_addresses, wide_addresses};
use super::executor::{Executed, Executor};
use super::transfer::Part;
use crate::emu::dispatch::{SCRATCH_FORMAT, SWIZZLED};
use crate::emu::flight::Ticket;
use crate::emu::instruction::{Buffer, Element, Transfer};
use crate::emu::isa::Generation;
use crate::emu::row::{self, Row};
use crate::emu::uses::FIRST_VECTOR;
use crate::emu::wave::{Sgpr, Wave};
use crate::lanes::{MAX_LANES, lanes};
use crate::memory::address::STACK_APERTURE;

/// The four words that describe a buffer.
#[derive(Clone, Copy)]
pub(super) struct Resource([u64; 2]);

impl Resource {
    pub(super) fn read(wave: &Wave, first: Sgpr) -> Self {
        Self([wave.pair(first), wave.pair(first + 2)])
    }

    pub(super) fn base(self) -> u64 {
        self.0[0] & !(u64::MAX << 48)
    }

    pub(super) fn stride(self) -> u32 {
        (self.0[0] >> 48) as u32 & 0x3fff
    }

    pub(super) fn records(self) -> u32 {
        self.0[1] as u32
    }

    /// Whether it interleaves its records, or adds the lane's number to the index.
    fn is_swizzled(self, generation: Generation) -> bool {
        self.0[0] >> if generation >= Generation::Gfx11 { 62 } else { 63 } != 0
            || self.0[1] >> 55 & 1 != 0
    }

    /// The bytes that are in range from `offset` on, in the record with that index.
    fn room(self, generation: Generation, index: Option<u32>, offset: u32) -> u32 {
        let check = match generation {
            Generation::Gfx9 if index.is_some() && self.stride() != 0 => 1,
            Generation::Gfx9 => 3,
            _ => self.0[1] >> 60 & 3,
        };
        match check {
            0 | 1 if index.unwrap_or(0) >= self.records() => 0,
            0 => self.stride().saturating_sub(offset),
            2 if self.records() == 0 => 0,
            1 | 2 => u32::MAX,
            _ => self.records().saturating_sub(offset),
        }
    }
}

impl Executor<'_, '_> {
    /// The stack's scalar offset counts the bytes of all lanes.
    #[inline(always)]
    fn in_stack_buffer(
        &mut self,
        request: &Request<'_>,
        buffer: Buffer,
        ticket: Ticket,
    ) -> Executed {
        let (wave, (offset, transfer)) = (&*self.wave, &request.access.transfers[0]);
        if wave.pair(buffer.resource) != SWIZZLED | STACK_APERTURE {
            let message = "the buffer resource does not point at the wave's stack";
            return Err(self.fault(0, Cause::Fault.because(message)));
        }
        let scalar = wave.read(buffer.scalar) as i32 >> wave.all_lanes.count_ones().ilog2();
        let (offsets, mask) = (&mut [0; MAX_LANES], wave.exec());
        narrow_addresses(offsets, wave, buffer.offset, scalar.wrapping_add(*offset) as u32);
        self.in_scratch(&Part { transfer, coherent: false, offsets, base: 0, mask }, ticket)
    }

    #[inline(always)]
    pub(super) fn in_buffer(
        &mut self,
        request: &mut Request<'_>,
        buffer: Buffer,
        ticket: Ticket,
    ) -> Executed {
        match Resource::read(self.wave, buffer.resource) {
            Resource([_, SCRATCH_FORMAT]) if buffer.index.is_none() => {
                self.in_stack_buffer(request, buffer, ticket)
            }
            resource if resource.is_swizzled(self.dispatch.isa().generation) => {
                let message = "swizzled buffer resources are not emulated";
                Err(self.fault(0, Cause::Unsupported.because(message)))
            }
            resource => row::vectorised(
                #[inline(always)]
                || self.in_global_buffer(request, buffer, resource, ticket),
            ),
        }
    }

    #[inline(always)]
    fn in_global_buffer(
        &mut self,
        request: &mut Request<'_>,
        buffer: Buffer,
        resource: Resource,
        ticket: Ticket,
    ) -> Executed {
        let (wave, access) = (&*self.wave, request.access);
        let (mask, (offset, transfer)) = (wave.exec(), &access.transfers[0]);
        let (mut offsets, mut room): (Row, Row) = ([0; _], [0; _]);
        narrow_addresses(&mut offsets, wave, buffer.offset, *offset as u32);
        let (generation, indices) =
            (self.dispatch.isa().generation, buffer.index.map(|it| wave.row(it)));
        let index = |lane: usize| indices.map(|indices| indices[lane]);
        row::fill(&mut room, mask, |lane| resource.room(generation, index(lane), offsets[lane]));
        for lane in lanes(indices.map_or(0, |_| mask)) {
            let record = index(lane).unwrap_or(0).wrapping_mul(resource.stride());
            offsets[lane] = offsets[lane].wrapping_add(record);
        }
        // The scalar offset takes no part in the check of the range.
        let base = resource.base() + u64::from(wave.read(buffer.scalar) as u32);

        // Each word of a load or a store is checked by itself.
        let whole = row::select(&room, mask, |room| room >= transfer.bytes());
        let word = |first, element: Element, at: u16| (first + at, Element { bytes: 4, ..element });
        let words = (0..transfer.bytes() as u16 / 4).filter_map(|at| {
            let lanes = row::select(&room, mask & !whole, |room| room / 4 > at.into());
            let transfer = match *transfer {
                _ if lanes == 0 => return None,
                Transfer::Load(first, element) => {
                    let (register, element) = word(first, element, at);
                    Transfer::Load(register, element)
                }
                Transfer::Store(first, element) => {
                    let (register, element) = word(first, element, at);
                    Transfer::Store(register, element)
                }
                Transfer::Atomic(_) => return None,
            };
            Some((transfer, 4 * u64::from(at), lanes))
        });
        let words: Vec<_> = words.collect();
        if let Some(registers) = transfer.loaded().filter(|_| whole != mask) {
            for slot in registers.slots() {
                let row = self.wave.row_mut(slot - FIRST_VECTOR);
                lanes(mask & !whole).for_each(|lane| row[lane] &= !registers.bits);
            }
            self.wave.taints.clear(registers, mask & !whole);
            self.expect_data(transfer, mask & !whole, ticket);
        }
        let parts = words.iter().map(|(transfer, skipped, lanes)| (transfer, *skipped, *lanes));
        for (transfer, skipped, lanes) in parts.chain([(transfer, 0, whole)]) {
            let mut addresses = [[0; MAX_LANES]; 2];
            wide_addresses(&mut addresses, lanes, &offsets, |_| 0, base + skipped);
            self.at_addresses(request, transfer, &addresses, lanes)?;
        }
        Ok(())
    }
}
