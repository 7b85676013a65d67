//! Happens-before with no cleverness: every thread has the set of all accesses that precede it, and
//! each access is compared with every earlier one.

use std::collections::BTreeSet;
use std::ops::Range;

use lowering::ir::SyncScope;

use super::trace::{Act, Step, Touch, WAVE_SIZE, WAVES, WORKGROUPS};
use crate::check::{Kind, MemoryId, Order, Space};
use crate::lanes::lanes;

const THREADS: usize = WAVES * WAVE_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Clean,
    /// A race that the checker may excuse, depending on what else was done to the location: a read
    /// of the thread's own store from before a barrier, or a reset after an update of its own.
    Either,
    Race,
}

/// Indices into [`Oracle::accesses`].
type Past = BTreeSet<usize>;

#[derive(Clone)]
struct Made {
    thread: usize,
    touch: Touch,
    bytes: Range<u64>,
    value: u8,
    /// The barriers that its workgroup had passed.
    barriers: usize,
    /// Whether it is a write that no release has followed.
    is_incomplete: bool,
}

/// What a release passes on, and the narrowest scope that it has gone through.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Message {
    from: usize,
    scope: SyncScope,
    past: Past,
}

impl Message {
    fn narrowed(&self, scope: SyncScope) -> Self {
        Self { scope: self.scope.min(scope), ..self.clone() }
    }
}

#[derive(Clone, Default)]
struct Thread {
    past: Past,
    /// From its release fences, for its later atomics to send.
    outgoing: BTreeSet<Message>,
    /// From its atomic reads, for its later fences to acquire.
    incoming: BTreeSet<Message>,
}

#[derive(Clone)]
pub(super) struct Oracle {
    is_lockstep: bool,
    accesses: Vec<Made>,
    threads: Vec<Thread>,
    sent: Vec<(MemoryId, u64, Message)>,
    barriers: [usize; WORKGROUPS],
}

fn distance(a: usize, b: usize) -> SyncScope {
    match (a / THREADS == b / THREADS, a / WAVE_SIZE == b / WAVE_SIZE) {
        (false, _) => SyncScope::Device,
        (true, false) => SyncScope::Workgroup,
        (true, true) => SyncScope::Wave,
    }
}

impl Oracle {
    pub(super) fn new(is_lockstep: bool) -> Self {
        let (threads, barriers) = (vec![Thread::default(); WORKGROUPS * THREADS], [0; WORKGROUPS]);
        Self { is_lockstep, accesses: Vec::new(), threads, sent: Vec::new(), barriers }
    }

    pub(super) fn play(&mut self, Step { workgroup, wave, mask, act }: Step) -> Verdict {
        let (first, is_lockstep) = (workgroup * THREADS + wave * WAVE_SIZE, self.is_lockstep);
        let thread = |lane: usize| first + if is_lockstep { 0 } else { lane };
        match act {
            Act::Access { touch, value, order } => {
                let each =
                    lanes(mask).map(|lane| self.access(thread(lane), lane, touch, value, order));
                return each.fold(Verdict::Clean, Verdict::max);
            }
            Act::Fence(order) => lanes(mask).for_each(|lane| self.fence(thread(lane), order)),
            Act::Synchronise => self.meet(lanes(mask).map(thread), false),
            Act::Barrier { needs_fence } => {
                self.meet(workgroup * THREADS..(workgroup + 1) * THREADS, needs_fence);
                self.barriers[workgroup] += 1;
            }
        }
        Verdict::Clean
    }

    fn meet(&mut self, threads: impl Iterator<Item = usize> + Clone, needs_fence: bool) {
        let mut all = Thread::default();
        for thread in threads.clone().map(|thread| &self.threads[thread]) {
            let is_shared = |&&at: &&usize| !needs_fence || !self.accesses[at].is_incomplete;
            all.past.extend(thread.past.iter().filter(is_shared));
            all.incoming.extend(thread.incoming.iter().cloned());
        }
        for thread in threads {
            self.threads[thread].past.extend(&all.past);
            self.threads[thread].incoming.clone_from(&all.incoming);
        }
    }

    /// The part of `past` that is in the spaces which `order` covers.
    fn covered(&self, past: &Past, order: Order) -> Past {
        let is_covered =
            |&at: &usize| order.spaces.contains(self.accesses[at].touch.memory.space());
        past.iter().copied().filter(is_covered).collect()
    }

    fn acquired(&self, thread: usize, messages: &BTreeSet<Message>, order: Order) -> Past {
        let arrives = |it: &&Message| it.scope.min(order.scope) >= distance(it.from, thread);
        messages.iter().filter(arrives).flat_map(|it| self.covered(&it.past, order)).collect()
    }

