//! Which bytes a launch has accessed, for a runtime that checks launches against each other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use itertools::Itertools;
use rangemap::RangeSet;
use results::{AccessKind, Place};
use rustc_hash::FxHashMap;

use crate::check::Site;
use crate::lanes::lanes;
use crate::lock;

/// The accesses of one kind to one allocation.
#[derive(Clone, Debug)]
pub struct Touch {
    /// What they do.
    pub kind: AccessKind,
    /// Exactly the bytes that they reach.
    pub addresses: Vec<Range<u64>>,
    /// Each place that makes some of them, with its lowest and its highest address.
    pub places: Vec<(Range<u64>, Place)>,
}

impl Touch {
    /// An access that no kernel makes.
    pub fn of(kind: AccessKind, addresses: Range<u64>) -> Self {
        Self { kind, addresses: vec![addresses], places: Vec::new() }
    }
}

#[derive(Default)]
struct Touched {
    addresses: RangeSet<u64>,
    sites: BTreeMap<Site, Range<u64>>,
}

/// By the allocation's address.
#[derive(Default)]
pub(crate) struct TouchLog(Mutex<FxHashMap<(u64, AccessKind), Touched>>);

impl TouchLog {
    /// The lanes of `mask` each access `size` bytes at their `offset` from `start`.
    #[inline(never)]
    pub(super) fn note(
        &self,
        (start, kind, site): (u64, AccessKind, Site),
        mask: u64,
        offset: impl Fn(usize) -> u64,
        size: u32,
    ) {
        let pieces =
            lanes(mask).map(|lane| start + offset(lane)).map(|at| at..at + u64::from(size));
        let pieces = pieces.coalesce(|a, b| match (a.start..=a.end).contains(&b.start) {
            true => Ok(a.start..a.end.max(b.end)),
            false => Err((a, b)),
        });
        let mut log = lock(&self.0);
        let Touched { addresses, sites } = log.entry((start, kind)).or_default();
        for piece in pieces {
            let span = sites.entry(site).or_insert_with(|| piece.clone());
            *span = span.start.min(piece.start)..span.end.max(piece.end);
            if addresses.get(&piece.start).is_none_or(|known| known.end < piece.end) {
                addresses.insert(piece);
            }
        }
    }

    pub(super) fn finish(self, place: impl Fn(Site) -> Place) -> Vec<Touch> {
        let all = std::mem::take(&mut *lock(&self.0)).into_iter();
        let touch = |((_, kind), Touched { addresses, sites })| Touch {
            kind,
            addresses: addresses.into_iter().collect(),
            places: sites.into_iter().map(|(site, span)| (span, place(site))).collect(),
        };
        all.sorted_by_key(|&((start, kind), _)| (start, kind as u8)).map(touch).collect()
    }
}
