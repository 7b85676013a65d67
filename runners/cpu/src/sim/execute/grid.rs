//! What the workgroups of one launch share.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32};

use device::{Launch, Options};
use results::{Cause, Finding};

use super::overlays::{Rivals, rivals};
use super::workgroup::Workgroup;
use crate::lanes::MAX_LANES;
use crate::memory::Object;
use crate::schedule::{Geometry, Scheduler};
use crate::sim::check::lessons::{Lesson, Lessons, Suspects};
use crate::sim::check::ordering::{Graph, lock};
use crate::sim::check::record::Format;
use crate::sim::check::shadow::Shadow;
use crate::sim::check::taint::Holder;
use crate::sim::formula::Lanes;
use crate::sim::program::Program;

/// The most bytes of an object for which the story of an undefined store is kept.
const MAX_NOTES: usize = 1024;

/// Why a launch stopped early.
pub(crate) enum Halt {
    Found(Finding),
    /// The run has to start again, knowing this.
    Retry(Lesson),
}

impl From<Finding> for Halt {
    fn from(finding: Finding) -> Self {
        Self::Found(finding)
    }
}

/// A global object or an LDS variable, with what the checks keep about it.
pub(crate) struct Memory {
    pub object: Object,
    pub holder: Holder,
    /// Why no access to it can be run.
    pub flaw: Option<String>,
    /// Whether it may lack what workgroups outside a sample would have written.
    pub is_uncertain: AtomicBool,
    /// By offset, how some of its undefined bytes came to be stored.
    pub notes: Mutex<BTreeMap<u64, String>>,
    pub(super) shadow: Shadow,
}

impl Memory {
    pub(crate) fn new(object: Object, holder: Holder, flaw: Option<String>) -> Self {
        Self {
            object,
            holder,
            flaw,
            is_uncertain: false.into(),
            notes: Mutex::default(),
            shadow: Shadow::default(),
        }
    }

    /// Starts a launch's record of accesses.
    pub(crate) fn watch(&mut self, lessons: &Lessons, concurrent: bool) {
        let is_lds = matches!(self.holder, Holder::Lds(_));
        let usual = if self.object.element_size >= 8 && self.object.element_size.is_multiple_of(8) {
            8
        } else {
            4
        };
        let granule = lessons.granules.get(&self.holder).copied().unwrap_or(usual);
        self.shadow = Shadow::new(
            self.object.len,
            granule,
            is_lds || lessons.recorded_reads.contains(&self.holder),
            concurrent,
        );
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

/// What to launch, and what earlier attempts have learnt about it.
pub(crate) struct Plan<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub geometry: Geometry,
    pub lessons: &'a Lessons,
    pub suspects: &'a Suspects,
    pub options: &'a Options,
    /// Whether a workgroup may be waiting for one that will never run.
    pub is_sampled: bool,
}

pub(crate) struct Grid<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) memory: &'a [Memory],
    pub(super) format: Format,
    pub(super) rivals: Rivals,
    /// For each wave, its lanes' thread ids along each axis.
    pub(super) thread_ids: Vec<[Lanes; 3]>,
    pub(super) graph: Mutex<Graph>,
    pub(super) new_suspects: Mutex<Suspects>,
    /// A use of undefined memory, held back in case the missing write turns up and shows a race.
    pub(super) held_back: Mutex<Option<Finding>>,
    /// 0 until a finding is held back, and then one more with every turn.
    pub(super) turns_since: AtomicU32,
}

impl<'a> Grid<'a> {
    pub(crate) fn new(plan: Plan<'a>, memory: &'a [Memory]) -> Result<Self, Finding> {
        let (geometry, wave_size) = (plan.geometry, plan.program.wave_size);
        let ids = |first: u32| {
            [0, 1, 2].map(|axis| {
                std::array::from_fn::<_, MAX_LANES, _>(|lane| {
                    geometry.thread_id(first + lane as u32)[axis].into()
                })
            })
        };
        Ok(Self {
            rivals: rivals(plan.program, &plan.launch.kernel, &plan.options.overlays),
            format: Format::new(plan.program.ops.len(), geometry.workgroups)?,
            thread_ids: (0..geometry.threads).step_by(wave_size as usize).map(ids).collect(),
            plan,
            memory,
            graph: Mutex::default(),
            new_suspects: Mutex::default(),
            held_back: Mutex::default(),
            turns_since: 0.into(),
        })
    }

    /// Runs the launch. Also gives the reads that were found to race only after they had run.
    pub(crate) fn run(self, scheduler: &Scheduler) -> (Result<(), Halt>, Suspects) {
        let outcome = match (
            scheduler.run(&self.plan.geometry, || Workgroup::new(&self)),
            lock(&self.held_back).take(),
        ) {
            (Err(Halt::Found(finding)), Some(first)) if finding.cause != Cause::Race => {
                Err(first.into())
            }
            (Ok(()), Some(first)) => Err(first.into()),
            (outcome, _) => outcome,
        };
        (outcome, std::mem::take(&mut lock(&self.new_suspects)))
    }
}
