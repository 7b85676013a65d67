//! Works out where each lane's access goes, and whether it may.

use results::{Cause, Finding};

use super::executor::{Executed, Executor};
use super::transfer::Part;
use crate::emu::flight::{Counter, Ticket};
use crate::emu::instruction::{Access, Address, Element, Field, Transfer};
use crate::emu::isa::Generation;
use crate::emu::row::{self, Row, join};
use crate::emu::wave::{Vgpr, Wave, named};
use crate::lanes::{MAX_LANES, first_lane, lanes};
use crate::machine::Allocation;
use crate::memory::Object;
use crate::memory::address::{self, Region, STACK_APERTURE};

/// The low and the high word of each lane's address.
pub(super) type Addresses = [Row; 2];

impl Transfer {
    #[cold]
    fn describe(&self) -> String {
        let noun = match self {
            Self::Load(..) => "a load",
            Self::Store(..) => "a store",
            Self::Atomic(_) => "an atomic update",
        };
        format!("{noun} of {} bytes", self.bytes())
    }
}

pub(super) fn outside(what: &str, object: &Object, offset: i64) -> Finding {
    let (location, len) = (object.describe(offset), object.len);
    Cause::OutOfBounds
        .because(format!("{what} in {location} is outside its {len} bytes"))
        .about(location)
}

pub(super) fn unmapped(what: &str, address: u64) -> Finding {
    Cause::OutOfBounds.because(format!("{what} at address {address:#x} is outside every buffer"))
}

impl Part<'_> {
    /// The lanes whose access does not end within `len` bytes.
    #[inline(always)]
    fn beyond(&self, len: u32) -> u64 {
        let Some(last) = len.checked_sub(self.transfer.bytes()) else { return self.mask };
        row::exceptions(self.offsets, self.mask, |offset| offset > last)
    }

    /// The signed offset of the first of those lanes.
    fn offset_of(&self, lanes: u64) -> i64 {
        (self.base as i64).wrapping_add((self.offsets[first_lane(lanes)] as i32).into())
    }
}

/// Each lane's 32-bit offset.
#[inline(always)]
pub(super) fn narrow_addresses(offsets: &mut Row, wave: &Wave, vector: Option<Vgpr>, scalar: u32) {
    match vector.map(|register| wave.row(register)) {
        Some(vector) => row::fill(offsets, wave.exec(), |lane| vector[lane].wrapping_add(scalar)),
        None => row::fill(offsets, wave.exec(), |_| scalar),
    }
}

/// Each lane's 64-bit address.
#[inline(always)]
pub(super) fn wide_addresses(
    [low, high]: &mut Addresses,
    mask: u64,
    vector: &Row,
    upper: impl Fn(usize) -> u32,
    scalar: u64,
) {
    row::fill(low, mask, |lane| vector[lane].wrapping_add(scalar as u32));
    row::fill(high, mask, |lane| {
        upper(lane)
            .wrapping_add((scalar >> 32) as u32)
            .wrapping_add((low[lane] < scalar as u32).into())
    });
}

/// An access on its way through the hardware's counters.
pub(super) struct Request<'r> {
    pub access: &'r Access,
    /// For LDS, and for other memory.
    tickets: [Option<Ticket>; 2],
}

