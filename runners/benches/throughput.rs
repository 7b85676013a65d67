//! Case throughput beside one process per stage and case, as lit would run them:
//! `cargo bench --profile dev -p runners --bench throughput`.
//!
//! The baseline runs clang, opt, llc and ld.lld or ptxas for each case, at the same parallelism.
//! It only compiles. wavecheck also lowers, runs the reference, executes and checks.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lowering::{Target, Tool, Toolchain, Vendor};
use rayon::prelude::*;
use results::{CaseResult, Results};
use tempfile::TempDir;

use crate::support::{Fallible, run, seconds};

/// The file after the first `source:` that follows the test's name.
fn source_of(test: &str, suite: &Path) -> Fallible<PathBuf> {
    let text = fs::read_to_string(suite)?;
    let rest = text
        .split_once(&format!("- name: {test}\n"))
        .and_then(|(_, rest)| rest.split_once("source: "));
    Ok(suite.with_file_name(
        rest.and_then(|(_, rest)| rest.lines().next()).ok_or("a test has no source")?,
    ))
}

fn compile_by_processes(case: &CaseResult, suite: &Path, toolchain: &Toolchain) -> Fallible {
    let (target, folder): (Target, _) = (case.target.parse()?, TempDir::new()?);
    let tool = |tool| -> Fallible<Command> {
        let mut command = Command::new(toolchain.path(tool)?);
        command.current_dir(folder.path());
        Ok(command)
    };
    let (opt, prelude) = (
        format!("-{}", case.opt),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../lowering/src/toolchain/prelude.h"),
    );
    let (language, kind) = match target.vendor() {
        Vendor::Amd => (["-xhip", "--no-gpu-bundle-output"], "-filetype=obj"),
        Vendor::Nvidia => (["-xcuda", "--cuda-feature=+ptx80"], "-mattr=+ptx80"),
    };
    // Of the params, only `BLOCK` is ever a macro.
    let block = case
        .params
        .get("BLOCK")
        .filter(|_| case.test == "scan")
        .map(|value| format!("-DBLOCK={value}"));
    run(tool(Tool::Clang)?
        .args(language)
        .args([
            "--offload-device-only",
            "-nogpulib",
            "-nogpuinc",
            "-c",
            "-emit-llvm",
            "-o",
            "a.bc",
            &opt,
        ])
        .args([
            format!("--offload-arch={target}"),
            format!("-D__WAVECHECK_WAVE_SIZE={}", target.wave_size()),
        ])
        .args(block)
        .arg("-include")
        .args([prelude, source_of(&case.test, suite)?]))?;
    let passes =
        if case.lowering.ends_with("optimize") { "-passes=default<O2>" } else { "-passes=verify" };
    run(tool(Tool::Opt)?.args([passes, "a.bc", "-o", "b.bc"]))?;
    run(tool(Tool::Llc)?.args([&opt, kind, &format!("-mcpu={target}"), "b.bc", "-o", "c"]))?;
    match target.vendor() {
        Vendor::Amd => run(tool(Tool::Linker)?.args(["-shared", "--threads=1", "c", "-o", "d"])),
        Vendor::Nvidia => {
            run(tool(Tool::Ptxas)?.args([&opt, &format!("-arch={target}"), "c", "-o", "d"]))
        }
    }
}

fn main() -> Fallible {
    let (folder, toolchain) = (TempDir::new()?, Toolchain::find(None));
    let (suite, json) =
        (kernels::unpack("lds", folder.path())?, folder.path().join("results.json"));
    let wavecheck = || {
        run(Command::new(env!("CARGO_BIN_EXE_wavecheck"))
            .env("XDG_CACHE_HOME", folder.path())
            .args(["--suite", "lds", "--json"])
            .arg(&json))
    };
    let (cold, warm) = (seconds(wavecheck)?, seconds(wavecheck)?);
    let cases = serde_json::from_slice::<Results>(&fs::read(&json)?)?.cases;
    let baseline = seconds(|| {
        cases.par_iter().try_for_each(|case| compile_by_processes(case, &suite, &toolchain))
    })?;

    println!("lds: {} cases on {} cores", cases.len(), rayon::current_num_threads());
    for (what, time) in
        [("a process per stage", baseline), ("wavecheck, cold", cold), ("wavecheck, again", warm)]
    {
        println!(
            "{what:<22}{time:>8.2} s{:>9.0} cases/s{:>7.1}x",
            cases.len() as f64 / time,
            baseline / time
        );
    }
    Ok(())
}
