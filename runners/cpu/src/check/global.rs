//! The record of a global object.
//!
//! A workgroup screens its own accesses in lines that it does not share. When it ends, they shrink
//! to three bits for each byte, which are compared with those of the workgroups before it. So the
//! memory taken does not depend on how a kernel walks a buffer, and CPU threads seldom meet.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock};

use lowering::ir::SyncScope;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::access::{Footprint, Kind, MemoryId, Segment};
use super::detail::{LINE_BYTES, ObjectDetail, Refinement};
use super::history::{History, Judge};
use super::screen::{LANE_STEP, Screen, Summary, seen_from_outside};
use super::shadow::{Elements, Usage};
use crate::arith::int::ones;
use crate::lanes::{MAX_LANES, first_lane, lanes};
use crate::lock;

/// The lines that are allocated and locked together.
const PAGE_LINES: usize = 64;
/// A line with more runs than this gets a summary for each element.
const MAX_RUNS: usize = 16;

/// Neighbouring elements whose summaries differ only in being of neighbouring lanes.
#[derive(Clone, Copy)]
struct Run {
    first: Summary,
    offset: u16,
    size: u8,
    count: u8,
}

impl Run {
    fn end(self) -> u16 {
        self.offset + u16::from(self.size) * u16::from(self.count)
    }
}

/// One workgroup's summaries of [`LINE_BYTES`] of memory.
enum Line {
    /// They do not overlap.
    Runs(SmallVec<[Run; 2]>),
    Summaries(Elements<Summary>),
}

impl Line {
    /// Says whether there is a conflict.
    #[inline(always)]
    fn screen(&mut self, screen: &Screen, segment: Segment) -> bool {
        loop {
            match self {
                Self::Runs(runs) => match Self::screen_run(runs, screen, segment) {
                    Some(conflicts) => return conflicts,
                    None => *self = Self::Summaries(Self::spread_out(runs)),
                },
                Self::Summaries(summaries) => return summaries.screen(screen, segment, LINE_BYTES),
            }
        }
    }

    /// Adds a segment to the runs, if it matches one or overlaps none. Says whether it conflicts.
    fn screen_run(
        runs: &mut SmallVec<[Run; 2]>,
        screen: &Screen,
        segment: Segment,
    ) -> Option<bool> {
        let Segment { lane, count, offset, size, stride } = segment;
        let elements = if stride == 0 { 1 } else { count as u8 };
        let new = Run { first: 0, offset: offset as u16, size: size as u8, count: elements };
        let overlaps = |run: &Run| run.offset < new.end() && new.offset < run.end();
        if !runs.iter().any(overlaps) && runs.len() < MAX_RUNS {
            runs.push(new);
        }
        let shape = |run: &Run| (run.offset, run.size, run.count);
        let run = runs.iter_mut().find(|run| shape(run) == shape(&new))?;
        let last = if stride == 0 { lane + count - 1 } else { lane };
        Some(screen.add(&mut run.first, lane) | screen.add(&mut run.first, last) != 0)
    }

    #[cold]
    fn spread_out(runs: &[Run]) -> Elements<Summary> {
        let mut summaries = Elements::default();
        for run in runs {
            let size = u64::from(run.size);
            for at in 0..u64::from(run.count) {
                let offset = u64::from(run.offset) + at * size;
                let element = Segment::single(0, offset, size);
                summaries.covered_by(element, LINE_BYTES).fill(run.first + at * LANE_STEP);
            }
        }
        summaries
    }

    /// Like [`Self::screen`], for the lanes of a scattered access that are in the line at `start`.
    #[inline(always)]
    fn screen_lanes<Offset: Copy + Into<u64>>(
        &mut self,
        screen: &Screen,
        footprint: Footprint<'_, Offset>,
        start: u64,
    ) -> bool {
        if let Self::Runs(runs) = self
            && footprint.mask.count_ones() as usize > MAX_RUNS / 4
        {
            *self = Self::Summaries(Self::spread_out(runs));
        }
        if let Self::Summaries(summaries) = self {
            return summaries.screen_lanes(screen, footprint, (start, LINE_BYTES));
        }
        lanes(footprint.mask).any(|lane| {
            let offset = footprint.offsets[lane].into() - start;
            self.screen(screen, Segment::single(lane, offset, footprint.size.into()))
        })
    }

