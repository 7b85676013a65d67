//! Finds races in a launch, for any executor.
//!
//! Two accesses *conflict* if different threads make them to the same byte, one of them writes,
//! and they are not atomics whose scopes include both threads. They *race* if nothing orders
//! them. An executor calls [`run_checked`] for a launch, and tells each workgroup's
//! [`WorkgroupChecker`] about every access, barrier and fence.
//!
//! # Time
//!
//! Each workgroup has a clock that ticks whenever some of its threads synchronise. An access is
//! ordered before everything that its workgroup does after the next barrier, and before what its
//! wave does after the whole wave next synchronises. Both are comparisons of two times. An AMD
//! barrier does not wait for writes, so each wave also has the time of its oldest write that no
//! fence or wait has completed, separately for LDS and for global memory.
//!
//! # Three levels of record
//!
//! Remembering every access would be exact, and far too slow. So memory is watched at the cheapest
//! level that can still prove it free of races:
//!
//! 1. **Nothing** is recorded while an object is only read, or only updated atomically. For LDS
//!    that starts afresh at each barrier. Such an access costs one step for the whole wave.
//! 2. The **screen** keeps one word for each element, or for each contiguous run of them. The word
//!    says whether the accesses that are still unordered came from several threads, and whether
//!    they conflict. It never misses a conflict, but it knows no instructions and no values. Each
//!    workgroup has its own words, and leaves three bits for each global byte when it ends.
//! 3. A **history** lists each access to an element, and gives the verdict. Unordered stores of
//!    one value are no race, and a thread may read its own store back among them.
//!
//! Barriers order most conflicts. The others are looked up in a happens-before graph (`ordering`)
//! that follows atomics, fences and the synchronisation of part of a wave.
//!
//! # Replay
//!
//! What a level has not recorded cannot be had later. When a level proves too low, the attempt
//! stops with a `Refinement`, the executor restores memory, and the launch starts again with more
//! [`Detail`]. That mostly happens within the first workgroup, and the detail is kept for the
//! kernel's later launches.
//!
//! Optimisers load speculatively, so a racy read is a finding only if its value is used. If the
//! write came first, the executor is told at the read, and marks the value with a [`Taint`]. If the
//! write came second, the value is long gone. The read is then noted as a suspect, and the launch
//! is replayed on one CPU thread, so that it takes the same course and the read can be tainted.
//! The executor decides what counts as a use; `guards` helps it to excuse a look before an atomic.
//!
//! Which of two threads gets a lock first decides which accesses are ordered. A launch whose waves
//! or workgroups order their accesses through atomics therefore runs twice, in opposite orders.

mod access;
mod attempt;
mod clock;
mod detail;
mod global;
mod guards;
mod history;
mod launch;
mod ordering;
mod screen;
mod shadow;
mod suspects;
mod taint;
#[cfg(test)]
mod tests;
mod workgroup;

pub(crate) use access::{
    Access, Event, Footprint, Kind, MemoryId, Order, Race, Site, Space, Spaces,
};
pub(crate) use attempt::Shape;
pub(crate) use clock::Time;
pub(crate) use detail::{Detail, Interrupt, Refinement};
pub(crate) use history::RacyLane;
pub(crate) use launch::{Checker, run_checked};
pub(crate) use taint::{Origin, Taint};
pub(crate) use workgroup::WorkgroupChecker;
