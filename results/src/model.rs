//! What a run found. This is the result file's format, so fields may be added but not changed.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::words::{Cause, Executed, RaceCheck, Status};

/// The version of the result file.
pub const FORMAT: u32 = 1;

/// The `device` of a case that was skipped because there is none for it.
pub const NO_DEVICE: &str = "none";

/// The lowering that the others are measured against.
pub(crate) const BASELINE: &str = "vendor";

/// A result file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    /// The version of this format.
    pub format: u32,
    /// What the cases ran with.
    pub run: Run,
    /// One result for each case and device.
    pub cases: Vec<CaseResult>,
}

impl Results {
    /// Whether every case went as expected.
    pub fn all_expected(&self) -> bool {
        !self.cases.iter().any(|case| case.status.fails_the_run())
    }

    /// Whether there is no case, or every one was skipped.
    pub fn none_ran(&self) -> bool {
        self.cases.iter().all(|case| case.status == Status::Skip)
    }

    /// How many of the selected cases have no result, because the run was cut short.
    pub fn missing(&self) -> usize {
        self.run.selected.saturating_sub(self.cases.len())
    }

    /// Each result, by its key.
    pub fn by_key(&self) -> HashMap<Key<'_>, &CaseResult> {
        self.cases.iter().map(|case| (case.key(), case)).collect()
    }
}

/// What the cases of a run have in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Run {
    /// When it started, in RFC 3339 form.
    pub started: String,
    /// How long it took.
    pub seconds: f64,
    /// The seed of random inputs and of schedules.
    pub seed: u64,
    /// How often each case was executed.
    pub repeat: Option<u64>,
    /// The version of wavecheck, LLVM and each tool.
    pub toolchain: BTreeMap<String, String>,
    /// The devices that were found.
    pub devices: Vec<DeviceRecord>,
    /// The part of the cases that this run was given.
    pub shard: Option<Shard>,
    /// A digest of the cases of all shards together, and of the device that was asked for.
    pub selection: Option<String>,
    /// How many cases it set out to run. With fewer results, it was cut short.
    pub selected: usize,
}

impl Run {
    /// The version of each tool and of each GPU's driver.
    pub(crate) fn versions(&self) -> BTreeMap<String, String> {
        let drivers = self.devices.iter().filter_map(|record| {
            let name = format!("{} driver ({})", record.device, record.model.as_ref()?);
            Some((name, record.driver.as_deref()?))
        });
        let drivers = drivers.into_group_map().into_iter();
        let drivers = drivers.map(|(name, versions)| (name, alternatives(versions)));
        self.toolchain.clone().into_iter().chain(drivers).collect()
    }
}

/// The versions that several machines have of one thing, as one text.
pub(crate) fn alternatives(versions: Vec<&str>) -> String {
    versions.into_iter().sorted().dedup().join(" / ")
}

/// A device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct DeviceRecord {
    /// `cuda`, `hip`, `emu` or `sim`.
    pub device: String,
    /// The GPU's model; none for a CPU device.
    pub model: Option<String>,
    /// The driver's version; none for a CPU device.
    pub driver: Option<String>,
}

/// Part `index` of `count`, written `K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Which part, from 1.
    pub index: u64,
    /// How many parts there are.
    pub count: u64,
}