    fn trace(&self) -> Trace {
        let mut trace = Trace::default();
        match self {
            Self::Runs(runs) => runs.iter().for_each(|run| {
                trace.mark(run.offset.into()..run.end().into(), seen_from_outside(run.first));
            }),
            Self::Summaries(Elements { shift, items }) => {
                let mut start = 0;
                for alike in items.chunk_by(|&a, &b| seen_from_outside(a) == seen_from_outside(b)) {
                    let end = start + ((alike.len() as u32) << shift);
                    trace.mark(start..end, seen_from_outside(alike[0]));
                    start = end;
                }
            }
        }
        trace
    }
}

/// What ended workgroups have done to a line: for each 64 bytes, a mask for each flag of
/// [`seen_from_outside`].
#[derive(Clone, Copy, Default)]
struct Trace([[u64; 3]; LINE_BYTES as usize / 64]);

impl Trace {
    fn mark(&mut self, bytes: Range<u32>, flags: [bool; 3]) {
        for word in bytes.start / 64..bytes.end.div_ceil(64) {
            let below = |byte: u32| ones::<u64>(byte.saturating_sub(64 * word));
            let covered = below(bytes.end) & !below(bytes.start);
            for (mask, flag) in self.0[word as usize].iter_mut().zip(flags) {
                *mask |= if flag { covered } else { 0 };
            }
        }
    }

    /// Adds another workgroup's trace, and says whether the two conflict.
    fn merge(&mut self, other: &Self) -> bool {
        let mut conflicts = 0;
        for (own, other) in self.0.iter_mut().zip(other.0) {
            let both = own[0] & other[0];
            *own = [0, 1, 2].map(|flag| own[flag] | other[flag]);
            conflicts |= both & own[1] & own[2];
        }
        conflicts != 0
    }
}

/// Each part is empty until it is used.
#[derive(Default)]
struct Page {
    traces: Vec<Trace>,
    histories: Vec<Elements<History>>,
}

/// The part of an object's record that all workgroups share, in one attempt.
pub(super) struct SharedShadow {
    detail: ObjectDetail,
    usage: AtomicU8,
    len: u64,
    pages: OnceLock<Box<[Mutex<Page>]>>,
}

impl SharedShadow {
    pub(super) fn new(detail: ObjectDetail, len: u64) -> Self {
        Self { usage: Usage::initial(&detail).0.into(), detail, len, pages: OnceLock::new() }
    }

    /// Calls `visit` with what one part of its page holds for a line.
    fn with_line<T: Default, R>(
        &self,
        line: u64,
        part: impl FnOnce(&mut Page) -> &mut Vec<T>,
        visit: impl FnOnce(&mut T) -> R,
    ) -> R {
        let lines = self.len.div_ceil(LINE_BYTES) as usize;
        let new_pages = || (0..lines.div_ceil(PAGE_LINES)).map(|_| Mutex::default()).collect();
        let mut page = lock(&self.pages.get_or_init(new_pages)[line as usize / PAGE_LINES]);
        let part = part(&mut page);
        part.resize_with(PAGE_LINES.min(lines), T::default);
        visit(&mut part[line as usize % PAGE_LINES])
    }
}

/// One workgroup's view of the record of a global object.
pub(super) struct GlobalShadow {
    memory: MemoryId,
    shared: Arc<SharedShadow>,
    lines: FxHashMap<u64, Line>,
}

impl GlobalShadow {
    pub(super) fn new(memory: MemoryId, shared: Arc<SharedShadow>) -> Self {
        Self { memory, shared, lines: FxHashMap::default() }
    }

    pub(super) fn keeps_histories(&self) -> bool {
        !self.shared.detail.histories.is_empty()
    }

