//! Which launches and copies could overlap on a GPU, and whether those conflict.
//!
//! Each stream counts its work, and has a vector clock: how much of every stream's work is certain
//! to be done before its next. So have each event and the host. All the host's threads share one
//! clock, since the runtime cannot see how they synchronise. For each byte, a stream remembers only
//! its latest access of each kind: whatever is ordered after that is ordered after the earlier ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use cpu_devices::Touch;
use rangemap::RangeMap;
use results::{AccessKind, Place};
use rustc_hash::FxHashMap;

pub(crate) type StreamId = u64;

/// A launch, a copy or a fill, as findings name it.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    /// Such as "launch 3, `scale`" or "hipMemcpyAsync".
    pub name: String,
    /// The address of the call in the program.
    pub site: u64,
}

/// One kind of access that an operation makes to one allocation.
pub(crate) struct Work {
    pub operation: Operation,
    pub stream: StreamId,
    pub kind: AccessKind,
    /// Its number in its stream.
    time: u64,
    places: Vec<(std::ops::Range<u64>, Place)>,
}

impl Work {
    /// The places in the kernel whose accesses span `address`.
    pub(crate) fn places_at(&self, address: u64) -> impl Iterator<Item = &Place> {
        self.places.iter().filter(move |(span, _)| span.contains(&address)).map(|(_, place)| place)
    }
}

/// Two entries of a map are merged only if they are the same work.
#[derive(Clone)]
struct Latest(Arc<Work>);

impl PartialEq for Latest {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Latest {}

pub(crate) struct Conflict {
    pub address: u64,
    /// The earlier first.
    pub sides: [Arc<Work>; 2],
}

#[derive(Clone, Default)]
struct Clock(FxHashMap<StreamId, u64>);

impl Clock {
    fn of(&self, stream: StreamId) -> u64 {
        self.0.get(&stream).copied().unwrap_or(0)
    }

    fn join(&mut self, other: &Self) {
        for (&stream, &time) in &other.0 {
            self.0.insert(stream, time.max(self.of(stream)));
        }
    }
}

#[derive(Default)]
pub(crate) struct Stream {
    pub flags: u32,
    pub priority: i32,
    clock: Clock,
}

impl Stream {
    /// Whether it and the default stream wait for each other.
    fn is_blocking(&self) -> bool {
        self.flags & 1 == 0
    }
}

#[derive(Default)]
pub(crate) struct Event {
    pub flags: u32,
    pub recorded: Option<Instant>,
    clock: Clock,
}

/// The work of a stream that the host has not waited for.
#[derive(Default)]
struct Pending {
    last_time: u64,
    /// By address.
    accesses: FxHashMap<AccessKind, RangeMap<u64, Latest>>,
}

pub(crate) struct Streams {
    streams: FxHashMap<StreamId, Stream>,
    pub events: FxHashMap<u64, Event>,
    pending: BTreeMap<StreamId, Pending>,
    host: Clock,
    /// All that the default stream waits for: the work of every blocking stream.
    blocking: Clock,
    handles: u64,
    /// Whether there has ever been a stream besides the default one.
    pub can_overlap: bool,
}

impl Default for Streams {
    fn default() -> Self {
        let (events, pending, host, blocking) = Default::default();
        let streams = [(Self::DEFAULT, Stream::default())].into_iter().collect();
        Self { streams, events, pending, host, blocking, handles: 0, can_overlap: false }
    }
}

fn conflicts(a: AccessKind, b: AccessKind) -> bool {
    let writes = |kind| matches!(kind, AccessKind::Write | AccessKind::AtomicWrite);
    let is_plain = |kind| matches!(kind, AccessKind::Read | AccessKind::Write);
    (writes(a) || writes(b)) && (is_plain(a) || is_plain(b))
}

impl Streams {
    pub(crate) const DEFAULT: StreamId = 0;
    /// The handles below this have special meanings.
    const FIRST_STREAM: StreamId = 0x100;
    const FIRST_EVENT: u64 = 1 << 32;

    /// A stream as findings name it.
    pub(crate) fn name(stream: StreamId) -> String {
        match stream.checked_sub(Self::FIRST_STREAM) {
            Some(earlier) => format!("stream {}", earlier + 1),
            None => "the default stream".to_owned(),
        }
    }

    pub(crate) fn create(&mut self, flags: u32, priority: i32) -> StreamId {
        let id = Self::FIRST_STREAM + self.handles;
        (self.handles, self.can_overlap) = (self.handles + 1, true);
        self.streams.insert(id, Stream { flags, priority, clock: Clock::default() });
        id
    }

    pub(crate) fn get(&self, stream: StreamId) -> Option<&Stream> {
        self.streams.get(&stream)
    }

    /// Its work stays pending.
    pub(crate) fn destroy(&mut self, stream: StreamId) -> bool {
        stream != Self::DEFAULT && self.streams.remove(&stream).is_some()
    }

    pub(crate) fn create_event(&mut self, flags: u32) -> u64 {
        let mut handles = Self::FIRST_EVENT + self.events.len() as u64..;
        let handle = handles.find(|handle| !self.events.contains_key(handle)).unwrap_or_default();
        self.events.insert(handle, Event { flags, ..Event::default() });
        handle
    }

    /// All that is done before the stream's next work. What the host has waited for is left out.
    fn before(&self, id: StreamId) -> Clock {
        let Some(stream) = self.get(id) else { return Clock::default() };
        let mut clock = stream.clock.clone();
        if id == Self::DEFAULT {
            clock.join(&self.blocking);
        } else if stream.is_blocking() {
            clock.join(&self.streams[&Self::DEFAULT].clock);
        }
        clock.0.retain(|stream, _| self.pending.contains_key(stream));
        clock
    }

