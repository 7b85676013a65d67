//! The last accesses to each granule of an object.
//!
//! A granule remembers its last plain write, and two of its reads and atomic accesses: the latest,
//! and the unordered one whose thread is furthest from that. A write that races with any of a set
//! of unordered readers then races with one of the two.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use bytemuck::Zeroable;
use results::Finding;

use super::record::{Kind, Viewpoint};
use crate::lanes::lanes;
use crate::memory::zeroed;
use crate::sim::formula::Lanes;

/// An earlier access that conflicts with a lane's, and that no barrier orders before it.
#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    pub lane: usize,
    /// The start of the granule.
    pub offset: u64,
    pub earlier: u64,
}

/// One access by several lanes to one object.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    pub mask: u64,
    pub offsets: &'a Lanes,
    pub size: u32,
    /// A power of two that divides the size and every offset.
    pub unit: u32,
}

/// Why a shadow could not take an access.
pub(crate) enum Refusal {
    /// A write covers part of a granule.
    TooCoarse,
    /// The object is both read and written, and its reads went unrecorded.
    ReadsMissing,
    NoMemory(Finding),
}

#[derive(Default)]
pub(crate) struct Shadow {
    shift: u32,
    granules: usize,
    writes: OnceLock<Vec<AtomicU64>>,
    others: OnceLock<Vec<[AtomicU64; 2]>>,
    /// Most buffers are inputs, whose reads cannot race.
    records_reads: bool,
    was_read: AtomicBool,
    was_written: AtomicBool,
    concurrent: bool,
}

impl Shadow {
    pub(crate) fn new(len: u64, granule: u32, records_reads: bool, concurrent: bool) -> Self {
        Self {
            shift: granule.ilog2(),
            granules: len.div_ceil(granule.into()) as usize,
            records_reads,
            concurrent,
            ..Self::default()
        }
    }

    pub(crate) fn clear(&mut self) {
        self.writes.get_mut().into_iter().for_each(|cells| cells.fill_with(AtomicU64::default));
        self.others.get_mut().into_iter().for_each(|cells| cells.fill_with(Default::default));
    }

    /// The start of the granule that holds a byte.
    pub(crate) fn granule_of(&self, offset: u64) -> u64 {
        offset >> self.shift << self.shift
    }

    /// Records an access, and adds what it conflicts with to `conflicts`.
    pub(crate) fn record(
        &self,
        view: &Viewpoint,
        footprint: Footprint<'_>,
        conflicts: &mut Vec<Conflict>,
    ) -> Result<(), Refusal> {
        let (kind, granule) = (view.kind(), 1 << self.shift);
        if kind.writes() && footprint.unit < granule {
            return Err(Refusal::TooCoarse);
        }
        if !self.records_reads {
            let (own, opposite) = if kind.writes() {
                (&self.was_written, &self.was_read)
            } else {
                (&self.was_read, &self.was_written)
            };
            if !own.load(SeqCst) {
                own.store(true, SeqCst);
            }
            if opposite.load(SeqCst) {
                return Err(Refusal::ReadsMissing);
            }
            if !kind.writes() {
                return Ok(());
            }
        }
        let may_straddle = footprint.unit < footprint.size.min(granule);
        for byte in (0..footprint.size)
            .step_by(granule as usize)
            .chain(may_straddle.then_some(footprint.size - 1))
        {
            let pass = Pass {
                view: *view,
                mask: footprint.mask,
                offsets: footprint.offsets,
                byte: byte.into(),
                shift: self.shift,
            };
            if self.concurrent {
                self.visit::<true>(pass, conflicts)?
            } else {
                self.visit::<false>(pass, conflicts)?
            }
        }
        Ok(())
    }

    /// Each side publishes its record before it looks at the other's, so that of two CPU threads
    /// at least one sees the conflict.
    fn visit<const CONCURRENT: bool>(
        &self,
        pass: Pass<'_>,
        conflicts: &mut Vec<Conflict>,
    ) -> Result<(), Refusal> {
        let view = pass.view;
        let exchange = |cell: &AtomicU64, record: u64| {
            if CONCURRENT {
                return cell.swap(record, SeqCst);
            }
            let old = cell.load(Relaxed);
            cell.store(record, Relaxed);
            old
        };
        let load = |cell: &AtomicU64| cell.load(if CONCURRENT { SeqCst } else { Relaxed });
        let mut check = |lane: usize, granule: usize, own: u64, earlier: u64| {
            if !view.follows(own, earlier) {
                note(conflicts, Conflict { lane, offset: (granule as u64) << pass.shift, earlier });
            }
        };
        let writes = self.plane(&self.writes)?;
        if view.kind() == Kind::Write {
            pass.each(|lane, granule, own| {
                check(lane, granule, own, exchange(&writes[granule], own))
            });
            if let Some(others) = self.others.get() {
                pass.each(|lane, granule, own| {
                    others[granule].iter().for_each(|cell| check(lane, granule, own, load(cell)))
                });
            }
            return Ok(());
        }
        let others = self.plane(&self.others)?;
        let rival = match view.kind() {
            Kind::Read => Kind::AtomicWrite,
            Kind::AtomicWrite => Kind::Read,
            _ => Kind::Write,
        };
        pass.each(|lane, granule, own| {
            let [latest, furthest] = &others[granule];
            let (previous, kept) = (exchange(latest, own), load(furthest));
            check(lane, granule, own, load(&writes[granule]));
            for earlier in [previous, kept] {
                if Kind::of(earlier) == rival {
                    check(lane, granule, own, earlier);
                }
            }
            let kept_distance = if view.is_settled(kept) { 0 } else { view.distance(own, kept) };
            if !view.is_settled(previous) && view.distance(own, previous) > kept_distance {
                furthest.store(previous, Relaxed);
            }
        });
        Ok(())
    }

    fn plane<'a, T: Zeroable>(&self, plane: &'a OnceLock<Vec<T>>) -> Result<&'a [T], Refusal> {
        if let Some(cells) = plane.get() {
            return Ok(cells);
        }
        let cells = zeroed(self.granules).map_err(Refusal::NoMemory)?;
        Ok(plane.get_or_init(|| cells))
    }
}

#[cold]
fn note(conflicts: &mut Vec<Conflict>, conflict: Conflict) {
    conflicts.push(conflict);
}

/// One granule of each lane's access.
#[derive(Clone, Copy)]
struct Pass<'a> {
    view: Viewpoint,
    mask: u64,
    offsets: &'a Lanes,
    byte: u64,
    shift: u32,
}

impl Pass<'_> {
    /// Visits each lane with its granule and its record.
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(usize, usize, u64)) {
        for lane in lanes(self.mask) {
            visit(
                lane,
                ((self.offsets[lane] + self.byte) >> self.shift) as usize,
                self.view.record(lane),
            );
        }
    }
}
