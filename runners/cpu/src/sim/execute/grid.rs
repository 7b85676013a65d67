//! What the workgroups of one launch share.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::excuses::Region;
use super::overlays::{Rivals, rivals};
use super::workgroup::Workgroup;
use crate::check::Interrupt;
use crate::lanes::MAX_LANES;
use crate::machine::Attempt;
use crate::sim::formula::Lanes;
use crate::sim::program::{Pc, Program};

pub(crate) struct Grid<'a> {
    pub(super) program: &'a Program,
    pub(super) attempt: &'a Attempt<'a>,
    pub(super) rivals: Rivals,
    /// For each branch that has been made on a racy value, what it decides.
    pub(super) regions: Mutex<FxHashMap<Pc, Arc<Region>>>,
    /// For each wave, its lanes' thread ids along each axis.
    pub(super) thread_ids: Vec<[Lanes; 3]>,
}

impl<'a> Grid<'a> {
    pub(crate) fn new(program: &'a Program, attempt: &'a Attempt<'a>) -> Self {
        let (geometry, wave_size) = (attempt.geometry, program.wave_size);
        let ids = |first: u32| {
            [0, 1, 2].map(|axis| {
                std::array::from_fn::<_, MAX_LANES, _>(|lane| {
                    geometry.thread_id(first + lane as u32)[axis].into()
                })
            })
        };
        Self {
            rivals: rivals(program, &attempt.launch.kernel, &attempt.options.overlays),
            thread_ids: (0..geometry.threads).step_by(wave_size as usize).map(ids).collect(),
            regions: Mutex::default(),
            program,
            attempt,
        }
    }

    pub(crate) fn run(&self) -> Result<(), Interrupt> {
        self.attempt.run_workgroups(|| Workgroup::new(self))
    }
}