    fn advance(&mut self, id: StreamId, clock: Clock) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
        if stream.is_blocking() {
            self.blocking.join(&clock);
        }
        stream.clock = clock;
    }

    /// Queues an operation, and gives its first conflict with work that may still be running.
    pub(crate) fn queue(
        &mut self,
        stream: StreamId,
        operation: &Operation,
        touches: Vec<Touch>,
    ) -> Option<Conflict> {
        let mut clock = self.before(stream);
        let time = 1 + clock.of(stream).max(self.host.of(stream));
        let (mut own, mut conflict) = (self.pending.remove(&stream).unwrap_or_default(), None);
        own.last_time = time;
        for Touch { kind, addresses, places } in touches {
            let work = Arc::new(Work { operation: operation.clone(), stream, kind, time, places });
            for range in addresses.into_iter().filter(|range| !range.is_empty()) {
                conflict = conflict.or_else(|| self.conflict(&clock, &range, &work));
                own.accesses.entry(kind).or_default().insert(range, Latest(Arc::clone(&work)));
            }
        }
        self.pending.insert(stream, own);
        clock.0.insert(stream, time);
        self.advance(stream, clock);
        conflict
    }

    fn conflict(
        &self,
        clock: &Clock,
        range: &std::ops::Range<u64>,
        work: &Arc<Work>,
    ) -> Option<Conflict> {
        self.pending.iter().find_map(|(&stream, pending)| {
            let done = clock.of(stream).max(self.host.of(stream));
            let maps = pending.accesses.iter().filter(|_| pending.last_time > done);
            let maps = maps.filter(|&(&kind, _)| conflicts(kind, work.kind));
            let (found, Latest(earlier)) = maps
                .flat_map(|(_, map)| map.overlapping(range))
                .find(|(_, latest)| latest.0.time > done)?;
            let sides = [earlier, work].map(Arc::clone);
            Some(Conflict { address: found.start.max(range.start), sides })
        })
    }

    fn host_learns(&mut self, clock: &Clock) {
        self.host.join(clock);
        self.pending.retain(|&stream, pending| pending.last_time > self.host.of(stream));
        self.blocking.0.retain(|stream, _| self.pending.contains_key(stream));
    }

    pub(crate) fn wait_for(&mut self, stream: StreamId) {
        self.host_learns(&self.before(stream));
    }

    pub(crate) fn wait_for_all(&mut self) {
        let all = self.pending.iter().map(|(&stream, pending)| (stream, pending.last_time));
        self.host_learns(&Clock(all.collect()));
    }

    /// These give `None` for an event that does not exist.
    pub(crate) fn record(&mut self, event: u64, stream: StreamId) -> Option<()> {
        let (clock, event) = (self.before(stream), self.events.get_mut(&event)?);
        (event.clock, event.recorded) = (clock.clone(), Some(Instant::now()));
        self.advance(stream, clock);
        Some(())
    }

    pub(crate) fn make_wait(&mut self, stream: StreamId, event: u64) -> Option<()> {
        let mut clock = self.before(stream);
        clock.join(&self.events.get(&event)?.clock);
        self.advance(stream, clock);
        Some(())
    }

    pub(crate) fn wait_for_event(&mut self, event: u64) -> Option<()> {
        self.host_learns(&self.events.get(&event)?.clock.clone());
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Access(usize, u64, bool),
        Record(usize),
        MakeWait(usize),
        WaitFor(usize),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let step = prop_oneof![
            3 => (0..4usize, 0..3u64, any::<bool>()).prop_map(|(a, b, c)| Step::Access(a, b, c)),
            1 => (0..4usize).prop_map(Step::Record),
            1 => (0..4usize).prop_map(Step::MakeWait),
            1 => (0..4usize).prop_map(Step::WaitFor),
        ];
        prop::collection::vec(step, 0..24)
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// The model keeps every access, and sets of them as bits. Stream 0 is the default one, and
        /// stream 3 does not block.
        #[test]
        fn conflicts_are_those_of_a_model_that_forgets_nothing(steps in steps()) {
            let mut streams = Streams::default();
            let ids = [Streams::DEFAULT, streams.create(0, 0), streams.create(0, 0), streams.create(1, 0)];
            let event = streams.create_event(0);
            let (mut known, mut host, mut recorded, mut accesses) = ([0u32; 4], 0, 0, Vec::new());
            for step in steps {
                let (Step::Access(at, ..) | Step::Record(at) | Step::MakeWait(at) | Step::WaitFor(at)) = step;
                let before = host | known[at] | [known[1] | known[2], known[0], known[0], 0][at];
                match step {
                    Step::Access(_, byte, writes) => {
                        let races = accesses.iter().enumerate().any(|(number, &(other, wrote))| {
                            other == byte && (wrote || writes) && before >> number & 1 == 0
                        });
                        let kind = if writes { AccessKind::Write } else { AccessKind::Read };
                        let operation = Operation { name: String::new(), site: 0 };
                        let found = streams.queue(ids[at], &operation, vec![Touch::of(kind, byte..byte + 1)]);
                        prop_assert_eq!(found.is_some(), races);
                        known[at] = before | 1 << accesses.len();
                        accesses.push((byte, writes));
                    }
                    Step::Record(_) => {
                        streams.record(event, ids[at]);
                        (known[at], recorded) = (before, before);
                    }
                    Step::MakeWait(_) => {
                        streams.make_wait(ids[at], event);
                        known[at] = before | recorded;
                    }
                    Step::WaitFor(_) => {
                        streams.wait_for(ids[at]);
                        host = before;
                    }
                }
            }
        }
    }
}
