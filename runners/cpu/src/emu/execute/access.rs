//! Works out where each lane's access goes, and whether it may.

use results::{Cause, Finding};

use super::executor::{Executed, Failure};
use super::transfer::Part;
use crate::emu::dispatch::Dispatch;
use crate::emu::instruction::{Access, Address, ScalarLoad, Transfer};
use crate::emu::row::{self, Row, join};
use crate::emu::wave::{Uniform, Vgpr, Wave, named};
use crate::lanes::first_lane;
use crate::machine::Allocation;
use crate::memory::address::{self, Region, STACK_APERTURE};
use crate::memory::{Object, POISON};

#[cold]
fn in_lanes(mask: u64, finding: Finding) -> Box<Failure> {
    Box::new(Failure { finding, lane: Some(first_lane(mask)) })
}

fn fail_in(mask: u64, finding: Finding) -> Executed {
    Err(in_lanes(mask, finding))
}

impl Transfer {
    pub(super) fn bytes(&self) -> u32 {
        match self {
            Self::Load(_, element) | Self::Store(_, element) => element.bytes,
            Self::Atomic(atomic) => atomic.bytes,
        }
    }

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

fn outside(what: &str, object: &Object, offset: i64) -> Finding {
    Cause::OutOfBounds.because(format!(
        "{what} in {} is outside its {} bytes",
        object.describe(offset),
        object.len
    ))
}

fn unmapped(what: &str, address: u64) -> Finding {
    Cause::OutOfBounds.because(format!("{what} at address {address:#x} is outside every buffer"))
}

impl Part<'_> {
    /// The lanes whose access does not end within `len` bytes.
    #[inline(always)]
    fn beyond(&self, len: u32) -> u64 {
        let Some(last) = len.checked_sub(self.transfer.bytes()) else { return self.mask };
        row::select(self.offsets, self.mask, |offset| offset > last)
    }

    /// The signed offset of the first of those lanes.
    fn offset_of(&self, lanes: u64) -> i64 {
        (self.base as i64).wrapping_add((self.offsets[first_lane(lanes)] as i32).into())
    }

    #[inline(always)]
    fn check_alignment(&self) -> Executed {
        let Transfer::Atomic(atomic) = self.transfer else { return Ok(()) };
        match row::select(self.offsets, self.mask, |offset| offset & (atomic.bytes - 1) != 0) {
            0 => Ok(()),
            lanes => {
                let message = format!(
                    "{} at byte {} is misaligned",
                    self.transfer.describe(),
                    self.offset_of(lanes)
                );
                fail_in(lanes, Cause::OutOfBounds.because(message))
            }
        }
    }

    #[inline(always)]
    fn in_lds(&self, lds: &Object, wave: &mut Wave) -> Executed {
        match self.beyond(lds.len as u32) {
            0 => self.check_alignment()?,
            lanes => {
                return fail_in(
                    lanes,
                    outside(&self.transfer.describe(), lds, self.offset_of(lanes)),
                );
            }
        }
        self.with_object(lds, wave);
        Ok(())
    }

    /// Keeps the lanes that may go to the allocation in which the first is at `offset`.
    #[inline(always)]
    fn narrow_to(&mut self, allocation: &Allocation, offset: i64) -> Executed {
        let (object, bytes) = (&allocation.object, self.transfer.bytes());
        if !object.contains(offset, bytes) {
            return fail_in(self.mask, outside(&self.transfer.describe(), object, offset));
        }
        let writes = !matches!(self.transfer, Transfer::Load(..));
        let lowest = if writes { allocation.writable_from } else { 0 };
        if writes && (object.read_only || (offset as u64) < lowest) {
            let (what, place) = (self.transfer.describe(), object.describe(offset));
            let message = format!("{what} in {place}, which is read-only");
            return fail_in(self.mask, Cause::Fault.because(message));
        }
        let base = offset - i64::from(self.offsets[first_lane(self.mask)]);
        let [low, high] = [lowest, object.len - u64::from(bytes)]
            .map(|limit| (limit as i64 - base).clamp(0, u32::MAX.into()) as u32);
        self.base = base as u64;
        self.mask = row::select(self.offsets, self.mask, |at| at.wrapping_sub(low) <= high - low);
        Ok(())
    }

