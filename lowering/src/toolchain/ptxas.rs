//! Assembling PTX.

use std::collections::BTreeMap;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use serde_bytes::ByteBuf;

use super::{Tool, Toolchain};
use crate::{Error, OptLevel, Resources, Target};

const UNKNOWN_ARCHITECTURE: &str = "is not defined for option 'gpu-name'";

/// The oldest GPU that `ptxas` 13 knows. PTX for an older one is assembled for this, which gives
/// its shared memory. That GPU's own driver refuses the cubin, and compiles the PTX.
pub(super) const OLDEST: u32 = 75;

/// Each kernel's bytes of shared memory, and its other figures.
type Reported = BTreeMap<String, (u64, Resources)>;

impl Toolchain {
    /// The cubin, and what `ptxas -v` reports for each kernel.
    pub(super) fn ptxas(
        &self,
        ptx: &str,
        target: Target,
        opt: OptLevel,
    ) -> Result<(ByteBuf, Reported), Error> {
        // ptxas refuses to optimise PTX that has full debug information.
        let is_debug =
            ptx.lines().any(|line| line.starts_with(".target") && line.ends_with("debug"));
        let opt = if is_debug { OptLevel::O0 } else { opt };
        let scratch = self.scratch()?;
        scratch.write("kernel.ptx", ptx.as_bytes())?;
        let assemble = |architecture: &str| {
            self.run_in(Tool::Ptxas, &scratch, |ptxas| {
                ptxas.args(["-v", "-arch", architecture, &format!("-{opt}")]).args([
                    "kernel.ptx",
                    "-o",
                    "kernel.cubin",
                ])
            })
        };
        let output = match assemble(target.name()) {
            Err(Error::Refused(why)) if why.contains(UNKNOWN_ARCHITECTURE) => {
                if target.capability() >= Some(OLDEST) {
                    let version = self.version(Tool::Ptxas)?;
                    return Err(Error::Inapplicable(format!(
                        "ptxas {version} does not know {target}"
                    )));
                }
                assemble(&format!("sm_{OLDEST}"))
            }
            outcome => outcome,
        }?;
        let (cubin, log) = (scratch.read("kernel.cubin")?, String::from_utf8_lossy(&output.stderr));
        let reported = figures(&log, &cubin, target).map_err(Error::Crashed)?;
        Ok((cubin.into(), reported))
    }
}

/// The figures of every kernel in the cubin. One that the log does not give is an error, never 0.
fn figures(log: &str, cubin: &[u8], target: Target) -> Result<Reported, String> {
    let cubin = ElfFile64::<Endianness>::parse(cubin)
        .map_err(|why| format!("cannot read the cubin that ptxas wrote: {why}"))?;
    let sections = |prefix: &'static str| {
        cubin.sections().filter_map(move |section| {
            Some((section.name().ok()?.strip_prefix(prefix)?, section.size()))
        })
    };
    let shared: BTreeMap<_, _> = sections(".nv.shared.").collect();
    let reports = log.split("Compiling entry function '").filter_map(|each| each.split_once('\''));
    let reports: BTreeMap<_, _> = reports.collect();
    // From sm_90 on, a kernel's section also holds the driver's kibibyte.
    let reserved = if target.capability() >= Some(90) { 1024 } else { 0 };
    let figure = |kernel: &str| {
        let usage = reports.get(kernel)?.lines().find(|line| line.contains(": Used "))?;
        match usage.split(", ").find_map(|item| item.strip_suffix(" bytes smem")) {
            Some(bytes) => bytes.parse().ok(),
            None => shared.get(kernel).is_none_or(|&bytes| bytes <= reserved).then_some(0),
        }
    };
    // Only a kernel has a bank of parameters.
    let kernels = sections(".nv.constant0.").map(|(kernel, _)| kernel);
    kernels
        .map(|kernel| match figure(kernel) {
            Some(bytes) => Ok((kernel.to_owned(), (bytes, resources(reports[kernel])))),
            None => {
                Err(format!("ptxas did not say how much shared memory `{kernel}` takes:\n{log}"))
            }
        })
        .collect()
}

/// `report` is about one kernel, and then about each function that it calls.
fn resources(report: &str) -> Resources {
    let numbers = |unit: &'static str| {
        let phrases =
            report.split([',', '\n']).filter_map(move |it| it.trim_end().strip_suffix(unit));
        phrases.filter_map(|start| start.rsplit(' ').next()?.parse::<u64>().ok())
    };
    let stack = numbers(" bytes cumulative stack size").chain(numbers(" bytes stack frame"));
    Resources {
        registers: numbers(" registers").next().unwrap_or(0),
        spills: numbers(" bytes spill stores").sum(),
        stack: stack.max().unwrap_or(0),
        ..Resources::default()
    }
}
