//! Every access to an element that a later one can still race with, and the verdict on each.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use lowering::ir::SyncScope;

use super::access::{Event, Kind, MemoryId, Race, Site, Space};
use super::attempt::Attempt;
use super::clock::{Clock, Time};
use super::detail::Refinement;
use super::ordering::{Graph, Observers, WaveAccess};
use super::suspects::Read;
use crate::arith::int::ones;
use crate::lanes::{first_lane, lanes};
use crate::lock;

/// How many of the latest entries are searched for one that a new access repeats.
const RECENT_ENTRIES: usize = 64;

/// A lane whose access races. If it writes, that is a finding; if it reads, `bytes` are tainted.
#[derive(Clone, Copy)]
pub(crate) struct RacyLane {
    pub lane: usize,
    /// Bit `n` stands for byte `n` of the lane's access.
    pub bytes: u64,
    pub race: Race,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// The plain writes in this role all stored the same value.
    Current,
    /// A thread's read of its own store, which other stores of that value cannot change.
    ReadBack,
    /// It came before the first store of the current value. Whatever races with it races with that
    /// store too, so it matters only to other stores of the value.
    Overwritten,
}

/// One access by some lanes of a wave.
#[derive(Clone, Copy)]
struct Entry {
    role: Role,
    kind: Kind,
    site: Site,
    by: WaveAccess,
}

impl Entry {
    fn class(&self) -> (Role, Kind) {
        (self.role, self.kind)
    }
}

const STORES: (Role, Kind) = (Role::Current, Kind::Write);

#[derive(Clone, Default)]
pub(super) struct History {
    /// Sorted by class, then oldest first, so that an access skips the classes that it cannot
    /// conflict with.
    entries: Vec<Entry>,
    /// What the current stores wrote, at its place in the aligned 8 bytes.
    value: u64,
}

/// One lane's access to one element of at most 8 bytes.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub lane: usize,
    pub offset: u64,
    pub size: u32,
    /// Where the element starts in the lane's access.
    pub position: u32,
}

impl Touch {
    /// The element's bits in the aligned 8 bytes.
    fn bits(self) -> u64 {
        ones::<u64>(8 * self.size) << (8 * (self.offset % 8))
    }
}

impl History {
    pub(super) fn record(&mut self, judge: &mut Judge<'_>, touch: Touch) -> Result<(), Refinement> {
        let kind = judge.kind;
        if !kind.writes() && judge.taint_if_suspect(touch) {
            return Ok(());
        }
        let stores = &self.entries[self.class_range(STORES)];
        let value = (kind == Kind::Write).then(|| judge.stored_value(touch));
        let repeats = !stores.is_empty() && value == Some(self.value & touch.bits());
        let reads_back =
            kind == Kind::Read && stores.iter().rev().any(|store| judge.is_own(store, touch.lane));
        let (mut start, mut has_gaps) = (0, false);
        while let Some(class) = self.entries.get(start).map(Entry::class) {
            let range = self.class_range(class);
            start = range.end;
            let matters = match class {
                STORES => !repeats && !reads_back,
                (Role::Current, _) => true,
                (Role::ReadBack, _) => !repeats,
                (Role::Overwritten, _) => repeats,
            };
            if !matters || !kind.conflicts(class.1, judge.widest_distance()) {
                continue;
            }
            let mut has_seen_rest = false;
            for entry in self.entries[range].iter_mut().rev() {
                has_seen_rest |= judge.stores_after_own_update(entry, touch.lane);
                let unordered = judge.unordered_lanes(entry, touch.lane)?;
                if unordered == 0 {
                    continue;
                }
                if has_seen_rest {
                    judge.require_both_orders()?;
                    break;
                }
                if !entry.kind.writes() {
                    judge.suspect(entry, unordered, touch);
                    entry.by.lanes &= !unordered;
                    has_gaps |= entry.by.lanes == 0;
                    continue;
                }
                judge.report(touch, judge.event(entry, first_lane(unordered)));
                if !kind.writes() {
                    return Ok(());
                }
                break;
            }
        }
        if has_gaps {
            self.entries.retain(|entry| entry.by.lanes != 0);
        }
        if let Some(value) = value.filter(|_| !repeats) {
            self.overwrite(judge, value);
        }
        self.add(judge, if reads_back { Role::ReadBack } else { Role::Current }, touch.lane);
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
    }

