//! Where the summaries and histories of an object's elements are kept.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};

use lowering::ir::SyncScope;

use super::access::{Kind, Segment};
use super::clock::Time;
use super::detail::{LINE_BYTES, ObjectDetail, Refinement};
use super::history::{History, Judge, Touch};
use super::screen::{LANE_STEP, Screen, Summary};
use crate::lock;

/// The lines that are allocated together, when one of them is first accessed.
const PAGE_LINES: u64 = 64;
/// A line with more runs than this gets a summary for each element.
const MAX_RUNS: usize = 16;

/// What an object's accesses have in common. While they all read, or are all atomic, none is
/// recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Usage(u8);

impl Usage {
    const SOME_ACCESS: u8 = 1;
    const WRITES: u8 = 2;
    const NOT_ATOMIC: u8 = 4;
    const UNUSED: Self = Self(0);
    const RECORDED: Self = Self(Self::SOME_ACCESS | Self::WRITES | Self::NOT_ATOMIC);

    fn initial(detail: &ObjectDetail) -> Self {
        if detail.screens_all { Self::RECORDED } else { Self::UNUSED }
    }

    /// The usage after one more access, or `None` if that conflicts with unrecorded ones.
    #[inline]
    fn with(self, kind: Kind, widest: SyncScope) -> Option<Self> {
        let writes = if kind.writes() { Self::WRITES } else { 0 };
        let plain = if kind.scope() < widest { Self::NOT_ATOMIC } else { 0 };
        let new = Self(self.0 | Self::SOME_ACCESS | writes | plain);
        (new != Self::RECORDED || self == Self::UNUSED || self == new).then_some(new)
    }
}

/// A `T` for each element. Elements start at 8 bytes, and are split when an access needs it.
struct Elements<T> {
    shift: u32,
    items: Vec<T>,
}

impl<T: Clone + Default> Elements<T> {
    fn new() -> Self {
        Self { shift: 3, items: Vec::new() }
    }

    /// The elements that a segment covers, in a piece of memory of `len` bytes.
    #[inline(always)]
    fn covered_by(&mut self, segment: Segment, len: u64) -> &mut [T] {
        let shift = (segment.offset | segment.size).trailing_zeros();
        if shift < self.shift || self.items.is_empty() {
            self.split(shift.min(self.shift), len);
        }
        let bytes = segment.size + segment.stride * (segment.count as u64 - 1);
        &mut self.items[(segment.offset >> self.shift) as usize..][..(bytes >> self.shift) as usize]
    }

    #[cold]
    fn split(&mut self, shift: u32, len: u64) {
        let old = |index: u64| self.items.get((index >> (self.shift - shift)) as usize);
        let items = (0..len.div_ceil(1 << shift)).map(|at| old(at).cloned().unwrap_or_default());
        *self = Self { shift, items: items.collect() };
    }
}