impl<'a> Executor<'_, 'a> {
    /// Counts the request as an access to LDS or to other memory, unless it has been.
    #[inline(always)]
    pub(super) fn ticket(&mut self, request: &mut Request<'_>, is_lds: bool) -> Ticket {
        let counter = if is_lds { Counter::Lds } else { request.access.counter };
        let ticket = &mut request.tickets[usize::from(!is_lds)];
        *ticket.get_or_insert_with(|| self.wave.flight.issue(counter))
    }

    #[inline(always)]
    fn check_alignment(&self, part: &Part<'_>) -> Executed {
        let Transfer::Atomic(atomic) = part.transfer else { return Ok(()) };
        let lanes @ 1.. = row::select(part.offsets, part.mask, |at| at & (atomic.bytes - 1) != 0)
        else {
            return Ok(());
        };
        let (what, offset) = (part.transfer.describe(), part.offset_of(lanes));
        let message = format!("{what} at byte {offset} is misaligned");
        Err(self.fault(lanes, Cause::OutOfBounds.because(message)))
    }

    #[inline(always)]
    fn in_lds(&mut self, part: &Part<'_>, ticket: Ticket) -> Executed {
        let lds = self.lds;
        if let lanes @ 1.. = part.beyond(lds.object.len as u32) {
            let finding = outside(&part.transfer.describe(), &lds.object, part.offset_of(lanes));
            return Err(self.fault(lanes, finding));
        }
        self.check_alignment(part)?;
        self.in_shared(part, lds, ticket)
    }

    /// Keeps the lanes that may go to the allocation in which the first is at `offset`.
    #[inline(always)]
    fn narrow_to(&self, part: &mut Part<'_>, allocation: &Allocation, offset: i64) -> Executed {
        let (object, bytes) = (&allocation.object, part.transfer.bytes());
        if !object.contains(offset, bytes) {
            return Err(self.fault(part.mask, outside(&part.transfer.describe(), object, offset)));
        }
        let writes = !matches!(part.transfer, Transfer::Load(..));
        let lowest = if writes { allocation.writable_from } else { 0 };
        if writes && (object.read_only || (offset as u64) < lowest) {
            let (what, place) = (part.transfer.describe(), object.describe(offset));
            let message = format!("{what} in {place}, which is read-only");
            return Err(self.fault(part.mask, Cause::Fault.because(message).about(place)));
        }
        let base = offset - i64::from(part.offsets[first_lane(part.mask)]);
        let [low, high] = [lowest, object.len - u64::from(bytes)]
            .map(|limit| (limit as i64 - base).clamp(0, u32::MAX.into()) as u32);
        part.base = base as u64;
        part.mask ^=
            row::exceptions(part.offsets, part.mask, |at| at.wrapping_sub(low) > high - low);
        self.check_alignment(part)
    }

    #[inline(always)]
    pub(super) fn in_scratch(&mut self, part: &Part<'_>, ticket: Ticket) -> Executed {
        let (lanes, len) = (part.beyond(self.wave.scratch.len), self.wave.scratch.len);
        if lanes != 0 {
            let (what, offset) = (part.transfer.describe(), part.offset_of(lanes));
            let message =
                format!("{what} in the stack at byte {offset} is outside its {len} bytes");
            let finding = match self.dispatch.descriptor.has_dynamic_stack && offset >= 0 {
                true => Cause::Fault.because(format!("stack overflow: {message}")),
                false => Cause::OutOfBounds.because(message),
            };
            return Err(self.fault(lanes, finding));
        }
        if let Transfer::Atomic(_) = part.transfer {
            let finding = Cause::Fault.because("the hardware has no atomics on the stack");
            return Err(self.fault(part.mask, finding));
        }
        part.with_scratch(self.wave);
        if self.wave.taints.filter != 0 || !self.wave.taints.stack.is_empty() {
            self.move_stack_taints(part);
        }
        self.expect_data(part.transfer, part.mask, ticket);
        Ok(())
    }

    /// Notes that what a transfer loads into those lanes is on its way.
    #[inline(always)]
    pub(super) fn expect_data(&mut self, transfer: &Transfer, mask: u64, ticket: Ticket) {
        if let Some(registers) = transfer.loaded() {
            self.wave.flight.add_load(ticket, self.site, registers, mask);
        }
    }

    /// Without architected scratch, only a kernel's own set-up code leads to a wave's stack.
    #[inline(always)]
    fn check_flat_scratch(&self) -> Executed {
        if self.wave.pair(named::FLAT_SCRATCH) == STACK_APERTURE {
            return Ok(());
        }
        Err(self.fault(0, Cause::Fault.because("FLAT_SCRATCH does not point at the wave's stack")))
    }

    /// The hardware chooses between LDS, the stack and global memory before it adds the offset.
    #[inline(always)]
    fn check_apertures(&self, access: &Access, first: Vgpr, [low, high]: &Addresses) -> Executed {
        let (mut carries, upper, mask) =
            ([0; MAX_LANES], self.wave.row(first + 1), self.wave.exec());
        row::fill(&mut carries, mask, |lane| high[lane] ^ upper[lane]);
        for lane in lanes(row::exceptions(&carries, mask, |carry| carry != 0)) {
            let memory = match address::locate(join(low[lane], high[lane])) {
                (Region::Lds, 0..=0xffff_ffff) => "LDS",
                (Region::Stack, 0..=0xffff_ffff) => "the stack",
                _ => continue,
            };
            let (offset, transfer) = &access.transfers[0];
            let message = format!(
                "{} is meant for {memory}, but goes to global memory, since its address is outside the aperture until the offset of {offset} is added",
                transfer.describe()
            );
            return Err(self.fault(1 << lane, Cause::OutOfBounds.because(message)));
        }
        Ok(())
    }

    /// Makes a transfer in the lanes of `mask`, at 64-bit addresses.
    #[inline(always)]
    pub(super) fn at_addresses(
        &mut self,
        request: &mut Request<'_>,
        transfer: &Transfer,
        [offsets, high]: &Addresses,
        mut mask: u64,
    ) -> Executed {
        let Access { address, coherent, .. } = *request.access;
        let is_flat = matches!(address, Address::Flat(_));
        // Lanes that go to one piece of memory are served together, and usually all of them do.
        while mask != 0 {
            let lane = first_lane(mask);
            let alike = mask ^ row::exceptions(high, mask, |other| other != high[lane]);
            let mut part = Part { transfer, coherent, offsets, base: 0, mask: alike };
            let address = join(offsets[lane], high[lane]);
            match address::locate(address) {
                (Region::Stack, 0..=0xffff_ffff) if is_flat => {
                    self.check_flat_scratch()?;
                    let ticket = self.ticket(request, false);
                    self.in_scratch(&part, ticket)?;
                }
                (Region::Lds, 0..=0xffff_ffff) if is_flat => {
                    let ticket = self.ticket(request, true);
                    self.in_lds(&part, ticket)?;
                }
                (Region::Lds, offset) if is_flat => {
                    let finding = outside(&transfer.describe(), &self.lds.object, offset);
                    return Err(self.fault(alike, finding));
                }
                _ => {
                    let Some((allocation, offset)) = self.dispatch.object_near(address) else {
                        return Err(self.fault(alike, unmapped(&transfer.describe(), address)));
                    };
                    self.narrow_to(&mut part, allocation, offset)?;
                    let ticket = self.ticket(request, false);
                    self.in_shared(&part, allocation, ticket)?;
                }
            }
            mask &= !part.mask;
        }
        Ok(())
    }

    /// The second half of a load to LDS, whose data is in registers that no instruction can name.
    fn copy_to_lds(&mut self, request: &mut Request<'_>) -> Executed {
        let (offset, Transfer::Load(staged, element)) = request.access.transfers[0] else {
            return Ok(());
        };
        let element = Element { bytes: element.bytes.max(4), signed: false, field: Field::WORD };
        let start = (self.wave.word(named::M0) & 0x3ffff).wrapping_add_signed(offset);
        let stride = element.bytes.next_power_of_two();
        let offsets = &std::array::from_fn(|lane| start.wrapping_add(lane as u32 * stride));
        let (transfer, mask) = (&Transfer::Store(staged, element), self.wave.exec());
        let ticket = self.ticket(request, false);
        self.in_lds(&Part { transfer, coherent: false, offsets, base: 0, mask }, ticket)
    }

    #[inline(always)]
    pub(super) fn access(&mut self, access: &Access) -> Executed {
        let (mask, request) = (self.wave.exec(), &mut Request { access, tickets: [None; 2] });
        // A flat access takes both counters. On gfx9 it keeps the order only of the one it needs.
        let is_ordered = mask == 0 || self.dispatch.isa().generation > Generation::Gfx9;
        let ticket = match access.address {
            Address::Flat(_) if !is_ordered => None,
            Address::Flat(_) => [true, false].map(|is_lds| Some(self.ticket(request, is_lds)))[1],
            address => Some(self.ticket(request, matches!(address, Address::Lds(_)))),
        };
        if mask == 0 {
            return Ok(());
        }
        let (mut addresses, (offset, transfer)) = ([[0; MAX_LANES]; 2], &access.transfers[0]);
        let part = |transfer, offsets| Part { transfer, coherent: false, offsets, base: 0, mask };
        match (access.address, ticket) {
            (Address::Lds(vector), Some(ticket)) => {
                // A load may overwrite the register that holds its addresses.
                for ((offset, _), offsets) in access.transfers.iter().zip(&mut addresses) {
                    narrow_addresses(offsets, self.wave, Some(vector), *offset as u32);
                }
                for ((_, transfer), offsets) in access.transfers.iter().zip(&addresses) {
                    self.in_lds(&part(transfer, offsets), ticket)?;
                }
            }
            (Address::Scratch(vector, scalar), Some(ticket)) => {
                self.check_flat_scratch()?;
                let scalar = (self.wave.read(scalar) as u32).wrapping_add_signed(*offset);
                narrow_addresses(&mut addresses[0], self.wave, vector, scalar);
                self.in_scratch(&part(transfer, &addresses[0]), ticket)?;
            }
            (Address::Buffer(buffer), Some(ticket)) => self.in_buffer(request, buffer, ticket)?,
            (address, _) => {
                let (wave, offset) = (&*self.wave, i64::from(*offset) as u64);
                match address {
                    Address::Global(vector, Some(base)) => {
                        let scalar = wave.pair(base).wrapping_add(offset);
                        wide_addresses(&mut addresses, mask, wave.row(vector), |_| 0, scalar);
                    }
                    Address::Flat(vector) | Address::Global(vector, None) => {
                        let (lower, upper) = (wave.row(vector), wave.row(vector + 1));
                        wide_addresses(&mut addresses, mask, lower, |lane| upper[lane], offset);
                    }
                    _ => {}
                }
                if let (Address::Flat(vector), 1..) = (address, offset) {
                    self.check_apertures(access, vector, &addresses)?;
                }
                self.at_addresses(request, transfer, &addresses, mask)?;
            }
        }
        if access.to_lds { self.copy_to_lds(request) } else { Ok(()) }
    }
}
