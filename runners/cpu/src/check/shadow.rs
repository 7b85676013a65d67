//! The record of an object's elements, and that of a whole LDS object.

use lowering::ir::SyncScope;

use super::access::{Footprint, Kind, Segment};
use super::clock::Time;
use super::detail::{ObjectDetail, Refinement};
use super::history::{History, Judge, Touch};
use super::screen::{Screen, Summary};
use crate::lanes::{for_lanes, vectorised};

/// What an object's accesses have in common. While they all read, or are all atomic, none is
/// recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Usage(pub u8);

impl Usage {
    const SOME_ACCESS: u8 = 1;
    const WRITES: u8 = 2;
    const NOT_ATOMIC: u8 = 4;
    const UNUSED: Self = Self(0);
    pub(super) const RECORDED: Self = Self(Self::SOME_ACCESS | Self::WRITES | Self::NOT_ATOMIC);

    pub(super) fn initial(detail: &ObjectDetail) -> Self {
        if detail.screens_all { Self::RECORDED } else { Self::UNUSED }
    }

    /// The usage after one more access, or `None` if that conflicts with unrecorded ones.
    #[inline]
    pub(super) fn with(self, kind: Kind, widest: SyncScope) -> Option<Self> {
        let writes = if kind.writes() { Self::WRITES } else { 0 };
        let plain = if kind.scope() < widest { Self::NOT_ATOMIC } else { 0 };
        let new = Self(self.0 | Self::SOME_ACCESS | writes | plain);
        (new != Self::RECORDED || self == Self::UNUSED || self == new).then_some(new)
    }
}

/// A `T` for each element. Elements start at 8 bytes, and are split when an access needs it.
pub(super) struct Elements<T> {
    pub shift: u32,
    pub items: Vec<T>,
}

impl<T> Default for Elements<T> {
    fn default() -> Self {
        Self { shift: 3, items: Vec::new() }
    }
}

impl<T: Clone + Default> Elements<T> {
    /// The elements that a segment covers, in a piece of memory of `len` bytes.
    #[inline(always)]
    pub(super) fn covered_by(&mut self, segment: Segment, len: u64) -> &mut [T] {
        let shift = (segment.offset | segment.size).trailing_zeros();
        if shift < self.shift || self.items.is_empty() {
            self.split(shift.min(self.shift), len);
        }
        let bytes = segment.size + segment.stride * (segment.count as u64 - 1);
        &mut self.items[(segment.offset >> self.shift) as usize..][..(bytes >> self.shift) as usize]
    }

    #[cold]
    fn split(&mut self, shift: u32, len: u64) {
        if self.items.is_empty() {
            *self = Self { shift, items: vec![T::default(); len.div_ceil(1 << shift) as usize] };
            return;
        }
        let old = |index: u64| self.items.get((index >> (self.shift - shift)) as usize);
        let items = (0..len.div_ceil(1 << shift)).map(|at| old(at).cloned().unwrap_or_default());
        *self = Self { shift, items: items.collect() };
    }
}

impl Elements<Summary> {
    /// Like [`Self::screen`], for a scattered access to the `len` bytes from `start` on.
    #[inline(always)]
    pub(super) fn screen_lanes<Offset: Copy + Into<u64>>(
        &mut self,
        screen: &Screen,
        Footprint { mask, offsets, size }: Footprint<'_, Offset>,
        (start, len): (u64, u64),
    ) -> bool {
        let (screen, size, mut conflicts) = (*screen, u64::from(size), 0);
        let each = self.covered_by(Segment::single(0, 0, size), len).len();
        let (shift, summaries) = (self.shift, &mut self.items[..]);
        let index = |lane: usize| ((offsets[lane].into() - start) >> shift) as usize;
        for part in 0..each {
            for_lanes(mask, |lane| {
                conflicts |= screen.add(&mut summaries[index(lane) + part], lane)
            });
        }
        conflicts != 0
    }

