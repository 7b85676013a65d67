//! Running a program on a device, in a worker.

use std::collections::hash_map::{Entry, HashMap};
use std::time::{Duration, Instant};

use device::{Device, DeviceInfo, DeviceType, Execution, Options};

use super::buffers::Buffers;
use super::recent::Recent;
use crate::protocol::{Job, Purpose, Ran, SaveInputs};

/// Keeps `Instant` arithmetic in range, whatever the timeout.
const LONGEST_LIMIT: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) fn deadline(time_limit: Duration) -> Option<Instant> {
    Some(Instant::now() + time_limit.min(LONGEST_LIMIT))
}

/// What a worker keeps from one job to the next.
pub(super) struct Executor {
    types: &'static [DeviceType],
    /// The GPU that this worker launches on, whichever of its model a job names.
    pub gpu: Option<DeviceInfo>,
    open: HashMap<String, Box<dyn Device>>,
    recent: Recent,
}

impl Executor {
    pub(super) fn new(types: &'static [DeviceType], gpu: Option<DeviceInfo>) -> Self {
        Self { types, gpu, open: HashMap::new(), recent: Recent::default() }
    }

    pub(super) fn kind(&self, name: &str) -> Result<&'static DeviceType, String> {
        let found = self.types.iter().find(|known| known.name == name);
        found.ok_or_else(|| format!("there is no device `{name}`"))
    }

    pub(super) fn run(&mut self, job: &Job) -> Result<Ran, String> {
        let deadline = deadline(job.time_limit);
        let bound = job.program.bind(&job.interface).map_err(|problem| problem.message)?;
        let (kind, code) = (self.kind(&job.device.name)?, job.code.read()?);
        let mut contents = Buffers::of(&job.program, job.seed, &mut self.recent);
        let mut buffers = contents.fill(bound.symbols)?;
        if let Purpose::Verify { reference, .. } = &job.purpose
            && job.program.expects_reference()
        {
            Buffers::mark_padding(&mut buffers, reference);
        }
        let device = match self.open.entry(job.device.name.clone()) {
            Entry::Occupied(open) => Ok(open.into_mut()),
            Entry::Vacant(new) => {
                (kind.open)(self.gpu.as_ref().unwrap_or(&job.device)).map(|it| new.insert(it))
            }
        };
        let execution = Execution {
            code: &code,
            buffers: &mut buffers,
            launches: &bound.launches,
            options: &Options { deadline, ..job.options.clone() },
        };
        let (outcome, printed) = match device {
            Ok(device) => device.execute_and_listen(execution),
            Err(finding) => (Err(finding), String::new()),
        };
        let mut ran = Ran { printed: results::shorten_printed(printed), ..Ran::default() };
        match outcome {
            Ok(observed) => ran.observed = Some(observed),
            Err(finding) => ran.findings.push(finding),
        }
        Buffers::clear_padding(&mut buffers);
        match (&job.purpose, &ran.observed) {
            (Purpose::Record(folder), Some(observed)) => {
                ran.vacuous = contents.record(&buffers, observed, folder)?;
            }
            (Purpose::Verify { reference, keep_in }, observed) => {
                let finished = observed.as_ref().map(|_| (&buffers[..], &**reference));
                if let Some((buffers, reference)) = finished {
                    ran.findings = contents.verify(buffers, reference)?;
                }
                if let Some(folder) = keep_in.as_ref().filter(|_| !ran.findings.is_empty()) {
                    contents.save(folder, finished)?;
                }
            }
            _ => {}
        }
        Ok(ran)
    }

    pub(super) fn save_inputs(&mut self, request: &SaveInputs) -> Result<(), String> {
        Buffers::of(&request.program, request.seed, &mut self.recent).save(&request.folder, None)
    }
}
