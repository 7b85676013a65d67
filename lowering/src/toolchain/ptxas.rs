//! Assembling PTX.

use std::collections::BTreeMap;

use serde_bytes::ByteBuf;

use super::tool::Scratch;
use super::{Tool, Toolchain};
use crate::{Error, OptLevel, Target};

impl Toolchain {
    /// The cubin, and the bytes of shared memory that `ptxas -v` reports for each kernel.
    pub(super) fn ptxas(
        &self,
        ptx: &str,
        target: Target,
        opt: OptLevel,
    ) -> Result<(ByteBuf, BTreeMap<String, u64>), Error> {
        // ptxas refuses to optimise PTX that has full debug information.
        let is_debug =
            ptx.lines().any(|line| line.starts_with(".target") && line.ends_with("debug"));
        let opt = if is_debug { OptLevel::O0 } else { opt };
        let scratch = Scratch::new()?;
        scratch.write("kernel.ptx", ptx.as_bytes())?;
        let output = self.run(Tool::Ptxas, |ptxas| {
            ptxas.current_dir(scratch.path()).args([
                "-v",
                &format!("-arch={target}"),
                &format!("-{opt}"),
                "kernel.ptx",
                "-o",
                "kernel.cubin",
            ])
        })?;
        Ok((
            scratch.read("kernel.cubin")?.into(),
            shared_bytes(&String::from_utf8_lossy(&output.stderr)),
        ))
    }
}

fn shared_bytes(log: &str) -> BTreeMap<String, u64> {
    let kernel = |section: &str| {
        let (name, rest) = section.split_once('\'')?;
        // A kernel without shared memory has the line, but not the figure.
        let usage = rest.lines().find(|line| line.contains(": Used "))?;
        let bytes = usage
            .split(", ")
            .find_map(|item| item.strip_suffix(" bytes smem"))
            .map_or(Some(0), |bytes| bytes.parse().ok())?;
        Some((name.to_owned(), bytes))
    };
    log.split("Compiling entry function '").skip(1).filter_map(kernel).collect()
}
