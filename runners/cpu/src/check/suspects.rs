//! Reads that a later write turned out to race with. A replay taints them to see if they are used.

use rustc_hash::FxHashMap;

use super::access::{Event, Kind, MemoryId, Site};
use super::clock::Time;

/// The most racy reads of one instruction that a launch follows up.
const MAX_READS: usize = 1 << 18;

/// One thread's read within an aligned 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Read {
    pub memory: MemoryId,
    pub word: u64,
    pub workgroup: u32,
    pub thread: u16,
    pub time: Time,
}

/// The bytes of a [`Read`] that race, as a mask of their bits, and a write that they race with.
type Rival = (u64, Event);

#[derive(Default)]
pub(super) struct Suspects(FxHashMap<Site, FxHashMap<Read, Rival>>);

impl Suspects {
    /// Says whether that is news.
    pub(super) fn add(&mut self, site: Site, read: Read, (bits, write): Rival) -> bool {
        let reads = self.0.entry(site).or_default();
        let has_room = reads.len() < MAX_READS;
        match reads.get_mut(&read) {
            Some(rival) => {
                // A read may be excused for racing with an atomic, but never with a plain write.
                let is_worse = write.kind == Kind::Write && rival.1.kind != Kind::Write;
                let known = *rival;
                *rival = (rival.0 | bits, if is_worse { write } else { rival.1 });
                *rival != known
            }
            None => has_room && reads.insert(read, (bits, write)).is_none(),
        }
    }

    /// Takes over `others`, and says whether any was news.
    pub(super) fn absorb(&mut self, others: Self) -> bool {
        let mut is_news = false;
        for (site, reads) in others.0 {
            for (read, rival) in reads {
                is_news |= self.add(site, read, rival);
            }
        }
        is_news
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The write that some of a read's `bits` race with.
    pub(super) fn rival(&self, site: Site, read: Read, bits: u64) -> Option<Event> {
        let &(racy, write) = self.0.get(&site)?.get(&read)?;
        (racy & bits != 0).then_some(write)
    }
}
