//! What a command sets up first: the toolchain, the workers, the devices and the suites.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{env, thread};

use device::Probe;
use harness::{Axes, Cache, Selection, Settings, Suite, Workers};
use itertools::Itertools;
use lowering::names::suggest;
use lowering::{Overrides, Toolchain};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::cli::{CaseArguments, Environment};
use crate::devices;
use crate::outcome::Exit;
use crate::workers::Pool;

const CACHE_BYTES: u64 = 2 << 30;

/// Starting a driver can take many seconds on a machine with many GPUs.
const PROBE_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Session {
    pub toolchain: Toolchain,
    pub jobs: usize,
    pub timeout: Duration,
    pub pool: Arc<Pool>,
    /// The toolchains that the suites name, once those are loaded.
    named: OnceLock<Vec<(String, Toolchain)>>,
    /// Holds the built-in suites that are in use.
    scratch: TempDir,
}

impl Session {
    pub(super) fn start(environment: &Environment) -> Result<Self, Exit> {
        environment
            .toolchain
            .as_deref()
            .map(Overrides::check_folder)
            .transpose()
            .map_err(Exit::unusable)?;
        let toolchain = Toolchain::find(environment.toolchain.as_deref());
        let jobs = environment
            .jobs
            .map_or_else(|| thread::available_parallelism().map_or(1, NonZero::get), usize::from);
        let scratch = TempDir::with_prefix("wavecheck-")
            .map_err(|why| Exit::unusable(format!("cannot make a temporary folder: {why}")))?;
        // Without the lasting cache, the workers still share one for as long as the run lasts.
        let lasting = user_cache_folder()
            .filter(|_| !environment.no_cache)
            .map(|folder| folder.join("wavecheck"));
        let cache = Cache::new(
            lasting.unwrap_or_else(|| scratch.path().to_owned()).join("artefacts"),
            CACHE_BYTES,
        );
        let pool = Arc::new(Pool::new(toolchain.clone(), cache, jobs));
        let interrupted = Arc::clone(&pool);
        ctrlc::set_handler(move || interrupted.stop()).map_err(Exit::unusable)?;
        Ok(Self {
            toolchain,
            jobs,
            timeout: environment.timeout,
            pool,
            named: OnceLock::new(),
            scratch,
        })
    }

    /// Looks for every kind of device, and gives each GPU a launcher.
    pub(super) fn probe(&self) -> Vec<Probe> {
        let probes = devices::TYPES
            .iter()
            .map(|each| self.pool.probe(each.name, PROBE_TIMEOUT))
            .collect_vec();
        self.pool.add_gpus(probes.iter().flat_map(|probe| &probe.found).flatten());
        probes
    }

    /// The version of each part of the toolchain that is there.
    pub(super) fn versions(&self) -> BTreeMap<String, String> {
        let own = [
            ("wavecheck", env!("CARGO_PKG_VERSION").to_owned()),
            ("llvm", lowering::ir::llvm_version()),
        ];
        let named =
            self.named.get().into_iter().flatten().map(|(name, each)| (format!("{name}/"), each));
        let toolchains = [(String::new(), &self.toolchain)].into_iter().chain(named).collect_vec();
        let tools = toolchains.par_iter().flat_map(|(prefix, each)| {
            each.tools_in_use().into_par_iter().filter_map(move |tool| {
                Some((format!("{prefix}{}", tool.name()), each.version(tool).ok()?))
            })
        });
        own.into_par_iter().map(|(name, version)| (name.to_owned(), version)).chain(tools).collect()
    }

    /// Loads the suites, and finds the devices that their cases may use.
    pub(super) fn select(
        &self,
        arguments: &CaseArguments,
    ) -> Result<(Vec<Suite>, Selection), Exit> {
        let suites: Vec<_> =
            arguments.suites.iter().unique().map(|name| self.load(name)).try_collect()?;
        let named = suites.iter().flat_map(Suite::toolchains);
        _ = self.named.set(
            named
                .map(|(name, overrides)| (name.to_owned(), self.toolchain.with(overrides)))
                .collect(),
        );
        let axes = Axes {
            targets: arguments.targets.clone(),
            lowerings: arguments.lowerings.clone(),
            opts: arguments.opts.clone(),
        };
        let (filters, shard) = (arguments.filters.clone(), arguments.shard);
        Ok((suites, Selection { axes, filters, shard, ..self.devices(&arguments.device)? }))
    }

    /// Finds the devices, and selects every case for the one named, which may be `auto`.
    pub(super) fn devices(&self, name: &str) -> Result<Selection, Exit> {
        let only = Some(name.to_lowercase()).filter(|name| name != "auto");
        let mut devices = Vec::new();
        for Probe { name, found } in self.probe() {
            match found {
                Ok(found) => devices.extend(found),
                Err(why) if only.as_ref() == Some(&name) => {
                    return Err(Exit::unusable(format!("there is no {name} device: {why}")));
                }
                Err(_) => {}
            }
        }
        if self.pool.is_stopped() {
            return Err(Exit::Interrupted);
        }
        Ok(Selection { devices, only, toolchain: self.toolchain.clone(), ..Selection::default() })
    }

    /// The settings of a run that has no options of its own.
    pub(super) fn settings(&self, selection: &Selection) -> Result<Settings, Exit> {
        let reference_device =
            selection.devices.iter().find(|device| device.name == devices::REFERENCE).cloned();
        Ok(Settings {
            jobs: self.jobs,
            gpus: selection.devices.iter().filter(|device| device.gpu.is_some()).count(),
            timeout: self.timeout,
            seed: 0,
            repeat: 1,
            timed_runs: 0,
            artifacts: None,
            reference_device: reference_device.ok_or_else(|| {
                Exit::unusable("no worker process could be started: `wavecheck devices` says why")
            })?,
            command: Vec::new(),
        })
    }

    fn load(&self, argument: &str) -> Result<Suite, Exit> {
        let path = Path::new(argument);
        match kernels::names().find(|name| name.eq_ignore_ascii_case(argument) && !path.is_file()) {
            Some(name) => {
                let file = kernels::unpack(name, self.scratch.path()).map_err(|why| {
                    Exit::unusable(format!("cannot unpack the suite {name}: {why}"))
                })?;
                Ok(Suite::load(&file, name, &devices::names())?)
            }
            None if !path.exists() && path.extension().is_none() => Err(Exit::unusable(format!(
                "there is no file or built-in suite `{argument}`: {}",
                suggest(argument, kernels::names())
            ))),
            None => Ok(Suite::load(path, argument, &devices::names())?),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The signal handler keeps the pool alive, so its workers have to be told.
        self.pool.stop();
    }
}

fn user_cache_folder() -> Option<PathBuf> {
    let named =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(".cache")))
}
