//! An access to shared memory, packed into one word.
//!
//! From the top: workgroup, time, thread, operation, kind. Time is a workgroup's own count of its
//! synchronisations and starts at 1, so no record is 0. Each launch sizes the fields to its needs.

use results::{Cause, Finding};

use crate::arith::int::ones;
use crate::schedule::MAX_WORKGROUP_THREADS;
use crate::sim::program::Pc;

const KIND_BITS: u32 = 2;
const THREAD_BITS: u32 = MAX_WORKGROUP_THREADS.ilog2();
const LEAST_TIME_BITS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    #[inline]
    pub(crate) fn of(record: u64) -> Self {
        [Self::Read, Self::Write, Self::AtomicRead, Self::AtomicWrite][record as usize % 4]
    }

    #[inline]
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub(crate) fn verb(self) -> &'static str {
        ["reads", "writes", "atomically reads", "atomically writes"][self as usize]
    }
}

/// A record, unpacked.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub workgroup: u64,
    pub time: u64,
    pub thread: u32,
    pub pc: Pc,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    thread_shift: u32,
    time_shift: u32,
    workgroup_shift: u32,
}

impl Format {
    pub(crate) fn new(operations: usize, workgroups: u64) -> Result<Self, Finding> {
        let bits = |count: u64| count.max(2).checked_next_power_of_two().map_or(64, u64::ilog2);
        let thread_shift = KIND_BITS + bits(operations as u64);
        let (time_shift, workgroup_shift) = (thread_shift + THREAD_BITS, 64 - bits(workgroups));
        if workgroup_shift < time_shift + LEAST_TIME_BITS {
            return Err(Cause::Unsupported.because(format!(
                "{workgroups} workgroups are more than `sim` can check for this kernel"
            )));
        }
        Ok(Self { thread_shift, time_shift, workgroup_shift })
    }

    pub(crate) fn last_time(self) -> u64 {
        ones(self.workgroup_shift - self.time_shift)
    }

    #[inline]
    fn pack(self, event: Event) -> u64 {
        let Event { workgroup, time, thread, pc, kind } = event;
        workgroup << self.workgroup_shift
            | time << self.time_shift
            | u64::from(thread) << self.thread_shift
            | u64::from(pc) << KIND_BITS
            | kind as u64
    }

    pub(crate) fn unpack(self, record: u64) -> Event {
        let field = |low: u32, high: u32| (record & ones::<u64>(high)) >> low;
        Event {
            workgroup: record >> self.workgroup_shift,
            time: field(self.time_shift, self.workgroup_shift),
            thread: field(self.thread_shift, self.time_shift) as u32,
            pc: field(KIND_BITS, self.thread_shift) as Pc,
            kind: Kind::of(record),
        }
    }

    pub(crate) fn without_thread(self, record: u64) -> u64 {
        record & !(ones::<u64>(THREAD_BITS) << self.thread_shift)
    }

    /// The view of a wave whose lane 0 makes the access `first`. Its workgroup's accesses before
    /// `barrier_time` are ordered before it, and so are its own before `wave_time`.
    #[inline]
    pub(crate) fn viewpoint(
        self,
        first: Event,
        wave_size: u32,
        barrier_time: u64,
        wave_time: u64,
    ) -> Viewpoint {
        let workgroup_bits = !ones::<u64>(self.workgroup_shift);
        let start = first.workgroup << self.workgroup_shift;
        Viewpoint {
            first: self.pack(first),
            lane_step: 1 << self.thread_shift,
            start,
            barrier_span: barrier_time << self.time_shift,
            wave_span: wave_time << self.time_shift,
            thread_bits: workgroup_bits | ones::<u64>(THREAD_BITS) << self.thread_shift,
            wave_bits: workgroup_bits
                | u64::from(MAX_WORKGROUP_THREADS - wave_size) << self.thread_shift,
        }
    }
}

/// One wave's access, with what makes the common cases of happens-before a few comparisons.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    first: u64,
    lane_step: u64,
    start: u64,
    barrier_span: u64,
    wave_span: u64,
    thread_bits: u64,
    wave_bits: u64,
}

impl Viewpoint {
    #[inline(always)]
    pub(crate) fn kind(&self) -> Kind {
        Kind::of(self.first)
    }

    #[inline(always)]
    pub(crate) fn record(&self, lane: usize) -> u64 {
        self.first + lane as u64 * self.lane_step
    }

    /// Whether `earlier` is no access, or one that a barrier has ordered for the whole workgroup.
    #[inline(always)]
    pub(crate) fn is_settled(&self, earlier: u64) -> bool {
        earlier.wrapping_sub(self.start) < self.barrier_span || earlier == 0
    }

    /// 0 for one thread, and greater for another wave or workgroup than for another lane.
    #[inline(always)]
    pub(crate) fn distance(&self, a: u64, b: u64) -> u64 {
        (a ^ b) & self.thread_bits
    }

    /// Whether `earlier` is ordered before `own` without the help of atomics.
    #[inline(always)]
    pub(crate) fn follows(&self, own: u64, earlier: u64) -> bool {
        self.is_settled(earlier)
            || self.distance(own, earlier) == 0
            || ((own ^ earlier) & self.wave_bits == 0
                && earlier.wrapping_sub(self.start) < self.wave_span)
    }
}