impl Shard {
    pub(crate) fn exists(&self) -> bool {
        (1..=self.count).contains(&self.index)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard.filter(Self::exists).ok_or("write K/N, with K from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

/// How one case went on one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    /// Such as `reduce/sum[gfx942,lds-args,O2,BLOCK=64]`.
    pub id: String,
    /// The suite's name.
    pub suite: String,
    /// The test's name.
    pub test: String,
    /// The GPU architecture.
    pub target: String,
    /// The passes, joined by `+`.
    pub lowering: String,
    /// The optimisation level.
    pub opt: String,
    /// The named toolchain; none unless the suite names toolchains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub toolchain: Option<String>,
    /// What clang compiled the source against: `prelude`, or an SDK such as `CUDA 13.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<String>,
    /// The test's own axes.
    pub params: IndexMap<String, Param>,
    /// The device that the case was given to.
    pub device: String,
    /// The GPU's model; none for a CPU device.
    #[serde(default)]
    pub model: Option<String>,
    /// Whether the device ran it. A case may end before that, or have nothing to launch.
    #[serde(default)]
    pub launched: bool,
    /// The form in which the device ran it; none if it was not launched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub executed: Option<Executed>,
    /// The verdict.
    pub status: Status,
    /// The kind of failure, expected or not.
    pub cause: Option<Cause>,
    /// What went wrong, or why the case was skipped.
    pub message: Option<String>,
    /// The first few checks that did not hold, of which `message` is the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What its kernels printed on a CPU device, or in a reference run that failed. The middle of a
    /// text of over 16 KiB is left out.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub printed: String,
    /// Why the suite expects this case to fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xfail_reason: Option<String>,
    /// The static LDS of the test's largest kernel.
    pub lds: Lds,
    /// The most that any of the test's kernels takes of each; none if there is no machine code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// What was checked for races and memory errors; none if nothing was to be launched.
    #[serde(default)]
    pub race_check: Option<RaceCheck>,
    /// The time that the launches took on a GPU, under `--bench`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// The time that the whole case took.
    #[serde(default)]
    pub seconds: f64,
    /// A digest of the suite, the compiled code and the data, which tells `--resume` of an edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// The command that runs this case again.
    #[serde(default)]
    pub rerun: String,
    /// The folder that holds a failed case's files, under `--artifacts`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<String>,
}

/// What tells results apart: the id and the device.
pub type Key<'a> = (&'a str, &'a str);

impl CaseResult {
    /// No two results of a run have the same key, and only results with the same key are compared.
    pub fn key(&self) -> Key<'_> {
        (&self.id, &self.device)
    }

    /// What it has in common with its baseline: the id without the lowering, and the place.
    pub(crate) fn peers(&self) -> (String, String) {
        (self.id.replacen(&format!(",{},", self.lowering), ",", 1), self.place())
    }

    /// The device, with the GPU's model.
    pub(crate) fn place(&self) -> String {
        self.model
            .as_ref()
            .map_or_else(|| self.device.clone(), |model| format!("{} ({model})", self.device))
    }

    /// The status, with the cause.
    pub(crate) fn verdict(&self) -> String {
        self.cause
            .map_or_else(|| self.status.to_string(), |cause| format!("{} ({cause})", self.status))
    }

    /// What a reader needs to know about a status other than `pass`.
    pub(crate) fn explanation(&self) -> Option<&str> {
        if self.status == Status::Xfail { &self.xfail_reason } else { &self.message }.as_deref()
    }
}

/// The value of a test's own axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum Param {
    Int(i64),
    Float(f64),
    Text(String),
}

impl fmt::Display for Param {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Text(text) => out.write_str(text),
        }
    }
}

/// A kernel's static LDS, in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lds {
    /// What the lowering laid out; none under `vendor`.
    pub planned: Option<u64>,
    /// What the code object or `ptxas -v` says.
    pub reported: Option<u64>,
    /// What the GPU's driver says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<u64>,
    /// How many workgroups fit a compute unit, in the launch that fits fewest. It counts static and
    /// dynamic LDS, and in a result that has `resources` also registers and threads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<u64>,
    /// Where the lowering put each variable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layout: Vec<LdsVariable>,
}

impl Lds {
    /// The figures, the most trusted first.
    pub(crate) fn figures(&self) -> [Option<u64>; 3] {
        [self.reported, self.driver, self.planned]
    }

    pub(crate) fn bytes(&self) -> Option<u64> {
        self.figures().into_iter().flatten().next()
    }
}

/// What a kernel takes besides LDS, by its machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// The 32-bit registers of each thread.
    pub registers: u64,
    /// The scalar registers of each wave, on AMD.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<u64>,
    /// The registers spilled on AMD, and the bytes of spill stores on NVIDIA.
    pub spills: u64,
    /// The bytes of stack for each thread that the compiler could count.
    pub stack: u64,
}

/// A variable's place in LDS. Variables may overlap, and a dynamic array has size 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LdsVariable {
    /// The name, demangled.
    pub name: String,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes.
    pub size: u64,
}

/// The time of all of a case's launches, from device events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    /// The median, in microseconds.
    pub median_us: f64,
    /// The distance between the first and third quartile, in microseconds.
    pub spread_us: f64,
    /// How many runs were timed.
    pub samples: usize,
}

impl Timing {
    /// Summarises times in microseconds; `None` if there are none.
    pub fn of(mut samples: Vec<f64>) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let last = samples.len().checked_sub(1)?;
        let median_us = f64::midpoint(samples[last / 2], samples[samples.len() / 2]);
        Some(Self {
            median_us,
            spread_us: samples[last - last / 4] - samples[last / 4],
            samples: samples.len(),
        })
    }
}
