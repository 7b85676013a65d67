//! Which workgroups run, on which CPU thread, and in what order their waves take turns.
//!
//! Workgroups start in order, as on a GPU. A CPU thread runs one at a time, and starts another
//! beside it only while all that it has are waiting, so that waits between workgroups end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use device::{Launch, Options};
use lowering::Target;
use rayon::{ThreadPool, ThreadPoolBuilder};
use results::{Cause, Finding, Thread};

/// The most threads in a workgroup, on both vendors' GPUs.
pub(crate) const MAX_WORKGROUP_THREADS: u32 = 1024;
/// The most threads that one CPU thread keeps resident: about what a large GPU holds.
const MAX_RESIDENT_THREADS: u32 = 1 << 18;

/// The shape of a launch, and the workgroups of it that run. Those are numbered by `ordinal`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    /// Workgroups along x, y and z.
    pub grid: [u32; 3],
    /// A workgroup's threads along x, y and z.
    pub block: [u32; 3],
    /// The threads in a workgroup.
    pub threads: u32,
    /// The workgroups that run.
    pub workgroups: u64,
    /// The workgroups in the middle of the grid that do not.
    pub skipped: u64,
    /// In a cooperative launch, the address of the memory through which they synchronise. Else 0.
    pub workspace: u64,
}

impl Geometry {
    /// Fails on a launch that no GPU accepts.
    pub(crate) fn new(launch: &Launch, sample_above: Option<u64>) -> Result<Self, Finding> {
        let Launch { grid, block, .. } = *launch;
        let volume = |sides: [u32; 3]| {
            sides
                .iter()
                .try_fold(1u64, |volume, &side| volume.checked_mul(side.into()))
                .filter(|&volume| volume > 0)
        };
        let threads = volume(block)
            .filter(|&threads| threads <= MAX_WORKGROUP_THREADS.into())
            .ok_or_else(|| {
                Cause::Fault.because(format!(
                    "a block of {block:?} must have 1 to {MAX_WORKGROUP_THREADS} threads"
                ))
            })?;
        let total = volume(grid).ok_or_else(|| {
            Cause::Fault.because(format!("a grid of {grid:?} cannot be launched"))
        })?;
        let workgroups = sample_above.map_or(total, |limit| (limit / threads).max(2).min(total));
        Ok(Self {
            grid,
            block,
            threads: threads as u32,
            workgroups,
            skipped: total - workgroups,
            workspace: 0,
        })
    }

    /// The position of a workgroup in the grid.
    pub(crate) fn workgroup_id(&self, ordinal: u64) -> [u32; 3] {
        position(
            if ordinal < self.workgroups.div_ceil(2) { ordinal } else { ordinal + self.skipped },
            self.grid,
        )
    }

    /// The position of a thread in its workgroup.
    pub(crate) fn thread_id(&self, thread: u32) -> [u32; 3] {
        position(thread.into(), self.block)
    }

    /// A workgroup as messages name it.
    pub(crate) fn describe_workgroup(&self, ordinal: u64) -> String {
        format!("workgroup {}", describe(self.workgroup_id(ordinal), self.grid))
    }

    /// A thread as findings name it.
    pub(crate) fn describe_thread(&self, ordinal: u64, thread: u32) -> Thread {
        let used = |position: [u32; 3], sides: [u32; 3]| {
            position[..=sides.iter().rposition(|&side| side > 1).unwrap_or(0)].to_vec()
        };
        Thread {
            id: used(self.thread_id(thread), self.block),
            workgroup: used(self.workgroup_id(ordinal), self.grid),
        }
    }
}

fn position(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

fn describe([x, y, z]: [u32; 3], sides: [u32; 3]) -> String {
    match sides {
        [_, 1, 1] => x.to_string(),
        [_, _, 1] => format!("({x}, {y})"),
        _ => format!("({x}, {y}, {z})"),
    }
}

/// Fails if a workgroup with `static_lds` bytes and the launch's dynamic ones does not fit.
pub(crate) fn check_lds_fits(
    launch: &Launch,
    static_lds: u64,
    target: Target,
) -> Result<(), Finding> {
    let (dynamic, limit) = (launch.dynamic_lds, target.lds_limit());
    if static_lds.saturating_add(dynamic.into()) <= limit {
        return Ok(());
    }
    Err(Cause::Fault.because(format!("{static_lds} static and {dynamic} dynamic bytes of LDS are more than the {limit} that {target} has")))
}

/// The order in which one workgroup's waves take turns. It depends only on the arguments.
pub(crate) fn wave_order(seed: u64, ordinal: u64, waves: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..waves).collect();
    fastrand::Rng::with_seed(seed ^ ordinal.rotate_left(32)).shuffle(&mut order);
    order
}

/// How a workgroup's turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Turn {
    /// Every thread has exited.
    Finished,
    /// There is more to do.
    Advanced,
    /// It only polled memory that did not change.
    Waiting,
}