    /// Says whether there is a conflict.
    #[inline(always)]
    pub(super) fn screen(&mut self, screen: &Screen, segment: Segment, len: u64) -> bool {
        let (summaries, lanes) = (self.covered_by(segment, len), segment.lane..);
        let mut conflicts = 0;
        if segment.stride == 0 {
            // Two lanes make an element as shared as any number do.
            for summary in summaries {
                conflicts |= screen.add(summary, segment.lane);
                conflicts |= screen.add(summary, segment.lane + segment.count - 1);
            }
        } else if let [summary] = summaries {
            conflicts = screen.add(summary, segment.lane);
        } else if summaries.len() == segment.count {
            let screen = *screen;
            conflicts = vectorised(
                #[inline(always)]
                move || {
                    summaries
                        .iter_mut()
                        .zip(lanes)
                        .fold(0, |all, (it, lane)| all | screen.add(it, lane))
                },
            );
        } else {
            let each = summaries.len() / segment.count;
            for (summaries, lane) in summaries.chunks_exact_mut(each).zip(lanes) {
                summaries.iter_mut().for_each(|summary| conflicts |= screen.add(summary, lane));
            }
        }
        conflicts != 0
    }
}

impl Elements<History> {
    /// `start` is where these elements start in the object, and `skipped` where the segment's
    /// pieces start in the lanes' accesses.
    pub(super) fn examine(
        &mut self,
        judge: &mut Judge<'_>,
        segment: Segment,
        len: u64,
        (start, skipped): (u64, u32),
    ) -> Result<(), Refinement> {
        for at in 0..segment.count {
            let (lane, offset) = (segment.lane + at, segment.offset + at as u64 * segment.stride);
            let histories = self.covered_by(Segment { offset, count: 1, ..segment }, len);
            let size = segment.size as u32 / histories.len() as u32;
            for (history, done) in histories.iter_mut().zip((0..).step_by(size as usize)) {
                let offset = start + offset + u64::from(done);
                history.record(judge, Touch { lane, offset, size, position: skipped + done })?;
            }
        }
        Ok(())
    }
}

/// The record of one LDS object in one workgroup.
pub(super) struct LdsShadow {
    initial: Usage,
    usage: Usage,
    last_access: Time,
    summaries: Elements<Summary>,
    histories: Option<Elements<History>>,
}

impl LdsShadow {
    pub(super) fn new(detail: &ObjectDetail) -> Self {
        let initial = Usage::initial(detail);
        let histories = (!detail.histories.is_empty()).then(Elements::default);
        Self { initial, usage: initial, last_access: 0, summaries: Elements::default(), histories }
    }

    pub(super) fn keeps_histories(&self) -> bool {
        self.histories.is_some()
    }

    pub(super) fn restart(&mut self) {
        self.usage = self.initial;
        self.summaries.items.fill(0);
        self.histories.iter_mut().flat_map(|all| &mut all.items).for_each(History::clear);
    }

    /// Whether an access has to be recorded; `None` if earlier ones should have been.
    #[inline]
    pub(super) fn admit(&mut self, kind: Kind, now: Time, settled: Time) -> Option<bool> {
        if std::mem::replace(&mut self.last_access, now) < settled {
            self.usage = self.initial;
        }
        self.usage = self.usage.with(kind, SyncScope::Workgroup)?;
        Some(self.usage == Usage::RECORDED)
    }

    #[inline(always)]
    pub(super) fn record<Offset: Copy + Into<u64>>(
        &mut self,
        judge: &mut Judge<'_>,
        screen: &Screen,
        footprint: Footprint<'_, Offset>,
        len: u64,
    ) -> Result<(), Refinement> {
        let refinement = Err(Refinement::KeepHistories(judge.memory, 0));
        if self.histories.is_none() && footprint.is_scattered() {
            let conflicts = self.summaries.screen_lanes(screen, footprint, (0, len));
            return if conflicts { refinement } else { Ok(()) };
        }
        for segment in footprint.segments() {
            if let Some(histories) = &mut self.histories {
                histories.examine(judge, segment, len, (0, 0))?;
            } else if self.summaries.screen(screen, segment, len) {
                return refinement;
            }
        }
        Ok(())
    }
}
