//! Atomic accesses and fences, and the order that they make.

use lowering::ir::SyncScope;
use results::Cause;

use super::access::Target;
use super::grid::Memory;
use super::step::{Cpu, Stop};
use crate::lanes::lanes;
use crate::sim::check::ordering::{Fact, Graph, MAX_NODES, Observers, lock};
use crate::sim::check::record::Kind;
use crate::sim::check::shadow::Footprint;
use crate::sim::check::taint::{self, Taint};
use crate::sim::program::{Access, Atomic, AtomicEffect, Order, Row};

impl<'s, 'a: 's> Cpu<'s, 'a> {
    pub(super) fn atomic(
        &mut self,
        access: &Access,
        atomic: &Atomic,
        out: Row,
        [pointer, operand, expected]: [Row; 3],
    ) -> Result<(), Stop> {
        let kind = if matches!(atomic.effect, AtomicEffect::Load) {
            Kind::AtomicRead
        } else {
            Kind::AtomicWrite
        };
        self.require_clean(expected, "compares and swaps on")?;
        self.for_targets(access, kind, pointer, self.strand.mask, |cpu, target| match target {
            Target::Shared(memory, footprint) => {
                cpu.atomic_shared(memory, footprint, atomic, out, [operand, expected])
            }
            Target::Stacks(mask) => lanes(mask).try_for_each(|lane| {
                let (slot, offset) = cpu.stack_slot(access, kind, pointer, lane)?;
                let (old, old_taint) =
                    cpu.wave.stacks[lane].read(slot, offset, access.size, cpu.strand.pc);
                if let Some(new) = cpu.new_value(&atomic.effect, lane, old, [operand, expected]) {
                    let taint = cpu.new_taint(&atomic.effect, lane, (old, old_taint), operand);
                    cpu.wave.stacks[lane].write(slot, offset, access.size, new, taint);
                }
                cpu.set_lane(out, lane, old, old_taint);
                Ok(())
            }),
        })
    }

    /// What a lane stores, if it stores.
    #[inline]
    fn new_value(
        &self,
        effect: &AtomicEffect,
        lane: usize,
        old: u64,
        [operand, expected]: [Row; 2],
    ) -> Option<u64> {
        let operand = self.wave.registers.get(operand)[lane];
        match effect {
            AtomicEffect::Load => None,
            AtomicEffect::Store | AtomicEffect::Exchange => Some(operand),
            AtomicEffect::CompareExchange => {
                (old == self.wave.registers.get(expected)[lane]).then_some(operand)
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
            self.wave.registers.get(operand)[lane],
            self.wave.registers.taint(operand, lane),
            Taint::default(),
        );
        match effect {
            AtomicEffect::Update(update) => {
                taint::propagate(update, [old, value, 0, 0], [old_taint, taint, clean, clean])
            }
            _ => taint,
        }
    }

    fn atomic_shared(
        &mut self,
        memory: &Memory,
        footprint: Footprint<'_>,
        atomic: &Atomic,
        out: Row,
        operands: [Row; 2],
    ) -> Result<(), Stop> {
        let (Footprint { mask, offsets, size, .. }, store) = (footprint, &memory.object.store);
        let exclusive = memory.object.lock_atomics();
        let (mut writers, mut has_changed) = (0, false);
        for lane in lanes(mask) {
            let (old, old_taint) =
                (store.read(offsets[lane], size), self.stored_taint(memory, offsets[lane], size));
            if let Some(new) = self.new_value(&atomic.effect, lane, old, operands) {
                store.write(offsets[lane], size, new);
                if old_taint.bits != 0
                    || self.wave.registers.tainted_lanes(operands[0], 1 << lane) != 0
                {
                    self.store_taint(
                        memory,
                        lane,
                        offsets[lane],
                        size,
                        self.new_taint(&atomic.effect, lane, (old, old_taint), operands[0]),
                    )?;
                }
                writers |= 1 << lane;
                has_changed |= new != old;
            }
            self.set_lane(out, lane, old, old_taint);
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
        let (workgroup, order) = (self.common.ordinal, atomic.order);
        if !matches!(atomic.effect, AtomicEffect::Store) {
            self.observe(mask, |observers, graph, lane, thread, _| {
                observers.atomic_read(
                    graph,
                    thread,
                    order,
                    (memory.holder, offsets[lane], workgroup),
                )
            })?;
        }
        for (mask, kind) in [(writers, Kind::AtomicWrite), (mask & !writers, Kind::AtomicRead)] {
            if mask != 0 && !memory.object.read_only {
                self.check_races(memory, Footprint { mask, ..footprint }, kind, true, out)?;
            }
        }
        self.publish(order)?;
        self.observe(writers, |observers, graph, lane, thread, past| {
            observers.atomic_write(graph, thread, order, (memory.holder, offsets[lane]), past)
        })?;
        drop(exclusive);
        Ok(())
    }

    pub(super) fn fence(&mut self, order: Order) -> Result<(), Stop> {
        self.publish(order)?;
        self.observe(self.strand.mask, |observers, graph, _, thread, past| {
            observers.fence(graph, thread, order, past)
        })
    }

    /// Separates the accesses that a release covers from those that follow it.
    fn publish(&mut self, order: Order) -> Result<(), Stop> {
        if order.releases {
            for (unfenced, scope) in
                self.wave.unfenced.iter_mut().zip([SyncScope::Wave, SyncScope::Workgroup])
            {
                *unfenced &= if order.scope >= scope { !self.strand.mask } else { u64::MAX };
            }
            if self.common.observers.is_some() {
                self.common.tick(self.grid)?;
            }
        }
        Ok(())
    }

    /// What some lanes have done up to now, and what barriers have told them.
    pub(super) fn past(&self, lanes: u64) -> Fact {
        Fact {
            workgroup: self.common.ordinal,
            barrier_time: self.common.barrier_time,
            wave_time: self.wave.sync_time,
            lane_time: self.common.time,
            first_thread: self.wave.first_thread,
            wave_size: self.program.wave_size,
            lanes,
        }
    }

    /// Calls `each` with every lane of `mask`, its thread and its past, if order is being followed.
    fn observe(
        &mut self,
        mask: u64,
        mut each: impl FnMut(&mut Observers, &mut Graph, usize, usize, Fact),
    ) -> Result<(), Stop> {
        let past = self.past(0);
        self.with_observers(|observers, graph| {
            lanes(mask).for_each(|lane| {
                each(
                    observers,
                    graph,
                    lane,
                    past.first_thread as usize + lane,
                    Fact { lanes: 1 << lane, ..past },
                )
            });
        })
    }

    #[inline]
    pub(super) fn with_observers(
        &mut self,
        update: impl FnOnce(&mut Observers, &mut Graph),
    ) -> Result<(), Stop> {
        let Some(observers) = &mut self.common.observers else { return Ok(()) };
        let mut graph = lock(&self.grid.graph);
        update(observers, &mut graph);
        if graph.is_full() {
            return Err(Cause::Unsupported.because(format!("the launch synchronises through atomics or parts of waves more than the {MAX_NODES} times that `sim` can follow")).into());
        }
        Ok(())
    }
}