impl Elements<Summary> {
    /// Says whether there is a conflict.
    #[inline(always)]
    fn screen(&mut self, screen: &Screen, segment: Segment, len: u64) -> bool {
        let (summaries, lanes) = (self.covered_by(segment, len), segment.lane..);
        let mut conflicts = 0;
        if segment.stride == 0 {
            // Two lanes make an element as shared as any number do.
            for summary in summaries {
                conflicts |= screen.add(summary, segment.lane);
                conflicts |= screen.add(summary, segment.lane + segment.count - 1);
            }
        } else if summaries.len() == segment.count {
            for (summary, lane) in summaries.iter_mut().zip(lanes) {
                conflicts |= screen.add(summary, lane);
            }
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
    fn examine(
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
        let histories = (!detail.histories.is_empty()).then(Elements::new);
        Self { initial, usage: initial, last_access: 0, summaries: Elements::new(), histories }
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
    pub(super) fn record(
        &mut self,
        judge: &mut Judge<'_>,
        screen: &Screen,
        segments: impl Iterator<Item = Segment>,
        len: u64,
    ) -> Result<(), Refinement> {
        for segment in segments {
            if let Some(histories) = &mut self.histories {
                histories.examine(judge, segment, len, (0, 0))?;
            } else if self.summaries.screen(screen, segment, len) {
                return Err(Refinement::KeepHistories(judge.memory, 0));
            }
        }
        Ok(())
    }
}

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

/// The record of [`LINE_BYTES`] of global memory.
enum Line {
    /// They do not overlap.
    Runs(Vec<Run>),
    Summaries(Elements<Summary>),
    Histories(Elements<History>),
}

impl Line {
    /// Adds a segment to the runs, if it matches one or overlaps none. Says whether it conflicts.
    fn screen_run(runs: &mut Vec<Run>, screen: &Screen, segment: Segment) -> Option<bool> {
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
    fn spread_out(runs: &[Run]) -> Self {
        let mut summaries = Elements::new();
        for run in runs {
            let size = u64::from(run.size);
            for at in 0..u64::from(run.count) {
                let offset = u64::from(run.offset) + at * size;
                let element = Segment { lane: 0, count: 1, offset, size, stride: size };
                summaries.covered_by(element, LINE_BYTES).fill(run.first + at * LANE_STEP);
            }
        }
        Self::Summaries(summaries)
    }

    #[inline(always)]
    fn record(
        &mut self,
        judge: &mut Judge<'_>,
        screen: &Screen,
        segment: Segment,
        (start, skipped): (u64, u32),
    ) -> Result<(), Refinement> {
        let conflicts = loop {
            match self {
                Self::Runs(runs) => match Self::screen_run(runs, screen, segment) {
                    Some(conflicts) => break conflicts,
                    None => *self = Self::spread_out(runs),
                },
                Self::Summaries(summaries) => break summaries.screen(screen, segment, LINE_BYTES),
                Self::Histories(histories) => {
                    return histories.examine(judge, segment, LINE_BYTES, (start, skipped));
                }
            }
        };
        if conflicts { Err(Refinement::KeepHistories(judge.memory, start)) } else { Ok(()) }
    }
}

type Page = Box<[Mutex<Line>]>;

/// The record of one global object in one attempt, which CPU threads share.
pub(super) struct GlobalShadow {
    detail: ObjectDetail,
    usage: AtomicU8,
    len: u64,
    pages: OnceLock<Box<[OnceLock<Page>]>>,
}

impl GlobalShadow {
    pub(super) fn new(detail: ObjectDetail, len: u64) -> Self {
        Self { usage: Usage::initial(&detail).0.into(), detail, len, pages: OnceLock::new() }
    }

    /// Whether an access has to be recorded; `None` if earlier ones should have been.
    #[inline]
    pub(super) fn admit(&self, kind: Kind) -> Option<bool> {
        let mut old = self.usage.load(SeqCst);
        loop {
            let new = Usage(old).with(kind, SyncScope::Device)?;
            let exchange = || self.usage.compare_exchange(old, new.0, SeqCst, SeqCst);
            match if new.0 == old { Ok(old) } else { exchange() } {
                Ok(_) => return Some(new == Usage::RECORDED),
                Err(changed) => old = changed,
            }
        }
    }

    #[inline]
    fn line(&self, number: u64) -> &Mutex<Line> {
        let pages = self.pages.get_or_init(|| {
            (0..self.len.div_ceil(PAGE_LINES * LINE_BYTES)).map(|_| OnceLock::new()).collect()
        });
        let new_line = |at: u64| {
            let start = (number - number % PAGE_LINES + at) * LINE_BYTES;
            Mutex::new(match self.detail.histories.iter().any(|range| range.contains(&start)) {
                true => Line::Histories(Elements::new()),
                false => Line::Runs(Vec::new()),
            })
        };
        let page = &pages[(number / PAGE_LINES) as usize];
        &page.get_or_init(|| (0..PAGE_LINES).map(new_line).collect())
            [(number % PAGE_LINES) as usize]
    }

    #[inline(always)]
    pub(super) fn record(
        &self,
        judge: &mut Judge<'_>,
        screen: &Screen,
        segments: impl Iterator<Item = Segment>,
    ) -> Result<(), Refinement> {
        let mut held = None;
        for (part, skipped) in segments.flat_map(split_at_lines) {
            let (number, offset) = (part.offset / LINE_BYTES, part.offset % LINE_BYTES);
            // One lock at a time, so that CPU threads cannot deadlock.
            held.take_if(|(held, _)| *held != number);
            let (_, line) = held.get_or_insert_with(|| (number, lock(self.line(number))));
            line.record(judge, screen, Segment { offset, ..part }, (number * LINE_BYTES, skipped))?;
        }
        Ok(())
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