    #[inline(always)]
    fn in_scratch(&self, dispatch: &Dispatch<'_>, wave: &mut Wave) -> Executed {
        let (lanes, len) = (self.beyond(wave.scratch.len), wave.scratch.len);
        if lanes != 0 {
            let (what, offset) = (self.transfer.describe(), self.offset_of(lanes));
            let message =
                format!("{what} in the stack at byte {offset} is outside its {len} bytes");
            return fail_in(
                lanes,
                match dispatch.descriptor.has_dynamic_stack && offset >= 0 {
                    true => Cause::Fault.because(format!("stack overflow: {message}")),
                    false => Cause::OutOfBounds.because(message),
                },
            );
        }
        if let Transfer::Atomic(_) = self.transfer {
            return fail_in(
                self.mask,
                Cause::Fault.because("the hardware has no atomics on the stack"),
            );
        }
        self.with_scratch(wave);
        Ok(())
    }
}

/// Each lane's 32-bit offset.
#[inline(always)]
fn narrow_addresses(offsets: &mut Row, wave: &Wave, vector: Option<Vgpr>, scalar: u32) {
    match vector.map(|register| wave.row(register)) {
        Some(vector) => row::fill(offsets, wave.exec(), |lane| vector[lane].wrapping_add(scalar)),
        None => row::fill(offsets, wave.exec(), |_| scalar),
    }
}