    fn release(&mut self, thread: usize, order: Order) -> Message {
        let past = self.covered(&self.threads[thread].past, order);
        past.iter().for_each(|&at| self.accesses[at].is_incomplete = false);
        Message { from: thread, scope: order.scope, past }
    }

    fn fence(&mut self, thread: usize, order: Order) {
        if order.acquires {
            let acquired = self.acquired(thread, &self.threads[thread].incoming, order);
            self.threads[thread].past.extend(acquired);
        }
        if order.releases {
            let message = self.release(thread, order);
            self.threads[thread].outgoing.insert(message);
        }
    }

    fn access(
        &mut self,
        thread: usize,
        lane: usize,
        touch: Touch,
        value: u8,
        order: Option<Order>,
    ) -> Verdict {
        let (bytes, barriers) = (touch.bytes(lane), self.barriers[thread / THREADS]);
        let location = (touch.memory, bytes.start);
        let mut implied = Past::new();
        if let Some(order) = order {
            let here =
                self.sent.iter().filter(|(memory, offset, _)| (*memory, *offset) == location);
            let messages = here.map(|(.., message)| message.narrowed(order.scope)).collect();
            if order.acquires {
                let acquired = self.acquired(thread, &messages, order);
                self.threads[thread].past.extend(acquired);
            }
            self.threads[thread].incoming.extend(messages);
            // An atomic, like a volatile access, comes after what relaxed atomics have read.
            let all = Order::new(true, false, SyncScope::Device);
            implied = self.acquired(thread, &self.threads[thread].incoming, all);
        }
        let made =
            Made { thread, touch, bytes, value, barriers, is_incomplete: touch.kind.writes() };
        let is_unordered =
            |at: &usize| !self.threads[thread].past.contains(at) && !implied.contains(at);
        let earlier = (0..self.accesses.len()).filter(is_unordered);
        let verdict = earlier.map(|at| self.judge(&self.accesses[at], &made)).max();
        self.threads[thread].past.insert(self.accesses.len());
        self.accesses.push(made);
        if let Some(order) = order.filter(|_| touch.kind.writes()) {
            let mut messages = self.threads[thread].outgoing.clone();
            messages.extend(order.releases.then(|| self.release(thread, order)));
            let sent = messages.iter().map(|it| (location.0, location.1, it.narrowed(order.scope)));
            self.sent.extend(sent);
        }
        verdict.unwrap_or(Verdict::Clean)
    }

    /// The verdict on two accesses that nothing orders.
    fn judge(&self, a: &Made, b: &Made) -> Verdict {
        let kinds = (a.touch.kind, b.touch.kind);
        let is_atomic = kinds.0.scope().min(kinds.1.scope()) >= distance(a.thread, b.thread);
        if a.touch.memory != b.touch.memory
            || (a.touch.memory.space() == Space::Lds && a.thread / THREADS != b.thread / THREADS)
            || !(kinds.0.writes() || kinds.1.writes())
            || is_atomic
        {
            return Verdict::Clean;
        }
        let shared = a.bytes.start.max(b.bytes.start)..a.bytes.end.min(b.bytes.end);
        let on_byte = |byte| match kinds {
            (Kind::Write, Kind::Write) if a.value == b.value => Verdict::Clean,
            (Kind::Read, Kind::Write) => self.read_back(a, b.value, byte),
            (Kind::Write, Kind::Read) => self.read_back(b, a.value, byte),
            (Kind::AtomicWrite(_), Kind::Write) if self.has_updated_since(a, b) => Verdict::Either,
            _ => Verdict::Race,
        };
        shared.map(on_byte).max().unwrap_or(Verdict::Clean)
    }

    /// Whether the storing workgroup has itself made an update of that location after this one.
    fn has_updated_since(&self, update: &Made, store: &Made) -> bool {
        self.accesses.iter().skip_while(|&it| !std::ptr::eq(it, update)).skip(1).any(|it| {
            (it.touch.kind, it.touch.memory, &it.bytes, it.thread / THREADS)
                == (update.touch.kind, update.touch.memory, &update.bytes, store.thread / THREADS)
        })
    }

    /// A store cannot change what a thread reads, if the thread has itself stored that value.
    fn read_back(&self, read: &Made, value: u8, byte: u64) -> Verdict {
        let before = self.accesses.iter().take_while(|&it| !std::ptr::eq(it, read));
        let own_stores = before.filter(|it| {
            (it.thread, it.touch.kind, it.touch.memory)
                == (read.thread, Kind::Write, read.touch.memory)
                && it.bytes.contains(&byte)
        });
        match own_stores.last() {
            Some(own) if own.value == value && own.barriers == read.barriers => Verdict::Clean,
            Some(own) if own.value == value => Verdict::Either,
            _ => Verdict::Race,
        }
    }
}
