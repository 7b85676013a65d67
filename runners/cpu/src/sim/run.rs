//! A whole run: attempts at its launches, and the check of its results.

use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;

use device::{Buffer, Launch, Options};
use lowering::Target;
use lowering::ir::Module;
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::decode::{Globals, decode_kernel};
use super::execute::{Grid, Memory, Plan, launch_objects};
use super::program::Program;
use crate::Coverage;
use crate::check::{Detail, MemoryId, Shape, run_checked};
use crate::lock;
use crate::schedule::{Geometry, Scheduler, check_lds_fits};

/// Runs the launches in order, and writes back the `read_back` buffers.
///
/// On a finding, the buffers are left as they were.
pub fn run(
    module: &Module,
    target: Target,
    buffers: &mut [Buffer],
    launches: &[Launch],
    options: &Options,
) -> Result<Coverage, Finding> {
    let mut run = Run {
        globals: Globals::new(module, target, buffers)?,
        target,
        buffers,
        launches,
        options,
        scheduler: Scheduler::new(options),
        kernels: FxHashMap::default(),
    };
    let (memory, coverage) = run.launch_all()?;
    for (buffer, memory) in buffers.iter().zip(&memory) {
        require_defined(buffer, memory, coverage)?;
    }
    for (buffer, memory) in
        buffers.iter_mut().zip(&memory).filter(|(buffer, _)| buffer.read_back.is_some())
    {
        memory.object.store.copy_out(&mut buffer.bytes);
    }
    Ok(coverage)
}

struct Kernel {
    program: Program,
    detail: Detail,
}

struct Run<'a, 'm> {
    globals: Globals<'m>,
    target: Target,
    buffers: &'a [Buffer],
    launches: &'a [Launch],
    options: &'a Options,
    scheduler: Scheduler,
    kernels: FxHashMap<&'a str, Kernel>,
}

impl Run<'_, '_> {
    fn launch_all(&mut self) -> Result<(Vec<Memory>, Coverage), Finding> {
        let objects = self.globals.create_objects(self.buffers, self.scheduler.is_concurrent())?;
        let mut memory: Vec<_> = (0..)
            .zip(objects)
            .map(|(index, (object, flaw))| Memory::new(object, MemoryId::Global(index), flaw))
            .collect();
        let mut is_reachable: Vec<_> =
            (0..memory.len()).map(|index| self.globals.is_variable(index)).collect();
        let mut coverage = Coverage::Whole;
        for (position, launch) in self.launches.iter().enumerate() {
            let locate = |finding| self.locate(finding, position);
            let geometry = Geometry::new(launch, self.options.sample_above).map_err(locate)?;
            if geometry.skipped > 0 {
                coverage = Coverage::Sampled;
            }
            self.launch(position, geometry, coverage, &mut memory)
                .map_err(|finding| self.locate(finding, position))?;
            launch
                .arguments
                .iter()
                .flat_map(|argument| &argument.pointers)
                .for_each(|pointer| is_reachable[pointer.buffer] = true);
            for (memory, _) in memory
                .iter()
                .zip(&is_reachable)
                .filter(|&(_, &is_reachable)| is_reachable && coverage == Coverage::Sampled)
            {
                memory.is_uncertain.store(!memory.object.read_only, Relaxed);
            }
        }
        Ok((memory, coverage))
    }

    /// Says which launch a finding is from, if there are several.
    fn locate(&self, finding: Finding, position: usize) -> Finding {
        let kernel = lowering::names::demangle(&self.launches[position].kernel);
        match self.launches.len() {
            1 => finding,
            count => {
                let message = format!("{finding} (launch {} of {count}, `{kernel}`)", position + 1);
                Finding { message, ..finding }
            }
        }
    }

    fn launch(
        &mut self,
        position: usize,
        geometry: Geometry,
        coverage: Coverage,
        memory: &mut Vec<Memory>,
    ) -> Result<(), Finding> {
        let launch = &self.launches[position];
        let Kernel { program, detail } = match self.kernels.entry(&launch.kernel) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Kernel {
                program: decode_kernel(&self.globals, &launch.kernel)?,
                detail: Detail::default(),
            }),
        };
        check_limits(program, launch, &geometry, self.target)?;
        let lasting = memory.len();
        for (index, object) in
            (lasting as u32..).zip(launch_objects(program, launch, self.buffers.len())?)
        {
            memory.push(Memory::new(object, MemoryId::Global(index), None));
        }
        let (options, is_sampled) = (self.options, coverage == Coverage::Sampled);
        let shape = Shape {
            workgroups: geometry.workgroups,
            threads: geometry.threads,
            wave_size: program.wave_size,
            is_lockstep: false,
            checks_races: options.check_races,
        };
        let words = |memory: &Memory| (0..memory.object.len).step_by(4);
        let save = |memory: &Memory| {
            let store = &memory.object.store;
            words(memory)
                .map(|at| [store.read(at, 4), store.undefined(at, 4)].map(|bits| bits as u32))
                .collect()
        };
        let saved: Vec<Vec<_>> = memory.iter().filter(|_| options.check_races).map(save).collect();
        let outcome = run_checked(detail, shape, |checker| {
            for (memory, saved) in memory.iter().zip(&saved).filter(|_| checker.is_replay()) {
                for (at, &[value, undefined]) in words(memory).zip(saved) {
                    memory.object.store.write(at, 4, value.into());
                    memory.object.store.set_undefined(at, 4, undefined.into());
                }
            }
            let plan = Plan { program, launch, geometry, checker, options, is_sampled };
            Grid::new(plan, memory).run(&self.scheduler)
        });
        memory.truncate(lasting);
        outcome
    }
}

fn check_limits(
    program: &Program,
    launch: &Launch,
    geometry: &Geometry,
    target: Target,
) -> Result<(), Finding> {
    if let Some(bound) = program.max_threads.filter(|&bound| u64::from(geometry.threads) > bound) {
        return Err(Cause::Fault.because(format!(
            "a block of {} threads is over the kernel's launch bound of {bound}",
            geometry.threads
        )));
    }
    // Variables that are still unplaced may yet be overlaid; if they are not, the back end refuses them.
    check_lds_fits(launch, program.placed_lds, target)
}

fn require_defined(buffer: &Buffer, memory: &Memory, coverage: Coverage) -> Result<(), Finding> {
    let Some(checked) = &buffer.read_back else { return Ok(()) };
    let (checked, store) = (checked.start as u64..checked.end as u64, &memory.object.store);
    let first = match coverage {
        Coverage::Whole => store.undefined_bytes(checked.end).find(|at| checked.contains(at)),
        // A sample leaves most of a result unwritten, so only an undefined store counts.
        Coverage::Sampled => lock(&memory.notes)
            .keys()
            .copied()
            .find(|&at| checked.contains(&at) && store.undefined(at, 1) != 0),
    };
    let Some(offset) = first else { return Ok(()) };
    let story = memory
        .note_at(offset)
        .unwrap_or_else(|| "no thread stored a defined value there".to_owned());
    Err(Cause::Uninitialized.because(format!(
        "the result in {} is undefined: {story}",
        memory.object.describe(offset as i64)
    )))
}