    fn class_range(&self, class: (Role, Kind)) -> std::ops::Range<usize> {
        self.entries.partition_point(|entry| entry.class() < class)
            ..self.entries.partition_point(|entry| entry.class() <= class)
    }

    fn overwrite(&mut self, judge: &Judge<'_>, value: u64) {
        // No other workgroup can come and race with an access to LDS.
        let is_lds = judge.memory.space() == Space::Lds;
        self.entries.retain_mut(|entry| {
            let role = std::mem::replace(&mut entry.role, Role::Overwritten);
            role != Role::Overwritten && !(is_lds && judge.is_settled(entry))
        });
        self.entries.sort_by_key(Entry::class);
        self.value = value;
    }

    /// Adds a lane's access. It replaces the thread's last one by the same instruction.
    fn add(&mut self, judge: &Judge<'_>, role: Role, lane: usize) {
        let by = WaveAccess { lanes: 1 << lane, ..judge.own };
        let new = Entry { role, kind: judge.kind, site: judge.site, by };
        let range = self.class_range(new.class());
        let is_alike = |entry: &Entry| {
            (entry.site, entry.by.workgroup, entry.by.wave) == (new.site, by.workgroup, by.wave)
        };
        let mut recent = range.clone().rev().take(RECENT_ENTRIES);
        let Some(last) = recent.find(|&at| is_alike(&self.entries[at])) else {
            return self.insert(range.end, new);
        };
        let is_simultaneous = self.entries[last].by.time == by.time;
        let mut end = range.end;
        let older = if is_simultaneous {
            self.entries[last].by.lanes |= by.lanes;
            recent.find(|&at| is_alike(&self.entries[at]))
        } else {
            Some(last)
        };
        if let Some(at) = older {
            self.entries[at].by.lanes &= !by.lanes;
            if self.entries[at].by.lanes == 0 {
                self.entries.remove(at);
                end -= 1;
            }
        }
        if !is_simultaneous {
            self.insert(end, new);
        }
    }

    fn insert(&mut self, at: usize, entry: Entry) {
        // Most histories stay at one or two entries, and a `Vec` would start with room for four.
        if self.entries.len() < 2 {
            self.entries.reserve_exact(1);
        }
        self.entries.insert(at, entry);
    }
}

/// One wave's access, with all that decides whether an earlier one is ordered before it.
pub(super) struct Judge<'a> {
    pub attempt: &'a Attempt<'a>,
    pub clock: &'a Clock,
    /// Present if the space's order is being followed.
    pub order: Option<(&'a mut Observers, &'a Mutex<Graph>)>,
    pub own: WaveAccess,
    pub site: Site,
    pub kind: Kind,
    pub is_volatile: bool,
    pub memory: MemoryId,
    pub stored: &'a dyn Fn(usize, u32) -> u8,
    pub racy: Vec<RacyLane>,
}

