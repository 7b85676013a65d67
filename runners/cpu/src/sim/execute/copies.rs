//! NVIDIA's asynchronous copies, which end as late as the rules allow.
//!
//! The bytes are moved when a copy starts, by ordinary loads and stores. Its LDS is then *in
//! flight* until a wait needs the copy: an access to it races, whichever thread makes it. When the
//! copy lands, its thread accesses the LDS once more, so others still need a barrier after the wait.

use std::collections::VecDeque;

use lowering::ir::SyncScope;

use super::access::Target;
use super::step::{Cpu, Stop};
use crate::arith::int::ones;
use crate::check::{self, Event, Footprint, Kind, MemoryId, Order, Origin, Race};
use crate::lanes::{MAX_LANES, lanes};
use crate::machine::Allocation;
use crate::memory::POISON;
use crate::sim::mbarrier::Mbarrier;
use crate::sim::program::{Access, CopyStep, Queue, Row};

/// Every copy is aligned to this, and has a multiple of it in bytes.
const WORD: u64 = 4;

/// An LDS slot, and an offset in it.
type Spot = (u32, u64);

/// The LDS that one thread's copy writes, or reads.
#[derive(Clone, Copy)]
struct Flight {
    start: Spot,
    len: u64,
    by: Event,
}

#[derive(Clone, Default)]
struct Groups {
    /// Oldest first, each with its group's number.
    flights: VecDeque<(u64, Flight)>,
    committed: u64,
    landed: u64,
}

/// What an mbarrier is told once some copies have landed.
struct Promise {
    mbarrier: Spot,
    thread: u16,
    kind: Promised,
}

enum Promised {
    /// An arrival, after this many of the thread's plain copies.
    Arrival(u64),
    /// The bytes of a bulk copy.
    Bytes(Flight),
}

/// A workgroup's copies.
#[derive(Default)]
pub(super) struct Copies {
    /// By thread, then by [`Queue`].
    groups: Vec<[Groups; 2]>,
    promises: Vec<Promise>,
    /// By slot and word, the copy that has it in flight.
    marks: Vec<Vec<Option<Event>>>,
    pub in_flight: usize,
}

impl Copies {
    fn groups(&mut self, thread: u16, queue: Queue) -> &mut Groups {
        let thread = usize::from(thread);
        self.groups.resize(self.groups.len().max(thread + 1), Default::default());
        &mut self.groups[thread][queue as usize]
    }

    fn mark(&mut self, Flight { start: (slot, offset), len, .. }: Flight, mark: Option<Event>) {
        let (slot, end) = (slot as usize, (offset + len).div_ceil(WORD) as usize);
        self.marks.resize(self.marks.len().max(slot + 1), Vec::new());
        let marks = &mut self.marks[slot];
        marks.resize(marks.len().max(end), None);
        marks[(offset / WORD) as usize..end].fill(mark);
    }
}

