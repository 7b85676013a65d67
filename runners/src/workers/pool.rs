//! The seats that workers sit in: `--jobs` of them for the CPU, and one for each GPU.
//!
//! A worker starts when its seat is first needed, and stays until it dies, overruns its time or
//! has a GPU fault. Then the seat's next request starts another.

use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use device::DeviceInfo;
use harness::{Cache, Loss, Request, Response, Workers};
use lowering::Toolchain;
use rustix::process::Pid;

use super::process::{Worker, kill};

pub(crate) struct Pool {
    toolchain: Toolchain,
    cache: Cache,
    folder: PathBuf,
    state: Mutex<State>,
    seat_freed: Condvar,
}

#[derive(Default)]
struct State {
    seats: Vec<Seat>,
    stopped: bool,
}

#[derive(Default)]
struct Seat {
    gpu: Option<DeviceInfo>,
    /// The worker, while it has no request.
    idle: Option<Worker>,
    /// Its process group, while it has one.
    busy: Option<Pid>,
}

impl Seat {
    /// GPUs of one model stand in for each other, so all of them get work.
    fn suits(&self, wanted: Option<&DeviceInfo>) -> bool {
        let kind =
            |device: &DeviceInfo| (device.name.clone(), device.model(), device.targets.clone());
        self.busy.is_none() && self.gpu.as_ref().map(kind) == wanted.map(kind)
    }
}

impl Pool {
    pub(crate) fn new(toolchain: Toolchain, cache: Cache, jobs: usize, folder: PathBuf) -> Self {
        let state = State { seats: (0..jobs).map(|_| Seat::default()).collect(), stopped: false };
        Self { toolchain, cache, folder, state: Mutex::new(state), seat_freed: Condvar::new() }
    }

    /// Adds a seat for each of `devices` that is a GPU.
    pub(crate) fn add_gpus<'a>(&self, devices: impl Iterator<Item = &'a DeviceInfo>) {
        let gpus = devices.filter(|device| device.gpu.is_some());
        self.lock()
            .seats
            .extend(gpus.map(|gpu| Seat { gpu: Some(gpu.clone()), ..Seat::default() }));
    }

    /// Kills every worker. Requests under way and later ones end as [`Loss::Interrupted`].
    pub(crate) fn stop(&self) {
        let mut state = self.lock();
        state.stopped = true;
        for seat in &mut state.seats {
            seat.busy.into_iter().for_each(kill);
            seat.idle = None;
        }
        self.seat_freed.notify_all();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.lock().stopped
    }

    fn take(&self, gpu: Option<&DeviceInfo>) -> Result<(usize, Worker), Loss> {
        let mut state = self.lock();
        while !state.stopped {
            let Some((number, seat)) =
                state.seats.iter_mut().enumerate().find(|(_, seat)| seat.suits(gpu))
            else {
                state = self.seat_freed.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            // One that was killed while it was idle is no case's fault.
            let worker = match seat.idle.take_if(Worker::is_alive) {
                Some(worker) => worker,
                None => Worker::start(&self.toolchain, &self.cache, seat.gpu.as_ref())
                    .map_err(|why| Loss::Environment(format!("cannot start a worker: {why}")))?,
            };
            seat.busy = Some(worker.group());
            return Ok((number, worker));
        }
        Err(Loss::Interrupted)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Workers for Pool {
    fn folder(&self) -> &Path {
        &self.folder
    }

    fn submit(&self, request: &Request, timeout: Duration) -> Result<Response, Loss> {
        // Only a path that is not UTF-8 cannot be encoded.
        let message =
            rmp_serde::to_vec(request).map_err(|why| Loss::Environment(why.to_string()))?;
        let (number, mut worker) = self.take(request.gpu())?;
        let outcome = worker.ask(&message, timeout);
        let is_sound =
            outcome.as_ref().is_ok_and(|response| request.gpu().is_none() || !response.is_fault);
        // The old worker lets go of its GPU before the seat is free for a new one.
        let worker = is_sound.then_some(worker);

        let mut state = self.lock();
        let stopped = state.stopped;
        (state.seats[number].busy, state.seats[number].idle) = (None, worker.filter(|_| !stopped));
        self.seat_freed.notify_all();
        outcome.map_err(|loss| if stopped { Loss::Interrupted } else { loss })
    }
}