    /// Whether an access has to be recorded; `None` if earlier ones should have been.
    #[inline]
    pub(super) fn admit(&self, kind: Kind) -> Option<bool> {
        let mut old = self.shared.usage.load(SeqCst);
        loop {
            let new = Usage(old).with(kind, SyncScope::Device)?;
            let exchange = || self.shared.usage.compare_exchange(old, new.0, SeqCst, SeqCst);
            match if new.0 == old { Ok(old) } else { exchange() } {
                Ok(_) => return Some(new == Usage::RECORDED),
                Err(changed) => old = changed,
            }
        }
    }

    #[inline(always)]
    pub(super) fn record<Offset: Copy + Into<u64>>(
        &mut self,
        judge: &mut Judge<'_>,
        screen: &Screen,
        footprint: Footprint<'_, Offset>,
    ) -> Result<(), Refinement> {
        if !self.keeps_histories() && footprint.is_scattered() {
            return self.screen_scattered(screen, footprint);
        }
        for (part, skipped) in footprint.segments().flat_map(split_at_lines) {
            let (number, offset) = (part.offset / LINE_BYTES, part.offset % LINE_BYTES);
            let (start, part) = (number * LINE_BYTES, Segment { offset, ..part });
            if self.shared.detail.histories.iter().any(|range| range.contains(&start)) {
                self.shared.with_line(
                    number,
                    |page| &mut page.histories,
                    |histories| histories.examine(judge, part, LINE_BYTES, (start, skipped)),
                )?;
                continue;
            }
            if self.line(number).screen(screen, part) {
                return Err(Refinement::KeepHistories(self.memory, start));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn line(&mut self, number: u64) -> &mut Line {
        self.lines.entry(number).or_insert_with(|| Line::Runs(SmallVec::new()))
    }

    #[inline(always)]
    fn screen_scattered<Offset: Copy + Into<u64>>(
        &mut self,
        screen: &Screen,
        Footprint { mask: mut rest, offsets, size }: Footprint<'_, Offset>,
    ) -> Result<(), Refinement> {
        let line_of = |lane: usize| offsets[lane].into() / LINE_BYTES;
        while rest != 0 {
            let number = line_of(first_lane(rest));
            let end = lanes(rest).find(|&lane| line_of(lane) != number).unwrap_or(MAX_LANES);
            let (mask, start) = (rest & ones::<u64>(end as u32), number * LINE_BYTES);
            if self.line(number).screen_lanes(screen, Footprint { mask, offsets, size }, start) {
                return Err(Refinement::KeepHistories(self.memory, start));
            }
            rest &= !mask;
        }
        Ok(())
    }

    /// Compares the workgroup's accesses with those of the ones that ended before it.
    pub(super) fn end_workgroup(&mut self) -> Result<(), Refinement> {
        let conflicts = |(number, line): &(u64, Line)| {
            let trace = line.trace();
            self.shared.with_line(*number, |page| &mut page.traces, |all| all.merge(&trace))
        };
        match self.lines.drain().filter(conflicts).map(|(number, _)| number).min() {
            Some(number) => Err(Refinement::KeepHistories(self.memory, number * LINE_BYTES)),
            None => Ok(()),
        }
    }
}

/// The parts of a segment that each lie in one line, with the bytes of each lane's access that
/// come before the part.
#[inline(always)]
fn split_at_lines(mut rest: Segment) -> impl Iterator<Item = (Segment, u32)> {
    let mut overhang = None;
    std::iter::from_fn(move || {
        if overhang.is_some() || rest.count == 0 {
            return overhang.take();
        }
        let (room, mut part) = (LINE_BYTES - rest.offset % LINE_BYTES, rest);
        if rest.stride * rest.count as u64 > room {
            part.count = (room / rest.size).max(1) as usize;
        }
        rest.lane += part.count;
        rest.count -= part.count;
        rest.offset += part.count as u64 * rest.stride;
        if part.size > room {
            let piece =
                |offset, size| Segment { offset, size, stride: size.min(part.stride), ..part };
            overhang = Some((piece(part.offset + room, part.size - room), room as u32));
            part = piece(part.offset, room);
        }
        Some((part, 0))
    })
}
