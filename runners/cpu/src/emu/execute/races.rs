//! Tells the race checker about accesses to LDS and global memory, and acts on what it answers.
//!
//! Machine code has no fences, only their effects. A barrier or an atomic passes on the stores that
//! the wave has waited for, and invalidating the caches acquires what atomics have read.

use lowering::ir::SyncScope;

use super::executor::{Executed, Executor};
use super::transfer::Part;
use crate::check::{
    self, Event, Footprint, Interrupt, Kind, MemoryId, Order, Origin, Race, RacyLane, Site, Space,
    Spaces,
};
use crate::emu::flight::{Counter, Store, Ticket};
use crate::emu::instruction::{Element, Transfer};
use crate::emu::row;
use crate::emu::uses::Span;
use crate::emu::wave::{Vgpr, Wave};
use crate::lanes::{first_lane, lanes};
use crate::lock;
use crate::machine::Allocation;

/// Set in the site of a store that is recorded again, because it is in flight at a barrier.
pub(super) const LATE: Site = 1;

/// The hardware's atomics carry no ordering, and no scope that can be told from a cache hint.
const SCOPE: SyncScope = SyncScope::Device;

/// One byte of what a lane stores.
fn stored_byte(wave: &Wave, (first, element): (Vgpr, Element), lane: usize, byte: u32) -> u8 {
    (wave.row(first + byte as Vgpr / 4)[lane] >> element.field.offset >> (byte % 4 * 8)) as u8
}

impl Executor<'_, '_> {
    /// What the running load or store is, as far as is known.
    #[inline(always)]
    pub(super) fn kind_of(&self, writes: bool, is_marked: bool) -> Kind {
        let atomics = &self.dispatch.atomics;
        match (is_marked || !atomics.is_empty() && atomics.contains(&self.site), writes) {
            (false, false) => Kind::Read,
            (false, true) => Kind::Write,
            (true, false) => Kind::AtomicRead(SCOPE),
            (true, true) => Kind::AtomicWrite(SCOPE),
        }
    }

    /// Tells the machine of an access, if a program's launches are being compared or recorded.
    #[inline(always)]
    pub(super) fn note_access(
        &self,
        kind: Kind,
        memory: &Allocation,
        (mask, size): (u64, u32),
        offset: impl Fn(usize) -> u64,
    ) {
        let attempt = self.dispatch.attempt;
        if attempt.notes_accesses() {
            let offsets = &std::array::from_fn(offset);
            attempt.note_access(memory, kind, self.site, Footprint { mask, offsets, size });
        }
    }

    /// Tells the checker of an access, and gives the lanes in which it races. Without `data`, a
    /// store's bytes are those that memory holds.
    #[inline(always)]
    pub(super) fn record(
        &mut self,
        (site, kind): (Site, Kind),
        memory: &Allocation,
        (mask, size): (u64, u32),
        offset: impl Fn(usize) -> u64,
        data: Option<(Vgpr, Element)>,
    ) -> Executed<Vec<RacyLane>> {
        let (wave, object, checks) = (self.wave.number, &memory.object, &mut self.common.checks);
        if object.read_only || !checks.admit((wave, mask), kind, memory.id, object.len)? {
            return Ok(Vec::new());
        }
        let offsets = &std::array::from_fn(offset);
        let stored = |lane: usize, byte: u32| match data {
            Some(data) => stored_byte(self.wave, data, lane, byte),
            None => object.store.read(offsets[lane] + u64::from(byte), 1) as u8,
        };
        let racy = checks.record(&check::Access {
            wave,
            site,
            kind,
            is_volatile: false,
            memory: memory.id,
            len: object.len,
            footprint: Footprint { mask, offsets, size },
            stored: &stored,
        });
        Ok(racy.map_err(Interrupt::from)?)
    }

    /// The waves of a workgroup share their caches, so they need no instruction to acquire.
    pub(super) fn acquire(
        &mut self,
        memory: &Allocation,
        mask: u64,
        offset: impl Fn(usize) -> u64,
    ) -> Executed {
        let (checks, wave) = (&mut self.common.checks, self.wave.number);
        checks.acquire_from((wave, mask), Order::new(false, false, SCOPE), memory.id, offset)?;
        Ok(checks.fence(wave, 1, Order::new(true, false, SyncScope::Workgroup))?)
    }