/// Each lane's 64-bit address.
#[inline(always)]
fn wide_addresses(
    [low, high]: &mut [Row; 2],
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

/// Without architected scratch, only a kernel's own set-up code leads to a wave's stack.
#[inline(always)]
fn check_flat_scratch(wave: &Wave) -> Result<(), Finding> {
    if wave.pair(named::FLAT_SCRATCH) == STACK_APERTURE {
        return Ok(());
    }
    Err(Cause::Fault.because("FLAT_SCRATCH does not point at the wave's stack"))
}

/// Memory that all of a part's lanes go to.
#[derive(Clone, Copy)]
enum Space<'a> {
    Global(&'a Allocation),
    Lds,
    Scratch,
}

impl Access {
    /// Works out the lanes' addresses, and gives the space unless those decide it.
    #[inline(always)]
    fn locate<'a>(
        &self,
        wave: &Wave,
        dispatch: &Dispatch<'_>,
        addresses: &mut [Row; 2],
    ) -> Result<Option<Space<'a>>, Finding> {
        let (mask, offset) = (wave.exec(), self.transfers[0].0);
        let (vector, scalar) = match self.address {
            Address::Lds(vector) => {
                for ((offset, _), offsets) in self.transfers.iter().zip(addresses) {
                    narrow_addresses(offsets, wave, Some(vector), *offset as u32);
                }
                return Ok(Some(Space::Lds));
            }
            Address::Global(vector, Some(base)) => {
                let scalar = wave.pair(base).wrapping_add_signed(offset.into());
                wide_addresses(addresses, mask, wave.row(vector), |_| 0, scalar);
                return Ok(None);
            }
            Address::Flat(vector) | Address::Global(vector, None) => {
                let (upper, scalar) = (wave.row(vector + 1), i64::from(offset) as u64);
                wide_addresses(addresses, mask, wave.row(vector), |lane| upper[lane], scalar);
                return Ok(None);
            }
            Address::Scratch(vector, scalar) => {
                check_flat_scratch(wave)?;
                (vector, wave.read(scalar) as u32)
            }
            Address::Buffer(vector, scalar, resource) => {
                dispatch.check_scratch_resource([wave.pair(resource), wave.pair(resource + 2)])?;
                (vector, (wave.read(scalar) as i32 >> wave.all_lanes.count_ones().ilog2()) as u32)
            }
        };
        narrow_addresses(&mut addresses[0], wave, vector, scalar.wrapping_add_signed(offset));
        Ok(Some(Space::Scratch))
    }

    /// The space of lanes whose addresses all have the high word of `address`.
    #[inline(always)]
    fn space_at<'a>(
        &self,
        address: u64,
        part: &mut Part<'_>,
        wave: &Wave,
        dispatch: &'a Dispatch<'_>,
        lds: &'a Object,
    ) -> Result<Space<'a>, Box<Failure>> {
        let is_flat = matches!(self.address, Address::Flat(_));
        let (what, mask) = (|| part.transfer.describe(), part.mask);
        match address::locate(address) {
            (Region::Stack, offset) if is_flat && offset >> 32 == 0 => {
                check_flat_scratch(wave)?;
                Ok(Space::Scratch)
            }
            (Region::Lds, offset) if is_flat && offset >> 32 == 0 => Ok(Space::Lds),
            (Region::Lds, offset) if is_flat => Err(in_lanes(mask, outside(&what(), lds, offset))),
            _ => {
                let found = dispatch.object_near(address);
                let (allocation, offset) =
                    found.ok_or_else(|| in_lanes(mask, unmapped(&what(), address)))?;
                part.narrow_to(allocation, offset).map(|()| Space::Global(allocation))
            }
        }
    }

    #[inline(always)]
    pub(super) fn execute(
        &self,
        wave: &mut Wave,
        dispatch: &Dispatch<'_>,
        lds: &Object,
        addresses: &mut [Row; 2],
    ) -> Executed {
        if wave.exec() == 0 {
            return Ok(());
        }
        let known_space = self.locate(wave, dispatch, addresses)?;
        for ((_, transfer), offsets) in self.transfers.iter().zip(&*addresses) {
            // Lanes that go to one piece of memory are served together, and usually all of them do.
            let mut waiting = wave.exec();
            while waiting != 0 {
                let (mut part, lane) =
                    (Part { transfer, offsets, base: 0, mask: waiting }, first_lane(waiting));
                let address = join(offsets[lane], addresses[1][lane]);
                let space = match known_space {
                    Some(space) => space,
                    None => {
                        part.mask =
                            row::select(&addresses[1], waiting, |high| high == addresses[1][lane]);
                        self.space_at(address, &mut part, wave, dispatch, lds)?
                    }
                };
                waiting &= !part.mask;
                let allocation = match space {
                    Space::Global(allocation) => allocation,
                    Space::Lds => {
                        part.in_lds(lds, wave)?;
                        continue;
                    }
                    Space::Scratch => {
                        part.in_scratch(dispatch, wave)?;
                        continue;
                    }
                };
                let object = &allocation.object;
                let synchronises = self.coherent || matches!(transfer, Transfer::Atomic(_));
                let _guard =
                    (synchronises && dispatch.is_concurrent).then(|| object.lock_atomics());
                part.check_alignment()?;
                if !matches!(transfer, Transfer::Load(..)) {
                    dispatch.attempt.before_store(
                        allocation,
                        part.mask,
                        part.offset(),
                        transfer.bytes(),
                    );
                }
                part.with_object(object, wave);
                if synchronises && let Some(register) = transfer.loaded() {
                    wave.polls.note(address ^ u64::from(wave.row(register)[lane]).rotate_right(16));
                }
            }
        }
        Ok(())
    }
}

impl ScalarLoad {
    pub(super) fn execute(&self, wave: &mut Wave, dispatch: &Dispatch<'_>) -> Executed {
        let index = match self.index {
            Uniform::Register(register) => wave.word(register).into(),
            Uniform::Constant(offset) => offset,
        };
        let (bytes, size) = (self.element.bytes, self.element.bytes.min(4));
        let address = wave.pair(self.base).wrapping_add(index).wrapping_add_signed(self.offset)
            & !u64::from(size - 1);
        let what = || format!("a scalar load of {bytes} bytes");
        let (Allocation { object, .. }, offset) =
            dispatch.object_near(address).ok_or_else(|| unmapped(&what(), address))?;
        // The back end widens an aligned load to a whole word or to a power of two.
        let needed = match bytes {
            4 => 1,
            8 | 16 | 32 | 64 if address.is_multiple_of(bytes.into()) => bytes / 2 + 1,
            _ => bytes,
        };
        if !object.contains(offset, needed) {
            return Err(outside(&what(), object, offset).into());
        }
        for (register, offset) in
            (self.destination..).zip((offset as u64..).step_by(4)).take(self.element.words())
        {
            let word =
                if offset < object.len { object.store.read(offset, size) as u32 } else { POISON };
            wave.set_word(register, self.element.extend(word));
        }
        Ok(())
    }
}
