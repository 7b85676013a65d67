//! A whole run: attempts at its launches, and the check of its results.

use std::collections::hash_map::Entry;
use std::sync::atomic::Ordering::Relaxed;

use device::{Buffer, Launch, Options};
use lowering::Target;
use lowering::ir::Module;
use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::check::lessons::{Lessons, Suspects};
use super::check::ordering::lock;
use super::check::taint::Holder;
use super::decode::{Globals, decode_kernel};
use super::execute::{Grid, Halt, Memory, Plan, launch_objects};
use super::program::Program;
use crate::Coverage;
use crate::schedule::{Geometry, Scheduler, check_lds_fits};

/// How often a launch is replayed to follow up reads that turned out to race.
const MAX_REPLAYS: u32 = 3;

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
        replays: FxHashMap::default(),
    };
    let (memory, coverage) = loop {
        if let Some(finished) = run.attempt()? {
            break finished;
        }
    };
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
    lessons: Lessons,
}

#[derive(Default)]
struct Replay {
    count: u32,
    suspects: Suspects,
}

struct Run<'a, 'm> {
    globals: Globals<'m>,
    target: Target,
    buffers: &'a [Buffer],
    launches: &'a [Launch],
    options: &'a Options,
    scheduler: Scheduler,
    kernels: FxHashMap<&'a str, Kernel>,
    /// By the launch's position.
    replays: FxHashMap<usize, Replay>,
}

impl Run<'_, '_> {
    /// Runs every launch from fresh memory. `None` if that taught something and has to be repeated.
    fn attempt(&mut self) -> Result<Option<(Vec<Memory>, Coverage)>, Finding> {
        let objects = self.globals.create_objects(self.buffers, self.scheduler.is_concurrent())?;
        let mut memory: Vec<_> = (0..)
            .zip(objects)
            .map(|(index, (object, flaw))| Memory::new(object, Holder::Global(index), flaw))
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
            if !self
                .launch(position, geometry, coverage, &mut memory)
                .map_err(|finding| self.locate(finding, position))?
            {
                return Ok(None);
            }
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
        Ok(Some((memory, coverage)))
    }

    /// Says which launch a finding is from, if there are several.
    fn locate(&self, finding: Finding, position: usize) -> Finding {
        let kernel = lowering::names::demangle(&self.launches[position].kernel);
        match self.launches.len() {
            1 => finding,
            count => finding.cause.because(format!(
                "{} (launch {} of {count}, `{kernel}`)",
                finding.message,
                position + 1
            )),
        }
    }

    /// Says whether the attempt can go on.
    fn launch(
        &mut self,
        position: usize,
        geometry: Geometry,
        coverage: Coverage,
        memory: &mut Vec<Memory>,
    ) -> Result<bool, Finding> {
        let launch = &self.launches[position];
        let Kernel { program, lessons } = match self.kernels.entry(&launch.kernel) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Kernel {
                program: decode_kernel(&self.globals, &launch.kernel)?,
                lessons: Lessons::default(),
            }),
        };
        check_limits(program, launch, &geometry, self.target)?;
        let lasting = memory.len();
        memory.iter_mut().for_each(|memory| memory.watch(lessons, self.scheduler.is_concurrent()));
        for (index, object) in
            (lasting as u32..).zip(launch_objects(program, launch, self.buffers.len())?)
        {
            memory.push(Memory::new(object, Holder::Global(index), None));
        }
        let replay = self.replays.entry(position).or_default();
        let (options, is_sampled) = (self.options, coverage == Coverage::Sampled);
        let plan = Plan {
            program,
            launch,
            geometry,
            lessons,
            suspects: &replay.suspects,
            options,
            is_sampled,
        };
        let (outcome, suspects) = Grid::new(plan, memory)?.run(&self.scheduler);
        memory.truncate(lasting);
        let finding = match outcome {
            Ok(()) => None,
            Err(Halt::Found(finding)) if matches!(finding.cause, Cause::Race | Cause::Timeout) => {
                return Err(finding);
            }
            Err(Halt::Found(finding)) => Some(finding),
            Err(Halt::Retry(lesson)) => {
                lessons.learn(lesson);
                // Suspects are known by their granule and time, which a lesson can change.
                self.replays.clear();
                return Ok(false);
            }
        };
        if replay.count < MAX_REPLAYS && replay.suspects.absorb(suspects) {
            replay.count += 1;
            return Ok(false);
        }
        finding.map_or(Ok(true), Err)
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