impl Judge<'_> {
    /// The time before which all the accesses of this wave are ordered before this one.
    pub(super) fn synchronised(&self) -> Time {
        let waves = &self.clock.waves[self.memory.space() as usize];
        if self.attempt.shape.is_lockstep {
            self.clock.now + 1
        } else {
            waves[usize::from(self.own.wave)].synchronised
        }
    }

    fn widest_distance(&self) -> SyncScope {
        match self.memory.space() {
            Space::Lds => SyncScope::Workgroup,
            Space::Global => SyncScope::Device,
        }
    }

    fn distance(&self, entry: &Entry) -> SyncScope {
        match (entry.by.workgroup == self.own.workgroup, entry.by.wave == self.own.wave) {
            (false, _) => SyncScope::Device,
            (true, false) => SyncScope::Workgroup,
            (true, true) => SyncScope::Wave,
        }
    }

    /// Whether a barrier has ordered the entry before all that this workgroup does from now on.
    fn is_settled(&self, entry: &Entry) -> bool {
        let wave = self.clock.waves[self.memory.space() as usize][usize::from(entry.by.wave)];
        let bound = if entry.kind.writes() { wave.published } else { self.clock.barrier };
        entry.by.workgroup == self.own.workgroup && entry.by.time < bound
    }

    /// Whether the lane made that access itself, since the last barrier.
    fn is_own(&self, entry: &Entry, lane: usize) -> bool {
        self.distance(entry) == SyncScope::Wave
            && (self.attempt.shape.is_lockstep || entry.by.lanes >> lane & 1 != 0)
            && !self.is_settled(entry)
    }

    /// Whether this is a plain store that follows an atomic update by its own workgroup, and so the
    /// earlier updates that that one saw. This is how the last to count resets a counter.
    fn stores_after_own_update(&self, entry: &Entry, lane: usize) -> bool {
        let is_last_lane = self.attempt.shape.is_lockstep || entry.by.lanes >> lane == 1;
        self.kind == Kind::Write
            && matches!(entry.kind, Kind::AtomicWrite(scope) if scope >= self.widest_distance())
            && (self.is_settled(entry) || (self.is_own(entry, lane) && is_last_lane))
    }

    /// Two accesses are ordered, but perhaps only because of which thread came first.
    fn require_both_orders(&self) -> Result<(), Refinement> {
        if self.attempt.detail.varies_order { Ok(()) } else { Err(Refinement::VaryOrder) }
    }

    /// The lanes of `entry` that race with `lane`.
    fn unordered_lanes(&mut self, entry: &Entry, lane: usize) -> Result<u64, Refinement> {
        let (distance, mut earlier) = (self.distance(entry), entry.by);
        if distance == SyncScope::Wave {
            earlier.lanes &= if earlier.time < self.synchronised() { 0 } else { !(1 << lane) };
        }
        if earlier.lanes == 0
            || !self.kind.conflicts(entry.kind, distance)
            || self.is_settled(entry)
        {
            return Ok(0);
        }
        let Some((observers, graph)) = &mut self.order else {
            return match self.attempt.has_synchronised.load(SeqCst) {
                true => Err(Refinement::FollowOrder(self.memory.space())),
                false => Ok(earlier.lanes),
            };
        };
        let thread = self.attempt.shape.actor(self.own.wave.into(), lane);
        let unknown = observers.unknown_lanes(&lock(graph), thread, self.is_volatile, earlier);
        if unknown != earlier.lanes && distance > SyncScope::Wave {
            self.require_both_orders()?;
        }
        Ok(unknown)
    }

    fn stored_value(&self, touch: Touch) -> u64 {
        let byte = |at: u32| u64::from((self.stored)(touch.lane, touch.position + at)) << (8 * at);
        (0..touch.size).map(byte).sum::<u64>() << (8 * (touch.offset % 8))
    }

    fn thread(&self, by: WaveAccess, lane: usize) -> u16 {
        u16::from(by.wave) * self.attempt.shape.wave_size as u16 + lane as u16
    }

    fn event(&self, entry: &Entry, lane: usize) -> Event {
        let thread = self.thread(entry.by, lane);
        Event { workgroup: entry.by.workgroup, thread, site: entry.site, kind: entry.kind }
    }

    fn own_event(&self, lane: usize) -> Event {
        let Self { kind, site, own: by, .. } = *self;
        self.event(&Entry { role: Role::Current, kind, site, by }, lane)
    }

    fn read(&self, by: WaveAccess, lane: usize, touch: Touch) -> Read {
        let (WaveAccess { workgroup, time, .. }, thread) = (by, self.thread(by, lane));
        Read { memory: self.memory, word: touch.offset / 8, workgroup, thread, time }
    }

    fn report(&mut self, touch: Touch, other: Event) {
        let Touch { lane, offset, size, position } = touch;
        let race = Race { memory: self.memory, offset, own: self.own_event(lane), other };
        self.racy.push(RacyLane { lane, bytes: ones::<u64>(size) << position, race });
    }

    /// Notes that these lanes' earlier read races with the write that is being made.
    fn suspect(&self, entry: &Entry, readers: u64, touch: Touch) {
        let mut suspects = lock(&self.attempt.new_suspects);
        let rival = (touch.bits(), self.own_event(touch.lane));
        for lane in lanes(readers) {
            suspects.add(entry.site, self.read(entry.by, lane, touch), rival);
        }
    }

    /// Reports a read that, in an earlier attempt, a later plain write raced with. One that only
    /// raced with atomics is reported too, but goes on, since it may also race with a plain write.
    fn taint_if_suspect(&mut self, touch: Touch) -> bool {
        let read = self.read(self.own, touch.lane, touch);
        let rival = self.attempt.suspects.rival(self.site, read, touch.bits());
        rival.inspect(|&write| self.report(touch, write)).is_some_and(|it| it.kind == Kind::Write)
    }
}