    /// Lets later atomics pass on the wave's accesses to a space, as far as its stores are complete.
    #[inline(always)]
    fn release(&mut self, space: Space, is_in_order: bool) -> Executed {
        let scope = match self.wave.flight.plain_store(space) {
            None => SCOPE,
            Some(_) if is_in_order => SyncScope::Workgroup,
            Some(_) => return Ok(()),
        };
        let order = Order { spaces: Spaces::only(space), ..Order::new(false, true, scope) };
        Ok(self.common.checks.fence(self.wave.number, 1, order)?)
    }

    fn release_for_atomic(&mut self, memory: &Allocation) -> Executed {
        self.release(Space::Lds, memory.id.space() == Space::Lds)?;
        self.release(Space::Global, !self.dispatch.descriptor.spans_caches)?;
        for space in Spaces::ALL.iter() {
            if let Some((ticket, store)) = self.wave.flight.plain_store(space)
                && !self.common.late_for_atomic.contains(&store)
            {
                self.common.late_for_atomic.push(store);
                lock(&self.dispatch.late_for_atomic).insert(store, (self.site, ticket.counter));
            }
        }
        Ok(())
    }

    /// A race of the running access with one by the same wave, which the checker takes as one thread.
    fn race_within_wave(
        &self,
        memory: MemoryId,
        offset: u64,
        sides: [(usize, Site, Kind); 2],
    ) -> Race {
        let [own, other] = sides.map(|(lane, site, kind)| {
            let thread = self.thread_number(lane) as u16;
            Event { workgroup: self.common.ordinal as u32, thread, site, kind }
        });
        Race { memory, offset, own, other }
    }

    /// The lanes that access LDS which one of the wave's own loads has yet to fill.
    fn overtake_copies(&mut self, part: &Part<'_>, kind: Kind) -> Vec<RacyLane> {
        let (mut racy, size) = (Vec::new(), part.transfer.bytes());
        for copy in self.wave.flight.copies_to_lds() {
            let (first, last) = (first_lane(copy.lanes), copy.lanes.ilog2() as usize);
            let (start, end) = (copy.offsets[first], copy.offsets[last] + copy.size);
            for lane in lanes(row::select(part.offsets, part.mask, |at| {
                at < end && at.wrapping_add(size) > start
            })) {
                let own = part.offsets[lane];
                let overlap = |writer: usize| {
                    own.max(copy.offsets[writer])
                        ..(own + size).min(copy.offsets[writer] + copy.size)
                };
                for writer in lanes(copy.lanes).filter(|&writer| !overlap(writer).is_empty()) {
                    let sides = [(lane, self.site, kind), (writer, copy.site | LATE, Kind::Write)];
                    let race =
                        self.race_within_wave(copy.memory, overlap(writer).start.into(), sides);
                    let bytes = overlap(writer).map(|at| 1 << (at - own)).sum();
                    racy.push(RacyLane { lane, bytes, race });
                    let wait = self.wave.flight.count_after(copy.ticket);
                    self.common
                        .late_for_barrier
                        .insert(copy.site, (self.site, Counter::Loads, wait));
                }
            }
        }
        racy
    }

    /// Fails if two lanes of a plain store have written different values to one byte.
    #[inline(always)]
    fn check_collisions(
        &self,
        part: &Part<'_>,
        data: (Vgpr, Element),
        memory: &Allocation,
    ) -> Executed {
        if part.is_ascending() || part.holds(&memory.object.store, self.wave) {
            return Ok(());
        }
        let (offset, size) = (part.offset(), u64::from(data.1.bytes));
        let is_clean =
            |lane: usize| self.wave.taints.find(Span::element(data.0, data.1), 1 << lane).is_none();
        let byte =
            |lane: usize, at: u64| stored_byte(self.wave, data, lane, (at - offset(lane)) as u32);
        for lane in lanes(part.mask).filter(|&lane| is_clean(lane)) {
            for other in lanes(part.mask).filter(|&other| other < lane && is_clean(other)) {
                let mut shared =
                    offset(lane).max(offset(other))..offset(lane).min(offset(other)) + size;
                if let Some(at) = shared.find(|&at| byte(lane, at) != byte(other, at)) {
                    let sides = [lane, other].map(|lane| (lane, self.site, Kind::Write));
                    return Err(self.race(self.race_within_wave(memory.id, at, sides), None));
                }
            }
        }
        Ok(())
    }

