//! A wave's memory operations that the hardware may not have completed yet.
//!
//! Each operation takes effect at once, and is then remembered until a wait covers it. The hardware
//! counts operations as they start and as they complete, and a wait holds the wave until a counter
//! has fallen to some number. Where operations complete in order, that completes all but the last
//! few. Scalar loads complete in any order, so only a wait for 0 says anything about them.

use std::collections::VecDeque;

use super::isa::{Generation, Isa};
use super::row::Row;
use super::uses::{Filter, Span};
use crate::check::{Kind, MemoryId, Site, Space};

/// Operations that the hardware counts together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counter {
    /// Vector loads from global memory and the stack. On gfx9, stores too.
    Loads,
    Stores,
    Lds,
    /// Before gfx12, one wait covers both this and [`Self::Lds`].
    Scalar,
}

impl Counter {
    /// The counter of a vector access to global memory or the stack.
    pub(super) fn of_memory(isa: Isa, returns_data: bool) -> Self {
        if returns_data || isa.generation == Generation::Gfx9 { Self::Loads } else { Self::Stores }
    }

    /// The instruction that waits until at most `count` operations are left.
    pub(super) fn wait(self, isa: Isa, count: u64) -> String {
        match (isa.generation, self) {
            (Generation::Gfx12, Self::Loads) => format!("s_wait_loadcnt {count}"),
            (Generation::Gfx12, Self::Stores) => format!("s_wait_storecnt {count}"),
            (Generation::Gfx12, Self::Lds) => format!("s_wait_dscnt {count}"),
            (Generation::Gfx12, Self::Scalar) => format!("s_wait_kmcnt {count}"),
            (_, Self::Loads) => format!("s_waitcnt vmcnt({count})"),
            (_, Self::Stores) => format!("s_waitcnt_vscnt null, {count}"),
            (_, Self::Lds | Self::Scalar) => format!("s_waitcnt lgkmcnt({count})"),
        }
    }
}

/// An operation's place in the order of its counter, from 1.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub counter: Counter,
    number: u64,
}

/// Registers that an operation has yet to write.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub ticket: Ticket,
    pub site: Site,
    pub registers: Span,
    pub lanes: u64,
    filter: Filter,
}

/// Memory that an operation has yet to write.
#[derive(Clone)]
pub(super) struct Store {
    pub ticket: Ticket,
    pub site: Site,
    pub kind: Kind,
    pub memory: MemoryId,
    pub lanes: u64,
    /// Each lane writes `size` bytes at `base` plus its offset.
    pub base: u64,
    pub offsets: Row,
    pub size: u32,
}

#[derive(Default)]
struct Queue {
    issued: u64,
    completed: u64,
    /// A wave stalls rather than let the counter pass this.
    capacity: u64,
    loads: VecDeque<Load>,
    stores: VecDeque<Store>,
}

#[derive(Default)]
pub(super) struct InFlight {
    /// By counter.
    queues: [Queue; 4],
    /// Covers the registers of all the loads.
    pub filter: Filter,
    /// By space: the latest store that is not atomic, with its instruction.
    last_store: [Option<(Ticket, Site)>; 2],
    /// The barrier that the wave has arrived at, with what each counter had issued by then. Between
    /// the halves of a split barrier, a wait comes too late to help the other waves.
    arrival: Option<(Site, [u64; 4])>,
}

impl InFlight {
    pub(super) fn new(isa: Isa) -> Self {
        let lds = if isa.generation == Generation::Gfx9 { 15 } else { 63 };
        let queues = [63, 63, lds, u64::MAX].map(|capacity| Queue { capacity, ..Queue::default() });
        Self { queues, ..Self::default() }
    }

    pub(super) fn clear(&mut self) {
        self.arrival = None;
        self.wait([Some(0); 4]);
    }

    /// Counts a new operation.
    #[inline]
    pub(super) fn issue(&mut self, counter: Counter) -> Ticket {
        let queue = &mut self.queues[counter as usize];
        queue.issued += 1;
        let (number, capacity) = (queue.issued, queue.capacity);
        if number - queue.completed > capacity && self.complete(counter as usize, capacity) {
            self.refilter();
        }
        Ticket { counter, number }
    }

