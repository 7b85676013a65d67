//! The toolchain, the workers and the devices.

use std::collections::HashMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, thread};

use device::Probe;
use harness::spec::SuiteSpec;
use harness::{Axes, Cache, Selection, Settings, Stopped, Suite, Usage};
use itertools::Itertools;
use lowering::{Overrides, Toolchain};
use results::CaseResult;
use tempfile::TempDir;

use super::environment::Environment;
use crate::devices;
use crate::workers::Pool;

const CACHE_BYTES: u64 = 2 << 30;

/// Starting a driver can take many seconds on a machine with many GPUs.
const PROBE_TIMEOUT: Duration = Duration::from_secs(120);

/// Worker processes, and the devices that they have found. Dropping it ends the workers.
///
/// A worker is another start of this same program, so its `main` must begin with
/// [`serve_if_worker`](crate::serve_if_worker).
pub struct Session {
    pub(crate) toolchain: Toolchain,
    pub(crate) jobs: usize,
    pub(crate) timeout: Duration,
    pub(crate) pool: Arc<Pool>,
    probes: OnceLock<Vec<Probe>>,
    /// Holds the built-in suites that are in use, and the code that workers pass to each other.
    pub(super) scratch: TempDir,
}

impl Session {
    /// Finds the toolchain. Workers start when they are first needed.
    pub fn start(environment: &Environment) -> Result<Self, Stopped> {
        // Without this, a `main` that lacks the call would start workers that start workers.
        crate::serve_if_worker();
        let folder = environment.toolchain.as_deref();
        folder.map(Overrides::check_folder).transpose().map_err(Stopped::environment)?;
        let toolchain = Toolchain::find(folder);
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        let jobs = environment.jobs.map_or_else(cores, usize::from).max(1);
        let scratch = TempDir::with_prefix("wavecheck-").map_err(|why| {
            Stopped::environment(format!("cannot make a temporary folder: {why}"))
        })?;
        // Under `--no-cache`, the workers still share one until the session ends.
        let cache = user_cache_folder().filter(|_| !environment.no_cache);
        let cache = cache.map_or_else(|| scratch.path().to_owned(), |it| it.join("wavecheck"));
        let cache = Cache::new(cache.join("artefacts"), CACHE_BYTES);
        let pool = Arc::new(Pool::new(toolchain.clone(), cache, jobs, scratch.path().to_owned()));
        let (timeout, probes) = (environment.timeout, OnceLock::new());
        Ok(Self { toolchain, jobs, timeout, pool, probes, scratch })
    }

    /// Runs every case of a suite whose paths start from `folder`, on a matching GPU or else on the CPU.
    pub fn run(&self, suite: &SuiteSpec, folder: &Path) -> Result<Vec<CaseResult>, Stopped> {
        let suites = [Suite::new(suite, folder, &Self::usage(Axes::default()))?];
        let selection = self.selection_for(&suites, "auto")?;
        let (cases, mut results) = (selection.cases(&suites)?, Vec::new());
        harness::run(&cases, &self.settings(&selection)?, &*self.pool, |it| results.push(it))?;
        let positions: HashMap<_, _> = cases.iter().map(|it| &it.id).zip(0..).collect();
        results.sort_by_cached_key(|result| positions.get(&result.id).copied());
        results.extend(selection.skipped_for_want_of_a_gpu(&suites)?);
        Ok(results)
    }

    /// What checking a suite has to know of a run that replaces these axes.
    pub(crate) fn usage(axes: Axes) -> Usage {
        Usage { devices: devices::names(), axes }
    }

    /// What there is of every kind of device. Each GPU gets a worker of its own.
    pub(crate) fn probe(&self) -> &[Probe] {
        self.probes.get_or_init(|| {
            let probe = |name| harness::probe(&*self.pool, name, PROBE_TIMEOUT);
            let probes = devices::names().into_iter().map(probe).collect_vec();
            self.pool.add_gpus(probes.iter().flat_map(|probe| &probe.found).flatten());
            probes
        })
    }

    /// Selects every case, for the device that is named. That may be `auto`.
    pub(crate) fn devices(&self, name: &str) -> Result<Selection, Stopped> {
        let (only, probes) =
            (Some(name.to_lowercase()).filter(|name| name != "auto"), self.probe());
        self.check_interrupted()?;
        let asked_for = probes.iter().find(|probe| only.as_ref() == Some(&probe.name));
        if let Some(Probe { name, found: Err(why) }) = asked_for {
            return Err(Stopped::environment(format!("there is no {name} device: {why}")));
        }
        let devices = probes.iter().flat_map(|probe| &probe.found).flatten().cloned().collect();
        Ok(Selection { devices, only, toolchain: self.toolchain.clone(), ..Selection::default() })
    }

    /// [`Session::devices`], with what the rules of `suites` may ask about their toolchains.
    pub(crate) fn selection_for(
        &self,
        suites: &[Suite],
        device: &str,
    ) -> Result<Selection, Stopped> {
        Ok(Selection { llc_versions: self.llc_versions(suites), ..self.devices(device)? })
    }

    /// The settings of a run that has no options of its own.
    pub(crate) fn settings(&self, selection: &Selection) -> Result<Settings, Stopped> {
        let (gpus, on_cpu): (Vec<_>, Vec<_>) =
            selection.devices.iter().cloned().partition(|it| it.gpu.is_some());
        let (mut reference, emulators): (Vec<_>, _) =
            on_cpu.into_iter().partition(|it| it.name == devices::REFERENCE);
        let reference_device = reference.pop().ok_or_else(|| {
            let why = self.probe().iter().rev().find_map(|probe| probe.found.clone().err());
            Stopped::environment(format!("no worker process answers: {}", why.unwrap_or_default()))
        })?;
        Ok(Settings {
            jobs: self.jobs,
            gpus: gpus.len(),
            timeout: self.timeout,
            seed: 0,
            repeat: 1,
            timed_runs: 0,
            artifacts: None,
            outputs: Vec::new(),
            reference_device,
            emulators,
            command: vec!["wavecheck".to_owned()],
        })
    }

    pub(crate) fn check_interrupted(&self) -> Result<(), Stopped> {
        if self.pool.is_stopped() { Err(Stopped::Interrupted) } else { Ok(()) }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A signal handler may keep the pool alive, so its workers have to be told.
        self.pool.stop();
    }
}

fn user_cache_folder() -> Option<PathBuf> {
    let named =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(".cache")))
}
