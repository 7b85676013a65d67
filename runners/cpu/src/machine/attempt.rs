//! One attempt at a launch: all that an engine is given to run it.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use device::{Launch, Options};
use results::Finding;

use super::allocation::Allocation;
use super::host::{Console, Messages};
use super::memory::Memory;
use super::touches::TouchLog;
use crate::check::{Checker, Footprint, Kind, MemoryId, Site};
use crate::lanes::lanes;
use crate::schedule::{Geometry, Scheduler, Workgroup};

pub(crate) struct Attempt<'a> {
    pub memory: &'a Memory,
    pub launch: &'a Launch,
    pub geometry: Geometry,
    pub options: &'a Options,
    pub scheduler: &'a Scheduler,
    pub checker: &'a Checker<'a>,
    /// Whether a workgroup may be waiting for one that a sample leaves out.
    pub is_sampled: bool,
    /// The instructions that waves have executed, if the engine counts them.
    pub instructions: AtomicU64,
    /// Whether the race checker is on, and so may ask for a replay.
    pub(super) may_be_replayed: bool,
    pub(super) touches: Option<&'a TouchLog>,
    pub(super) console: Mutex<Console>,
    pub(super) messages: Mutex<Messages>,
}

impl Attempt<'_> {
    /// Runs the launch's workgroups, on as many CPU threads as the checker allows.
    pub(crate) fn run_workgroups<W: Workgroup>(
        &self,
        create: impl Fn() -> Result<W, Finding> + Sync,
    ) -> Result<(), W::Stop> {
        self.scheduler.run(&self.geometry, self.checker.is_serial(), create)
    }

    /// Whether [`Self::note_access`] does anything.
    #[inline(always)]
    pub(crate) fn notes_accesses(&self) -> bool {
        self.touches.is_some()
    }

    /// Must be called for every access to memory that kernels can write.
    #[inline(always)]
    pub(crate) fn note_access<Offset: Copy + Into<u64>>(
        &self,
        allocation: &Allocation,
        kind: Kind,
        site: Site,
        Footprint { mask, offsets, size }: Footprint<'_, Offset>,
    ) {
        if let (Some(log), MemoryId::Global(_) | MemoryId::Heap(_)) = (self.touches, allocation.id)
        {
            log.note(
                (allocation.start, kind.into(), site),
                mask,
                |lane| offsets[lane].into(),
                size,
            );
        }
    }

    /// Must be called before the lanes of `mask` each write `size` bytes at their `offset`.
    #[inline(always)]
    pub(crate) fn before_store(
        &self,
        allocation: &Allocation,
        mask: u64,
        offset: impl Fn(usize) -> u64 + Copy,
        size: u32,
    ) {
        if !allocation.id.is_global_data() {
            return;
        }
        self.memory.note_write(allocation);
        allocation.note_store(lanes(mask).map(offset), size);
        if self.may_be_replayed {
            allocation.undo.save(&allocation.object.store, mask, offset, size);
        }
    }
}