    #[inline]
    pub(super) fn add_load(&mut self, ticket: Ticket, site: Site, registers: Span, lanes: u64) {
        let (loads, filter) = (&mut self.queues[ticket.counter as usize].loads, registers.filter());
        loads.push_back(Load { ticket, site, registers, lanes, filter });
        self.filter |= filter;
    }

    /// Remembers a store that a barrier does not complete.
    #[inline]
    pub(super) fn add_store(&mut self, store: Store) {
        self.queues[store.ticket.counter as usize].stores.push_back(store);
    }

    /// Notes a store that a release has to wait for.
    pub(super) fn note_plain_store(&mut self, space: Space, ticket: Ticket, site: Site) {
        self.last_store[space as usize] = Some((ticket, site));
    }

    /// The latest such store to the space, if it is still in flight.
    pub(super) fn plain_store(&self, space: Space) -> Option<(Ticket, Site)> {
        self.last_store[space as usize].filter(|&(ticket, _)| !self.is_complete(ticket))
    }

    pub(super) fn is_complete(&self, ticket: Ticket) -> bool {
        ticket.number <= self.queues[ticket.counter as usize].completed
    }

    /// The greatest count for which a wait would complete the operation now.
    pub(super) fn count_after(&self, ticket: Ticket) -> u64 {
        match ticket.counter {
            Counter::Scalar => 0,
            counter => self.queues[counter as usize].issued - ticket.number,
        }
    }

    /// Completes all but the last `left` operations, and says whether a load was among them.
    #[inline]
    fn complete(&mut self, counter: usize, left: u64) -> bool {
        let Queue { issued, completed, loads, stores, .. } = &mut self.queues[counter];
        *completed = issued.saturating_sub(left).max(*completed);
        let before = loads.len();
        while loads.front().is_some_and(|load| load.ticket.number <= *completed) {
            loads.pop_front();
        }
        while self.arrival.is_none()
            && stores.front().is_some_and(|it| it.ticket.number <= *completed)
        {
            stores.pop_front();
        }
        loads.len() < before
    }

    fn refilter(&mut self) {
        self.filter = self.loads(!0).fold(0, |all, load| all | load.filter);
    }

    /// Waits until each counter that has a count has fallen to it.
    #[inline]
    pub(super) fn wait(&mut self, counts: [Option<u8>; 4]) {
        let mut has_loaded = false;
        for (counter, count) in counts.into_iter().enumerate() {
            match count {
                Some(1..) if counter == Counter::Scalar as usize => {}
                Some(count) => has_loaded |= self.complete(counter, count.into()),
                None => {}
            }
        }
        if has_loaded {
            self.refilter();
        }
    }

    /// The loads that may write registers of `filter`, the latest of each counter first.
    #[inline]
    pub(super) fn loads(&self, filter: Filter) -> impl Iterator<Item = &Load> {
        let loads = self.queues.iter().flat_map(|queue| queue.loads.iter().rev());
        loads.filter(move |load| load.filter & filter != 0)
    }

    /// The stores to LDS that loads from global memory are making.
    #[inline]
    pub(super) fn copies_to_lds(&self) -> impl Iterator<Item = &Store> {
        let stores = self.queues[Counter::Loads as usize].stores.iter();
        stores.filter(|store| store.memory.space() == Space::Lds && !self.is_complete(store.ticket))
    }

    pub(super) fn arrive(&mut self, barrier: Site) {
        self.arrival = Some((barrier, self.queues.each_ref().map(|queue| queue.issued)));
    }

    /// Gives the barrier, and the stores that were not complete when the wave arrived there, each
    /// with the count that a wait would have needed.
    pub(super) fn leave_barrier(&mut self) -> (Site, Vec<(Store, u64)>) {
        let (barrier, issued) = self.arrival.take().unwrap_or_default();
        let count = |ticket: Ticket| issued[ticket.counter as usize].saturating_sub(ticket.number);
        let stores = self.queues.iter().flat_map(|queue| &queue.stores);
        let late = stores.map(|store| (store.clone(), count(store.ticket))).collect();
        self.wait([Some(u8::MAX); 4]);
        (barrier, late)
    }
}