    /// Remembers a store until the wave has waited for it.
    #[inline(always)]
    fn expect_store(&mut self, part: &Part<'_>, kind: Kind, memory: MemoryId, ticket: Ticket) {
        let (site, space, flight) = (self.site, memory.space(), &mut self.wave.flight);
        let is_copy = space == Space::Lds && ticket.counter != Counter::Lds;
        if kind == Kind::Write && !is_copy {
            flight.note_plain_store(space, ticket, site);
        }
        if space == Space::Lds || self.dispatch.descriptor.spans_caches {
            let Part { mask: lanes, base, offsets: &offsets, .. } = *part;
            let size = part.transfer.bytes();
            flight.add_store(Store { ticket, site, kind, memory, lanes, base, offsets, size });
        }
    }

    /// Makes a transfer in LDS or global memory, within whose bounds it is.
    #[inline(always)]
    pub(super) fn in_shared(
        &mut self,
        part: &Part<'_>,
        memory: &Allocation,
        ticket: Ticket,
    ) -> Executed {
        let (transfer, mask, space) = (part.transfer, part.mask, memory.id.space());
        let (reads, writes) =
            (!matches!(transfer, Transfer::Store(..)), !matches!(transfer, Transfer::Load(..)));
        let kind = self.kind_of(writes, part.coherent || reads && writes);
        let (is_atomic, checks_races) = (kind.scope() == SCOPE, self.dispatch.checks_races);
        let is_contended = is_atomic && space == Space::Global && self.dispatch.is_concurrent;
        let _guard = is_contended.then(|| memory.object.lock_atomics());

        self.note_access(kind, memory, (mask, transfer.bytes()), part.offset());
        let mut racy = Vec::new();
        if checks_races {
            if is_atomic && reads {
                self.acquire(memory, mask, part.offset())?;
            }
            if kind == Kind::Write {
                self.release(space, false)?;
            }
            let data = match *transfer {
                Transfer::Store(first, element) => Some((first, element)),
                _ => None,
            };
            racy = self.record(
                (self.site, kind),
                memory,
                (mask, transfer.bytes()),
                part.offset(),
                data,
            )?;
            if ticket.counter == Counter::Lds && self.wave.flight.copies_to_lds().next().is_some() {
                racy.extend(self.overtake_copies(part, kind));
            }
            if let Some(&RacyLane { race, .. }) = racy.first().filter(|_| writes) {
                return Err(self.race(race, None));
            }
        }
        if writes {
            self.dispatch.attempt.before_store(memory, mask, part.offset(), transfer.bytes());
        }
        match *transfer {
            Transfer::Load(first, element) => {
                let loaded = (Span::element(first, element), element);
                self.load(part, loaded, memory);
                for RacyLane { lane, bytes, race } in racy {
                    self.taint_bytes(loaded, lane, bytes, Origin::Race(race));
                }
            }
            Transfer::Store(first, element) => {
                part.store_to(&memory.object.store, self.wave);
                self.store_taints(part, (first, element), memory)?;
                if checks_races && !is_atomic {
                    self.check_collisions(part, (first, element), memory)?;
                }
            }
            Transfer::Atomic(ref atomic) => self.update(part, atomic, memory)?,
        }
        if checks_races && writes {
            if is_atomic {
                self.release_for_atomic(memory)?;
                let (lanes, order) = ((self.wave.number, mask), Order::new(false, false, SCOPE));
                self.common.checks.release_into(lanes, order, memory.id, part.offset(), reads)?;
            }
            self.expect_store(part, kind, memory.id, ticket);
        }
        if let Some(registers) = transfer.loaded().filter(|_| is_atomic && space == Space::Global) {
            let lane = first_lane(mask);
            let value = self.wave.words_mut(registers.first)[lane];
            self.wave.polls.note(part.offset()(lane) ^ u64::from(value) << 32);
        }
        self.expect_data(transfer, mask, ticket);
        Ok(())
    }

    /// The wave has passed a barrier. A store that it has not waited for may land after the barrier
    /// too, so the checker hears of it again.
    pub(in crate::emu) fn leave_barrier(&mut self) -> Executed {
        let (barrier, late) = self.wave.flight.leave_barrier();
        for (Store { ticket, site, kind, memory, lanes: mask, base, offsets, size }, wait) in late {
            let Some(memory) = self.dispatch.memory(memory, self.lds) else { continue };
            self.common.late_for_barrier.insert(site, (barrier, ticket.counter, wait));
            let offset = |lane: usize| base.wrapping_add(offsets[lane].into());
            let racy = self.record((site | LATE, kind), memory, (mask, size), offset, None)?;
            if let Some(&RacyLane { race, .. }) = racy.first() {
                return Err(self.race(race, None));
            }
        }
        Ok(())
    }
}