/// The state of one resident workgroup, which is reused for one after another.
pub(crate) trait Workgroup {
    /// What ends a launch early.
    type Stop: From<Finding> + Send;

    /// Becomes the workgroup with that ordinal, about to run its first instruction.
    fn start(&mut self, ordinal: u64);
    /// Runs for a short while.
    fn take_turn(&mut self) -> Result<Turn, Self::Stop>;
    /// Where the waves are, for the message of a timeout.
    fn whereabouts(&self) -> String;
}

/// The CPU threads and the deadline of a run.
pub(crate) struct Scheduler {
    pool: Option<ThreadPool>,
    deadline: Option<Instant>,
}

impl Scheduler {
    /// If no further CPU threads can be started, the caller's does all the work.
    pub(crate) fn new(options: &Options) -> Self {
        let pool = (options.threads > 1)
            .then(|| ThreadPoolBuilder::new().num_threads(options.threads).build().ok());
        Self { pool: pool.flatten(), deadline: options.deadline }
    }

    /// Whether several CPU threads run workgroups at once.
    pub(crate) fn is_concurrent(&self) -> bool {
        self.pool.is_some()
    }

    /// The most workgroups of a launch that can have started and not ended.
    pub(crate) fn most_resident(&self, geometry: &Geometry) -> u64 {
        let threads = self.pool.as_ref().map_or(1, ThreadPool::current_num_threads);
        geometry.workgroups.min((threads * most_resident_per_thread(geometry)) as u64)
    }

    /// Runs a launch to its end, or to the stop of the lowest workgroup that has one.
    pub(crate) fn run<W: Workgroup>(
        &self,
        geometry: &Geometry,
        is_serial: bool,
        create: impl Fn() -> Result<W, Finding> + Sync,
    ) -> Result<(), W::Stop> {
        let queue =
            Queue { geometry, deadline: self.deadline, next: 0.into(), stopped: false.into() };
        let work = || queue.work(&create).inspect_err(|_| queue.stopped.store(true, Relaxed)).err();
        let stops = match &self.pool {
            Some(pool) if geometry.workgroups > 1 && !is_serial => pool.broadcast(|_| work()),
            _ => vec![work()],
        };
        stops
            .into_iter()
            .flatten()
            .min_by_key(|(ordinal, _)| *ordinal)
            .map_or(Ok(()), |(_, stop)| Err(stop))
    }
}

fn most_resident_per_thread(geometry: &Geometry) -> usize {
    (MAX_RESIDENT_THREADS / geometry.threads.max(64)) as usize
}

struct Queue<'a> {
    geometry: &'a Geometry,
    deadline: Option<Instant>,
    next: AtomicU64,
    stopped: AtomicBool,
}

impl Queue<'_> {
    fn take(&self) -> Option<u64> {
        Some(self.next.fetch_add(1, Relaxed)).filter(|&ordinal| ordinal < self.geometry.workgroups)
    }

    fn work<W: Workgroup>(
        &self,
        create: impl Fn() -> Result<W, Finding>,
    ) -> Result<(), (u64, W::Stop)> {
        let most_resident = most_resident_per_thread(self.geometry);
        let (mut resident, mut spare) = (Vec::<(u64, W)>::new(), Vec::new());
        let mut all_waiting = true;
        while !self.stopped.load(Relaxed) {
            if all_waiting || resident.is_empty() {
                // Doubling keeps a wait for the whole grid linear in its size.
                let wanted = resident.len().max(1).min(most_resident - resident.len());
                for ordinal in (0..wanted).map_while(|_| self.take()) {
                    let mut workgroup = spare
                        .pop()
                        .map_or_else(&create, Ok)
                        .map_err(|finding| (ordinal, finding.into()))?;
                    workgroup.start(ordinal);
                    resident.push((ordinal, workgroup));
                }
            }
            if resident.is_empty() {
                break;
            }
            all_waiting = true;
            let mut at = 0;
            while let Some((ordinal, workgroup)) = resident.get_mut(at) {
                let turn = self.give_turn(*ordinal, workgroup).map_err(|stop| (*ordinal, stop))?;
                all_waiting &= turn == Turn::Waiting;
                if turn == Turn::Finished {
                    spare.push(resident.remove(at).1);
                } else {
                    at += 1;
                }
            }
        }
        Ok(())
    }

    fn give_turn<W: Workgroup>(&self, ordinal: u64, workgroup: &mut W) -> Result<Turn, W::Stop> {
        let turn = workgroup.take_turn()?;
        if self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            return Ok(turn);
        }
        let name = self.geometry.describe_workgroup(ordinal);
        let message = match turn {
            Turn::Finished => format!("time ran out after {name}, of {}", self.geometry.workgroups),
            _ => format!("time ran out in {name}: {}", workgroup.whereabouts()),
        };
        Err(Cause::Timeout.because(message).into())
    }
}
