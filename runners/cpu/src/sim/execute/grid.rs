//! What the workgroups of one launch share.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use device::{Launch, Options};

use super::overlays::{Rivals, rivals};
use super::workgroup::Workgroup;
use crate::check::{Checker, Interrupt, MemoryId};
use crate::lanes::MAX_LANES;
use crate::lock;
use crate::memory::Object;
use crate::schedule::{Geometry, Scheduler};
use crate::sim::formula::Lanes;
use crate::sim::program::Program;

/// The most bytes of an object for which the story of an undefined store is kept.
const MAX_NOTES: usize = 1024;

/// A global object or an LDS variable, with what the checks keep about it.
pub(crate) struct Memory {
    pub object: Object,
    pub id: MemoryId,
    /// Why no access to it can be run.
    pub flaw: Option<String>,
    /// Whether it may lack what workgroups outside a sample would have written.
    pub is_uncertain: AtomicBool,
    /// By offset, how some of its undefined bytes came to be stored.
    pub notes: Mutex<BTreeMap<u64, String>>,
}

impl Memory {
    pub(crate) fn new(object: Object, id: MemoryId, flaw: Option<String>) -> Self {
        Self { object, id, flaw, is_uncertain: false.into(), notes: Mutex::default() }
    }

    /// Keeps the story of an undefined store, if it is among the lowest. `story` may read notes.
    pub(super) fn add_note(&self, offset: u64, story: impl FnOnce() -> String) {
        let notes = lock(&self.notes);
        let is_lowest = notes.first_key_value().is_some_and(|(&lowest, _)| offset < lowest);
        if notes.contains_key(&offset) || (notes.len() == MAX_NOTES && !is_lowest) {
            return;
        }
        drop(notes);
        let story = story();
        let mut notes = lock(&self.notes);
        notes.insert(offset, story);
        if notes.len() > MAX_NOTES {
            notes.pop_last();
        }
    }

    /// How the undefined byte at `offset` got there, as the end of a sentence.
    pub(crate) fn note_at(&self, offset: u64) -> Option<String> {
        lock(&self.notes).get(&offset).cloned()
    }
}

/// What to launch, and how to check it.
pub(crate) struct Plan<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub geometry: Geometry,
    pub checker: &'a Checker<'a>,
    pub options: &'a Options,
    /// Whether a workgroup may be waiting for one that will never run.
    pub is_sampled: bool,
}

pub(crate) struct Grid<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) memory: &'a [Memory],
    pub(super) rivals: Rivals,
    /// For each wave, its lanes' thread ids along each axis.
    pub(super) thread_ids: Vec<[Lanes; 3]>,
}

impl<'a> Grid<'a> {
    pub(crate) fn new(plan: Plan<'a>, memory: &'a [Memory]) -> Self {
        let (geometry, wave_size) = (plan.geometry, plan.program.wave_size);
        let ids = |first: u32| {
            [0, 1, 2].map(|axis| {
                std::array::from_fn::<_, MAX_LANES, _>(|lane| {
                    geometry.thread_id(first + lane as u32)[axis].into()
                })
            })
        };
        Self {
            rivals: rivals(plan.program, &plan.launch.kernel, &plan.options.overlays),
            thread_ids: (0..geometry.threads).step_by(wave_size as usize).map(ids).collect(),
            plan,
            memory,
        }
    }

    pub(crate) fn run(&self, scheduler: &Scheduler) -> Result<(), Interrupt> {
        scheduler.run(&self.plan.geometry, self.plan.checker.is_serial(), || Workgroup::new(self))
    }
}