impl<'s, 'a: 's> Cpu<'s, 'a> {
    pub(super) fn copy_step(&mut self, step: &CopyStep, [a, b, c]: [Row; 3]) -> Result<(), Stop> {
        let threads = lanes(self.strand.mask).map(|lane| self.thread_of(lane)).collect::<Vec<_>>();
        match *step {
            CopyStep::Start(ref access, queue) => {
                let kind = if queue == Queue::Plain { Kind::Write } else { Kind::Read };
                for flight in self.take_off(access, kind, a, b)? {
                    let groups = self.common.copies.groups(flight.by.thread, queue);
                    groups.flights.push_back((groups.committed, flight));
                }
            }
            CopyStep::Commit(queue) => {
                for thread in threads {
                    self.common.copies.groups(thread, queue).committed += 1;
                }
            }
            CopyStep::Wait { queue, groups_left } => {
                for thread in threads {
                    self.land_while(thread, queue, |groups, group| {
                        group + groups_left < groups.committed
                    })?;
                }
            }
            CopyStep::StartBulk(ref access, ref mbarrier) => {
                let mbarriers = self.lds_spots(mbarrier, c)?;
                let flights = self.take_off(access, Kind::Write, a, b)?;
                let promise = |(mbarrier, flight): (Spot, Flight)| Promise {
                    mbarrier,
                    thread: flight.by.thread,
                    kind: Promised::Bytes(flight),
                };
                self.common.copies.promises.extend(mbarriers.into_iter().zip(flights).map(promise));
                self.common.has_progressed = true;
            }
            CopyStep::ArriveLater(ref mbarrier) => {
                for (mbarrier, thread) in self.lds_spots(mbarrier, a)?.into_iter().zip(threads) {
                    let groups = self.common.copies.groups(thread, Queue::Plain);
                    let kind = Promised::Arrival(groups.landed + groups.flights.len() as u64);
                    self.common.copies.promises.push(Promise { mbarrier, thread, kind });
                }
                self.common.has_progressed = true;
            }
            CopyStep::Hurry(_) if self.common.copies.promises.is_empty() => {}
            CopyStep::Hurry(ref mbarrier) => {
                let (spots, has_ended) = (self.lds_spots(mbarrier, a)?, self.wave.registers.get(b));
                let awaited = lanes(self.strand.mask).zip(spots);
                let awaited: Vec<_> = awaited
                    .filter_map(|(lane, spot)| (has_ended[lane] == 0).then_some(spot))
                    .collect();
                let promises = &mut self.common.copies.promises;
                let due: Vec<_> = promises
                    .extract_if(.., |promise| awaited.contains(&promise.mbarrier))
                    .collect();
                due.into_iter().try_for_each(|promise| self.keep(promise))?;
            }
        }
        Ok(())
    }

    fn thread_of(&self, lane: usize) -> u16 {
        (self.wave.first_thread as usize + lane) as u16
    }

    fn event(&self, lane: usize, kind: Kind) -> Event {
        let (workgroup, thread) = (self.common.ordinal as u32, self.thread_of(lane));
        Event { workgroup, thread, site: self.strand.pc, kind }
    }

    /// Where each running lane points.
    fn lds_spots(&mut self, access: &Access, pointer: Row) -> Result<Vec<Spot>, Stop> {
        let (mut spots, mask) = ([(0, 0); MAX_LANES], self.strand.mask);
        self.for_targets(access, Kind::Read, pointer, mask, |_, target| {
            if let Target::Shared(&Allocation { id: MemoryId::Lds(slot), .. }, footprint) = target {
                lanes(footprint.mask)
                    .for_each(|lane| spots[lane] = (slot, footprint.offsets[lane]));
            }
            Ok(())
        })?;
        Ok(lanes(mask).map(|lane| spots[lane]).collect())
    }

    /// Puts in flight the bytes that each running lane has just copied.
    fn take_off(
        &mut self,
        access: &Access,
        kind: Kind,
        pointer: Row,
        bytes: Row,
    ) -> Result<Vec<Flight>, Stop> {
        let (starts, lens) = (self.lds_spots(access, pointer)?, self.wave.registers.get(bytes));
        let flight = |(lane, start)| Flight { start, len: lens[lane], by: self.event(lane, kind) };
        let flights: Vec<_> = lanes(self.strand.mask).zip(starts).map(flight).collect();
        flights.iter().for_each(|&flight| self.common.copies.mark(flight, Some(flight.by)));
        self.common.copies.in_flight += flights.len();
        Ok(flights)
    }

    /// Lands a thread's oldest copies, for as long as `is_due` says so of their group.
    fn land_while(
        &mut self,
        thread: u16,
        queue: Queue,
        is_due: impl Fn(&Groups, u64) -> bool,
    ) -> Result<(), Stop> {
        loop {
            let groups = self.common.copies.groups(thread, queue);
            let oldest = groups.flights.front().filter(|(group, _)| is_due(groups, *group));
            let Some(&(_, flight)) = oldest else { return Ok(()) };
            groups.flights.pop_front();
            groups.landed += 1;
            self.land(flight)?;
        }
    }

    fn land(&mut self, flight: Flight) -> Result<(), Stop> {
        self.common.copies.mark(flight, None);
        self.common.copies.in_flight -= 1;
        let Flight { start: (slot, start), len, by: Event { thread, site, kind, .. } } = flight;
        let ((wave, lane), memory) = (self.lane_of(thread), &self.lds[slot as usize]);
        self.check_overlays(slot as usize, self.strand.mask)?;
        let (size, mut offsets) = (len.clamp(1, 16), [0; MAX_LANES]);
        for offset in (start..start + len).step_by(size as usize) {
            offsets[lane] = offset;
            let racy = self.checks.access(&check::Access {
                wave,
                site,
                kind,
                is_volatile: false,
                memory: memory.id,
                len: memory.object.len,
                footprint: Footprint { mask: 1 << lane, offsets: &offsets, size: size as u32 },
                stored: &|_, byte| memory.object.store.read(offset + u64::from(byte), 1) as u8,
            })?;
            if let Some(racy) = racy.first() {
                return Err(self.race(racy.race).into());
            }
        }
        Ok(())
    }

    /// A thread's wave, and its lane there.
    fn lane_of(&self, thread: u16) -> (usize, usize) {
        let (thread, size) = (usize::from(thread), self.program.wave_size as usize);
        (thread / size, thread % size)
    }

    fn keep(
        &mut self,
        Promise { mbarrier: (slot, offset), thread, kind }: Promise,
    ) -> Result<(), Stop> {
        let (arrivals, bytes) = match kind {
            Promised::Arrival(after) => {
                self.land_while(thread, Queue::Plain, |groups, _| groups.landed < after)?;
                (1, 0)
            }
            Promised::Bytes(flight) => self.land(flight).map(|()| (0, flight.len))?,
        };
        let ((wave, lane), memory) = (self.lane_of(thread), &self.lds[slot as usize]);
        let store = &memory.object.store;
        store.write(offset, 8, Mbarrier::of(store.read(offset, 8)).after(arrivals, bytes));
        self.common.has_progressed = true;
        let order = Order::new(false, true, SyncScope::Workgroup);
        Ok(self.checks.release_into((wave, 1 << lane), order, memory.id, |_| offset, true)?)
    }

    /// Checks an access to LDS, whose values are in `row`, against the copies in flight. Without
    /// race checks, an early read gets garbage.
    pub(super) fn check_flights(
        &mut self,
        slot: u32,
        Footprint { mask, offsets, size }: Footprint<'_>,
        kind: Kind,
        row: Row,
    ) -> Result<(), Stop> {
        let (memory, checks_races) =
            (&self.lds[slot as usize], self.grid.attempt.options.check_races);
        for lane in lanes(mask) {
            let Some(marks) = self.common.copies.marks.get(slot as usize) else { break };
            let words = offsets[lane] / WORD..(offsets[lane] + u64::from(size)).div_ceil(WORD);
            let mut others = words.filter_map(|word| *marks.get(word as usize)?);
            let Some(other) = others.find(|other| kind.writes() || other.kind.writes()) else {
                continue;
            };
            let (offset, bits) = (offsets[lane], ones::<u64>(8 * size));
            let race = Race { memory: memory.id, offset, own: self.event(lane, kind), other };
            let value = self.wave.registers.lane(row, lane);
            let changes =
                kind != Kind::Write || (value ^ memory.object.store.read(offset, size)) & bits != 0;
            match (kind.writes(), checks_races) {
                (true, true) if changes => return Err(self.race(race).into()),
                (true, _) => {}
                (false, true) => {
                    self.set_lane(row, lane, value, self.taint(bits, Origin::Race(race)))
                }
                (false, false) => {
                    let garbage = u64::from(POISON) * (1 << 32 | 1);
                    self.set_lane(row, lane, garbage & bits, Default::default());
                }
            }
        }
        Ok(())
    }
}
