//! Loads, stores and block copies: finding the memory, and moving values and their taints.

use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;

use lowering::ir::SyncScope;

use super::step::{Cpu, Stop};
use crate::arith::int::ones;
use crate::check::{Footprint, Kind, Order, Origin, Spaces, Taint};
use crate::lanes::{MAX_LANES, first_lane, for_lanes, lanes, lanes_where, vectorised};
use crate::machine::Allocation;
use crate::memory::PADDING;
use crate::memory::address::{self, Region};
use crate::sim::formula::Lanes;
use crate::sim::program::{Access, Reach, Row, slot};

/// A volatile access passes on what fences order, as a relaxed atomic does.
const VOLATILE: Order =
    Order { acquires: false, releases: false, scope: SyncScope::Device, spaces: Spaces::ALL };

/// Where the first of some lanes points, and which others point there too.
pub(super) enum Target<'s, 'o> {
    Shared(&'s Allocation, Footprint<'o>),
    /// These lanes each point into their own stack.
    Stacks(u64),
}

impl Access {
    #[inline(always)]
    pub(super) fn flat(&self, pointer: u64) -> u64 {
        (pointer.wrapping_add(self.offset) & self.pointer_mask).wrapping_add(self.reach.aperture())
    }
}

impl<'s, 'a: 's> Cpu<'s, 'a> {
    /// Checks the bounds of an access, and calls `visit` for each piece of memory that it reaches.
    #[inline(always)]
    pub(super) fn for_targets(
        &mut self,
        access: &Access,
        kind: Kind,
        pointer: Row,
        mut mask: u64,
        mut visit: impl FnMut(&mut Self, Target<'s, '_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        if let Some((lane, taint)) = self.wave.registers.first_taint(pointer, mask) {
            return Err(self.misuse(lane, taint, "computes an address from"));
        }
        let mut offsets = [0; MAX_LANES];
        while mask != 0 {
            let target = self.target(access, kind, pointer, mask, &mut offsets)?;
            let (Target::Shared(_, Footprint { mask: done, .. }) | Target::Stacks(done)) = target;
            visit(self, target)?;
            mask &= !done;
        }
        Ok(())
    }

    /// The LDS variable or the global object that an address is in or near, and the distance from
    /// its start.
    #[inline(always)]
    pub(super) fn shared_memory(&self, reach: Reach, flat: u64) -> Option<(&'s Allocation, i64)> {
        let ((region, offset), is_flat) = (address::locate(flat), reach == Reach::Flat);
        if reach == Reach::Lds || (is_flat && region == Region::Lds) {
            let (slot, offset) = slot::locate(offset);
            let is_variable = |memory: &&Allocation| !memory.object.name.is_empty();
            return Some((
                self.lds.get(slot).filter(is_variable).filter(|_| region == Region::Lds)?,
                offset,
            ));
        }
        let is_global = reach != Reach::Stack && region != Region::Lds && region != Region::Stack;
        self.grid.attempt.memory.near(Some(flat).filter(|_| is_global)?)
    }

    fn target<'o>(
        &self,
        access: &Access,
        kind: Kind,
        pointer: Row,
        mask: u64,
        offsets: &'o mut Lanes,
    ) -> Result<Target<'s, 'o>, Stop> {
        let (registers, first) = (&self.wave.registers, first_lane(mask));
        let flat = access.flat(registers.lane(pointer, first));
        let Some((memory, offset)) = self.shared_memory(access.reach, flat) else {
            let is_local = |pointer| address::locate(access.flat(pointer)).0 == Region::Stack;
            return match registers.uniform(pointer) {
                _ if address::locate(flat).0 != Region::Stack || access.reach == Reach::Global => {
                    Err(self.stray(first, access, kind, flat))
                }
                Some(_) => Ok(Target::Stacks(mask)),
                None => Ok(Target::Stacks(lanes_where(mask, |lane| {
                    is_local(registers.lane(pointer, lane))
                }))),
            };
        };
        let (object, misalignment) = (&memory.object, u64::from(access.alignment - 1));
        if !object.contains(offset, access.size)
            || offset as u64 & misalignment != 0
            || (kind.writes() && object.read_only)
            || memory.flaw.is_some()
        {
            return Err(self.refuse(first, access, kind, memory, offset));
        }
        let (start, last) = (flat.wrapping_sub(offset as u64), object.len - u64::from(access.size));
        let (pointers, access) = (registers.get(pointer), *access);
        let (outside, all_bits) = vectorised(
            #[inline(always)]
            || {
                let (mut outside, mut all_bits) = (0, 0);
                for_lanes(mask, |lane| {
                    let offset = access.flat(pointers[lane]).wrapping_sub(start);
                    offsets[lane] = offset;
                    outside |= last.wrapping_sub(offset);
                    all_bits |= offset;
                });
                (outside, all_bits)
            },
        );
        let mut mask = mask;
        if (outside | all_bits) >> 63 != 0 || all_bits & misalignment != 0 {
            mask = lanes_where(mask, |lane| {
                offsets[lane] <= last && offsets[lane] & misalignment == 0
            });
        }
        Ok(Target::Shared(memory, Footprint { mask, offsets, size: access.size }))
    }

    #[inline(never)]
    pub(super) fn load(
        &mut self,
        access: &Access,
        out: Row,
        pointer: Row,
        mask: u64,
    ) -> Result<(), Stop> {
        self.for_targets(access, Kind::Read, pointer, mask, |cpu, target| match target {
            Target::Shared(memory, footprint) => {
                cpu.load_shared(memory, footprint, access.is_volatile, out)
            }
            Target::Stacks(mask) => cpu.load_local(access, out, pointer, mask),
        })
    }

    #[inline]
    pub(super) fn set_lane(&mut self, out: Row, lane: usize, value: u64, taint: Taint) {
        self.wave.registers.set_lane(out, lane, value);
        if taint.bits != 0 {
            self.wave.registers.add_taint(out, lane, taint);
        }
    }

    fn load_shared(
        &mut self,
        memory: &Allocation,
        footprint: Footprint<'_>,
        is_volatile: bool,
        out: Row,
    ) -> Result<(), Stop> {
        let (Footprint { mask, offsets, size }, store) = (footprint, &memory.object.store);
        let registers = &mut self.wave.registers;
        let undefined = match size {
            8 => registers.set::<u64, _>(out, mask, 64, |row| store.gather(mask, offsets, 8, row)),
            _ => {
                registers.set::<u32, _>(out, mask, 32, |row| store.gather(mask, offsets, size, row))
            }
        };
        if undefined || memory.is_uncertain.load(Relaxed) {
            for lane in lanes(mask) {
                let taint = self.stored_taint(memory, offsets[lane], size);
                self.wave.registers.add_taint(out, lane, taint);
            }
        }
        if is_volatile {
            self.note_poll(footprint, out);
            let lanes = (self.wave.index, mask);
            self.checks.acquire_from(lanes, VOLATILE, memory.id, |lane| offsets[lane])?;
        }
        if memory.object.read_only {
            Ok(())
        } else {
            self.check_races(memory, footprint, Kind::Read, is_volatile, out)
        }
    }

    /// The taint of what is in memory.
    pub(super) fn stored_taint(&self, memory: &Allocation, offset: u64, size: u32) -> Taint {
        if memory.is_uncertain.load(Relaxed) {
            return self.taint(ones(8 * size), Origin::Unsampled);
        }
        let store = &memory.object.store;
        let bits = if store.may_be_undefined() { store.undefined(offset, size) } else { 0 };
        self.taint(
            bits,
            Origin::Memory {
                memory: memory.id,
                offset: offset + u64::from(bits.trailing_zeros() / 8),
            },
        )
    }

    pub(super) fn note_poll(&mut self, footprint: Footprint<'_>, values: Row) {
        let (values, mut hasher) =
            (self.wave.registers.get(values), rustc_hash::FxHasher::default());
        (self.strand.pc, footprint.mask).hash(&mut hasher);
        lanes(footprint.mask)
            .for_each(|lane| (footprint.offsets[lane], values[lane]).hash(&mut hasher));
        self.wave.polls.note(hasher.finish());
        self.wave.has_polled = true;
    }

    pub(super) fn store(
        &mut self,
        access: &Access,
        pointer: Row,
        value: Row,
        mask: u64,
    ) -> Result<(), Stop> {
        self.for_targets(access, Kind::Write, pointer, mask, |cpu, target| match target {
            Target::Shared(memory, footprint) => {
                cpu.store_shared(memory, footprint, access.is_volatile, value)
            }
            Target::Stacks(mask) => cpu.store_local(access, pointer, value, mask),
        })
    }

    fn store_shared(
        &mut self,
        memory: &Allocation,
        footprint: Footprint<'_>,
        is_volatile: bool,
        value: Row,
    ) -> Result<(), Stop> {
        self.forbid_bypass("store")?;
        self.check_races(memory, footprint, Kind::Write, is_volatile, value)?;
        self.common.has_progressed |= memory.id.is_global_data();
        let Footprint { mask, offsets, size } = footprint;
        if is_volatile {
            let lanes = (self.wave.index, mask);
            self.checks.release_into(lanes, VOLATILE, memory.id, |lane| offsets[lane], false)?;
        }
        self.grid.attempt.before_store(memory, mask, |lane| offsets[lane], size);
        memory.object.store.scatter(mask, offsets, size, self.wave.registers.view(value));
        let registers = &self.wave.registers;
        lanes(registers.tainted_lanes(value, mask)).try_for_each(|lane| {
            self.store_taint(memory, lane, offsets[lane], size, registers.taint(value, lane))
        })
    }

    /// Leaves a taint in memory that other threads can see.
    pub(super) fn store_taint(
        &self,
        memory: &Allocation,
        lane: usize,
        offset: u64,
        size: u32,
        taint: Taint,
    ) -> Result<(), Stop> {
        match taint.origin {
            _ if taint.bits == 0 => memory.object.store.set_undefined(offset, size, 0),
            Origin::Race(_) => return Err(self.misuse(lane, taint, "stores")),
            Origin::Unsampled => memory.is_uncertain.store(true, Relaxed),
            _ => {
                memory.object.store.set_undefined(offset, size, taint.bits);
                let bytes = offset..offset + u64::from(size);
                if let Some(first) = memory.object.store.undefined_bytes(bytes).next() {
                    memory.add_note(first, || self.undefined_store(lane, taint));
                }
            }
        }
        Ok(())
    }

    /// A pointer that is out of bounds is left for the store that follows to report.
    pub(super) fn pad(&mut self, access: &Access, pointer: Row) {
        _ = self.for_targets(access, Kind::Write, pointer, self.strand.mask, |cpu, target| {
            let (store, Footprint { mask, offsets, size }) = match target {
                Target::Shared(memory, footprint) => (&memory.object.store, footprint),
                Target::Stacks(mask) => return cpu.pad_local(access, pointer, mask),
            };
            for lane in lanes(if store.may_be_undefined() { mask } else { 0 }) {
                let bytes = offsets[lane]..offsets[lane] + u64::from(size);
                for offset in bytes.filter(|&offset| store.undefined(offset, 1) == 0xff) {
                    store.write(offset, 1, PADDING.into());
                }
            }
            Ok(())
        });
    }

    /// `memmove` or `memset` of any length, as loads and stores of the access's size.
    pub(super) fn transfer(
        &mut self,
        to: &Access,
        from: Option<&Access>,
        [destination, source, bytes]: [Row; 3],
    ) -> Result<(), Stop> {
        self.require_clean(bytes, "takes a length from")?;
        self.require_clean(destination, "computes an address from")?;
        from.map_or(Ok(()), |_| self.require_clean(source, "computes an address from"))?;
        let (registers, mask) = (&self.wave.registers, self.strand.mask);
        let (targets, sources, lens) =
            (registers.get(destination), registers.get(source), registers.get(bytes));
        let size = 1
            << lanes(mask)
                .fold(to.size.into(), |bits: u64, lane| bits | lens[lane])
                .trailing_zeros();
        let goes_down = |lane: usize| {
            from.is_some_and(|from| {
                to.flat(targets[lane]).wrapping_sub(from.flat(sources[lane])) < lens[lane]
            })
        };
        let piece = |access: &Access| Access { size, alignment: size, ..*access };
        let (pointer, carried) = (Row::absolute(0), Row::absolute(1));
        for done in (0..).step_by(size as usize) {
            let mask = lanes_where(mask, |lane| done < lens[lane]);
            if mask == 0 {
                break;
            }
            let point = |cpu: &mut Self, starts: &Lanes| {
                let row = cpu.wave.registers.overwrite(pointer, mask);
                for_lanes(mask, |lane| {
                    row[lane] = starts[lane].wrapping_add(if goes_down(lane) {
                        lens[lane] - u64::from(size) - done
                    } else {
                        done
                    })
                });
            };
            if let Some(from) = from {
                point(self, &sources);
                self.load(&piece(from), carried, pointer, mask)?;
            }
            point(self, &targets);
            self.store(&piece(to), pointer, if from.is_some() { carried } else { source }, mask)?;
        }
        Ok(())
    }
}
