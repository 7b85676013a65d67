//! Works out where each lane's access goes, and whether it may.

use super::executor::{Executed, Failure};
use super::transfer::Part;
use crate::emu::dispatch::Dispatch;
use crate::emu::instruction::{Access, Address, ScalarLoad, Transfer};
use crate::emu::row::{self, POISON, Row, join};
use crate::emu::wave::{Uniform, Vgpr, Wave, named};
use crate::lanes::first_lane;
use crate::memory::Object;
use crate::memory::address::{self, Region, STACK_APERTURE};
use crate::{Finding, FindingKind};

fn fail_in(mask: u64, finding: Finding) -> Executed {
    Err(Box::new(Failure { finding, lane: Some(first_lane(mask)) }))
}

impl Transfer {
    pub(super) fn bytes(&self) -> u32 {
        match self {
            Self::Load(_, element) | Self::Store(_, element) => element.bytes,
            Self::Atomic(atomic) => atomic.bytes,
        }
    }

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
    FindingKind::OutOfBounds.because(format!(
        "{what} in {} is outside its {} bytes",
        object.describe(offset),
        object.len
    ))
}

fn unmapped(what: &str, address: u64) -> Finding {
    FindingKind::OutOfBounds
        .because(format!("{what} at address {address:#x} is outside every buffer"))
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
        (self.offsets[first_lane(lanes)] as i32).into()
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
                fail_in(lanes, FindingKind::OutOfBounds.because(message))
            }
        }
    }

    #[inline(always)]
    fn in_object(&self, object: &Object, wave: &mut Wave) -> Executed {
        match self.beyond(object.len.try_into().unwrap_or(u32::MAX)) {
            0 => self.check_alignment()?,
            lanes => {
                return fail_in(
                    lanes,
                    outside(&self.transfer.describe(), object, self.offset_of(lanes)),
                );
            }
        }
        self.with_object(object, wave);
        Ok(())
    }

    fn in_scratch(&self, dispatch: &Dispatch<'_>, wave: &mut Wave) -> Executed {
        let (lanes, len) = (self.beyond(wave.scratch.len), wave.scratch.len);
        if lanes != 0 {
            let (what, offset) = (self.transfer.describe(), self.offset_of(lanes));
            let message =
                format!("{what} in the stack at byte {offset} is outside its {len} bytes");
            return fail_in(
                lanes,
                match dispatch.descriptor.has_dynamic_stack && offset >= 0 {
                    true => FindingKind::Fault.because(format!("stack overflow: {message}")),
                    false => FindingKind::OutOfBounds.because(message),
                },
            );
        }
        if let Transfer::Atomic(_) = self.transfer {
            return fail_in(
                self.mask,
                FindingKind::Fault.because("the hardware has no atomics on the stack"),
            );
        }
        self.with_scratch(wave);
        Ok(())
    }

    /// For lanes whose addresses all have the high word of `address`.
    #[inline(always)]
    fn in_global(
        &self,
        address: u64,
        coherent: bool,
        dispatch: &Dispatch<'_>,
        wave: &mut Wave,
    ) -> Executed {
        let Some((object, offset)) = dispatch.object_near(address) else {
            return fail_in(self.mask, unmapped(&self.transfer.describe(), address));
        };
        if offset >> 32 != 0 {
            return fail_in(self.mask, outside(&self.transfer.describe(), object, offset));
        }
        if !matches!(self.transfer, Transfer::Load(..)) {
            let lanes = dispatch.read_only_lanes(object, self.offsets, self.mask);
            if lanes != 0 {
                let (what, place) =
                    (self.transfer.describe(), object.describe(self.offset_of(lanes)));
                return fail_in(
                    lanes,
                    FindingKind::Fault.because(format!("{what} in {place}, which is read-only")),
                );
            }
        }
        let is_atomic = coherent || matches!(self.transfer, Transfer::Atomic(_));
        let _guard = (is_atomic && dispatch.is_concurrent).then(|| object.lock_atomics());
        self.in_object(object, wave)?;
        if let (true, Some(register)) = (is_atomic, self.transfer.loaded()) {
            let value = wave.row(register)[first_lane(self.mask)];
            wave.polls.note(address, value);
        }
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
fn check_stack_base(base: u64, holder: &str) -> Result<(), Finding> {
    if base == STACK_APERTURE {
        return Ok(());
    }
    Err(FindingKind::Fault.because(format!("{holder} does not point at the wave's stack")))
}

impl Access {
    pub(super) fn execute(
        &self,
        wave: &mut Wave,
        dispatch: &Dispatch<'_>,
        lds: &Object,
        addresses: &mut [Row; 2],
    ) -> Executed {
        let mask = wave.exec();
        let (Some((offset, transfer)), true) = (self.transfers.first(), mask != 0) else {
            return Ok(());
        };
        let (vector, scalar) = match self.address {
            Address::Lds(vector) => {
                for ((offset, _), offsets) in self.transfers.iter().zip(&mut *addresses) {
                    narrow_addresses(offsets, wave, Some(vector), *offset as u32);
                }
                let mut parts = self.transfers.iter().zip(&*addresses);
                return parts.try_for_each(|((_, transfer), offsets)| {
                    Part { transfer, offsets, mask }.in_object(lds, wave)
                });
            }
            Address::Global(vector, Some(base)) => {
                let scalar = wave.pair(base).wrapping_add_signed((*offset).into());
                wide_addresses(addresses, mask, wave.row(vector), |_| 0, scalar);
                return self.by_region(transfer, addresses, wave, dispatch, lds);
            }
            Address::Flat(vector) | Address::Global(vector, None) => {
                let upper = wave.row(vector + 1);
                wide_addresses(
                    addresses,
                    mask,
                    wave.row(vector),
                    |lane| upper[lane],
                    i64::from(*offset) as u64,
                );
                return self.by_region(transfer, addresses, wave, dispatch, lds);
            }
            Address::Scratch(vector, scalar) => {
                check_stack_base(wave.pair(named::FLAT_SCRATCH), "FLAT_SCRATCH")?;
                (vector, wave.read(scalar) as u32)
            }
            Address::Buffer(vector, scalar, resource) => {
                dispatch.check_scratch_resource([wave.pair(resource), wave.pair(resource + 2)])?;
                (vector, (wave.read(scalar) as i32 >> wave.all_lanes.count_ones().ilog2()) as u32)
            }
        };
        narrow_addresses(&mut addresses[0], wave, vector, scalar.wrapping_add_signed(*offset));
        Part { transfer, offsets: &addresses[0], mask }.in_scratch(dispatch, wave)
    }

    /// Serves together the lanes that go to one piece of memory, which usually is all of them.
    fn by_region(
        &self,
        transfer: &Transfer,
        [low, high]: &[Row; 2],
        wave: &mut Wave,
        dispatch: &Dispatch<'_>,
        lds: &Object,
    ) -> Executed {
        let (mut waiting, is_flat) = (wave.exec(), matches!(self.address, Address::Flat(_)));
        while waiting != 0 {
            let lane = first_lane(waiting);
            let (address, upper) = (join(low[lane], high[lane]), high[lane]);
            let part = Part {
                transfer,
                offsets: low,
                mask: row::select(high, waiting, |word| word == upper),
            };
            match address::locate(address) {
                (Region::Lds, offset) if is_flat && offset >> 32 == 0 => {
                    part.in_object(lds, wave)?
                }
                (Region::Stack, offset) if is_flat && offset >> 32 == 0 => {
                    check_stack_base(wave.pair(named::FLAT_SCRATCH), "FLAT_SCRATCH")?;
                    part.in_scratch(dispatch, wave)?;
                }
                (Region::Lds, offset) if is_flat => {
                    return fail_in(waiting, outside(&transfer.describe(), lds, offset));
                }
                _ => part.in_global(address, self.coherent, dispatch, wave)?,
            }
            waiting &= !part.mask;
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
        let (object, offset) =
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
