//! Atomic accesses.

use std::sync::atomic::Ordering::Relaxed;

use lowering::ir::SyncScope;

use super::access::Target;
use super::step::{Cpu, Stop};
use crate::check::{Footprint, Kind, Order, Space, Taint};
use crate::lanes::{MAX_LANES, lanes};
use crate::machine::Allocation;
use crate::sim::program::{Access, Atomic, AtomicEffect, Row};
use crate::sim::spread;

impl<'s, 'a: 's> Cpu<'s, 'a> {
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        atomic: &Atomic,
        out: Row,
        [pointer, operand, expected]: [Row; 3],
    ) -> Result<(), Stop> {
        let kind = if matches!(atomic.effect, AtomicEffect::Load) {
            Kind::AtomicRead(atomic.order.scope)
        } else {
            Kind::AtomicWrite(atomic.order.scope)
        };
        let (operands, size) = ([operand, expected], access.size);
        self.for_targets(access, kind, pointer, self.strand.mask, |cpu, target| match target {
            Target::Shared(memory, footprint) => {
                let Footprint { mask, offsets, .. } = footprint;
                for lane in lanes(cpu.wave.registers.tainted_lanes(expected, mask)) {
                    cpu.forgive_seed(lane, memory.id, offsets[lane], size);
                }
                cpu.require_clean_lanes(expected, mask, "compares and swaps on")?;
                if !cpu.checks.follows_order() {
                    return cpu.atomic_shared(memory, footprint, atomic, out, operands);
                }
                // Each lane acquires what the ones before it have released.
                lanes(mask).try_for_each(|lane| {
                    let footprint = Footprint { mask: 1 << lane, offsets, size };
                    cpu.atomic_shared(memory, footprint, atomic, out, operands)
                })
            }
            Target::Stacks(mask) => lanes(mask).try_for_each(|lane| {
                cpu.require_clean_lanes(expected, 1 << lane, "compares and swaps on")?;
                let (spot, mut values) =
                    (cpu.spot(access, kind, pointer, 1 << lane)?, [0; MAX_LANES]);
                cpu.wave.stacks.read(spot, &mut values);
                let (old, old_taint) =
                    (values[lane], cpu.wave.stacks.taint(spot, lane, cpu.strand.pc));
                if let Some(new) = cpu.new_value(&atomic.effect, lane, old, operands) {
                    let taint = cpu.new_taint(&atomic.effect, lane, (old, old_taint), operand);
                    cpu.wave.stacks.write(spot, &[new; MAX_LANES]);
                    cpu.wave.stacks.add_taint(spot, lane, taint);
                }
                cpu.set_lane(out, lane, old, old_taint);
                Ok(())
            }),
        })
    }

    /// NVIDIA's samples put one `__threadfence()` before the atomic that counts finished workgroups,
    /// and none after it. So there, such a fence also makes the next atomic update acquire.
    pub(super) fn fence(&mut self, order: Order) -> Result<(), Stop> {
        if self.program.lanes_are_independent && order.acquires && order.scope == SyncScope::Device
        {
            self.wave.fenced |= self.strand.mask;
        }
        Ok(self.checks.fence(self.wave.index, self.strand.mask, order)?)
    }

    /// What a lane stores, if it stores.
    #[inline(always)]
    fn new_value(
        &self,
        effect: &AtomicEffect,
        lane: usize,
        old: u64,
        [operand, expected]: [Row; 2],
    ) -> Option<u64> {
        let operand = self.wave.registers.lane(operand, lane);
        match effect {
            AtomicEffect::Load => None,
            AtomicEffect::Store | AtomicEffect::Exchange => Some(operand),
            AtomicEffect::CompareExchange => {
                (old == self.wave.registers.lane(expected, lane)).then_some(operand)
            }
            AtomicEffect::Update(update) => Some(update.evaluate([old, operand, 0, 0])),
        }
    }

    fn new_taint(
        &self,
        effect: &AtomicEffect,
        lane: usize,
        (old, old_taint): (u64, Taint),
        operand: Row,
    ) -> Taint {
        let (value, taint, clean) = (
            self.wave.registers.lane(operand, lane),
            self.wave.registers.taint(operand, lane),
            Taint::default(),
        );
        match effect {
            AtomicEffect::Update(update) => {
                spread::propagate(update, [old, value, 0, 0], [old_taint, taint, clean, clean])
            }
            _ => taint,
        }
    }

    fn atomic_shared(
        &mut self,
        memory: &Allocation,
        footprint: Footprint<'_>,
        atomic: &Atomic,
        out: Row,
        operands: [Row; 2],
    ) -> Result<(), Stop> {
        let (Footprint { mask, offsets, size }, store) = (footprint, &memory.object.store);
        let exclusive = memory.object.lock_atomics();
        let (mut writers, mut has_changed, mut olds) = (0, false, [0; MAX_LANES]);
        let has_taint = store.gather(mask, offsets, size, &mut olds)
            || memory.is_uncertain.load(Relaxed)
            || self.wave.registers.tainted_lanes(operands[0], mask) != 0;
        if !matches!(atomic.effect, AtomicEffect::Load) {
            self.grid.attempt.before_store(memory, mask, |lane| offsets[lane], size);
        }
        let mut old_taints = Vec::new();
        for lane in lanes(mask) {
            let (offset, old) = (offsets[lane], store.read(offsets[lane], size));
            let old_taint = has_taint.then(|| self.stored_taint(memory, offset, size));
            if let Some(new) = self.new_value(&atomic.effect, lane, old, operands) {
                store.write(offset, size, new);
                if let Some(old_taint) = old_taint {
                    let taint = self.new_taint(&atomic.effect, lane, (old, old_taint), operands[0]);
                    self.store_taint(memory, lane, offset, size, taint)?;
                }
                writers |= 1 << lane;
                has_changed |= new != old;
            }
            olds[lane] = old;
            old_taints.extend(old_taint);
        }
        self.wave.registers.set(out, mask, 8 * size, |row| *row = olds);
        for (lane, taint) in lanes(mask).zip(old_taints) {
            self.wave.registers.add_taint(out, lane, taint);
        }
        if writers != 0 {
            self.forbid_bypass("store")?;
        }
        if has_changed {
            self.common.has_progressed = true;
        } else {
            self.note_poll(footprint, out);
        }
        // The access comes after what it acquires, and is part of what it releases.
        let (wave, order, offset) = (self.wave.index, atomic.order, |lane: usize| offsets[lane]);
        let reads = !matches!(atomic.effect, AtomicEffect::Store);
        if reads {
            self.checks.acquire_from((wave, mask), order, memory.id, offset)?;
        }
        if memory.id.space() == Space::Global {
            let (fenced, order) = (self.wave.fenced & writers, Order { acquires: true, ..order });
            if reads && fenced != 0 {
                self.checks.acquire_from((wave, fenced), order, memory.id, offset)?;
            }
            self.wave.fenced &= !mask;
        }
        let kinds = [Kind::AtomicWrite(order.scope), Kind::AtomicRead(order.scope)];
        for (mask, kind) in [writers, mask & !writers].into_iter().zip(kinds) {
            if mask != 0 && !memory.object.read_only {
                self.check_races(memory, Footprint { mask, ..footprint }, kind, false, out)?;
            }
        }
        if writers != 0 {
            self.checks.release_into((wave, writers), order, memory.id, offset, reads)?;
        }
        drop(exclusive);
        Ok(())
    }
}
