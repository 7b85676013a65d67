//! Case throughput beside the usual ways, at the same parallelism:
//! `cargo bench --profile dev -p runners --bench throughput`.
//!
//! One baseline runs clang, opt, llc and ld.lld or ptxas for each case, as lit would, and only
//! compiles. The other, on an NVIDIA GPU, builds a program for each case with nvcc, and runs it only
//! as far as its first allocation. wavecheck also lowers, runs the reference, executes and checks.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use device::DeviceInfo;
use harness::{Axes, Case, Selection, Suite, Usage};
use itertools::Itertools;
use lowering::{Target, Tool, Toolchain, Vendor};
use rayon::prelude::*;
use results::Results;
use tempfile::TempDir;

use crate::support::{Fallible, run, timed, wavecheck};

/// A suite and its options. With one lowering, no two cases share their IR or their machine code.
const MATRICES: [(&str, &str); 4] =
    [("lds", ""), ("addrspace", ""), ("footprint", ""), ("lds", " --lowering vendor")];
const ON_A_GPU: (&str, &str) = ("lds", " --device cuda --target native --opt O2");

const HOST_PROGRAM: &str = "int main() { void* buffer; return cudaMalloc(&buffer, 4); }";

/// One case, done the other way.
type Baseline = fn(&Case<'_>, &Tools<'_>) -> Fallible;

struct Tools<'a> {
    toolchain: &'a Toolchain,
    folder: TempDir,
}

impl Tools<'_> {
    fn run(&self, tool: Tool, arguments: &str, case: Option<&Case<'_>>) -> Fallible {
        let mut command = Command::new(self.toolchain.path(tool)?);
        command.current_dir(self.folder.path()).args(arguments.split(' '));
        if let Some(source) = case.map(Case::source) {
            command.args(source.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
            command.arg(&source.path);
        }
        run(&mut command).map(drop)
    }
}

fn a_process_per_stage(case @ Case { target, opt, .. }: &Case<'_>, tools: &Tools<'_>) -> Fallible {
    let (language, kind, last, assemble) = match target.vendor() {
        Vendor::Amd => (
            "-xhip --no-gpu-bundle-output",
            "-filetype=obj",
            Tool::Linker,
            "-shared --threads=1".to_owned(),
        ),
        Vendor::Nvidia => (
            "-xcuda --cuda-feature=+ptx80",
            "-mattr=+ptx80",
            Tool::Ptxas,
            format!("-{opt} -arch={target}"),
        ),
    };
    let folder = tools.folder.path();
    if case.source().language()? == lowering::Language::Ir {
        fs::copy(&case.source().path, folder.join("a"))?;
    } else {
        fs::write(
            folder.join("prelude.h"),
            include_str!("../../lowering/src/toolchain/headers/prelude.h"),
        )?;
        let arguments = format!(
            "{language} --offload-device-only --offload-arch={target} -nogpulib -nogpuinc -{opt} \
             -D__WAVECHECK_WAVE_SIZE={} -include prelude.h -c -emit-llvm -o a",
            target.wave_size()
        );
        tools.run(Tool::Clang, &arguments, Some(case))?;
    }
    let is_optimized = case.lowering.to_string().ends_with("optimize");
    let passes = if is_optimized { "default<O2>" } else { "verify" };
    let machine = format!("-mtriple={} -mcpu={target}", target.vendor().triple());
    tools.run(Tool::Opt, &format!("{machine} -passes={passes} a -o b"), None)?;
    tools.run(Tool::Llc, &format!("{machine} -{opt} {kind} b -o c"), None)?;
    tools.run(last, &format!("{assemble} c -o d"), None)
}

fn a_program_per_case(case: &Case<'_>, tools: &Tools<'_>) -> Fallible {
    let folder = tools.folder.path();
    fs::write(folder.join("main.h"), HOST_PROGRAM)?;
    let arguments = format!("-x cu -arch={} -include main.h -o program", case.target);
    tools.run(Tool::Nvcc, &arguments, Some(case))?;
    run(&mut Command::new(folder.join("program"))).map(drop)
}

/// Times `baseline` on the cases that wavecheck has run, as its result file names them.
fn time_baseline(name: &str, folder: &Path, baseline: Baseline) -> Fallible<(usize, f64)> {
    let ran = Results::read(&folder.join("results.json"))?.cases;
    let ran = ran.iter().filter(|case| case.status == results::Status::Pass).collect_vec();
    let targets = ran.iter().map(|case| case.target.parse()).try_collect()?;
    let selection = Selection {
        axes: Axes { targets, ..Axes::default() },
        filters: ran.iter().map(|case| case.id.clone()).collect(),
        devices: vec![DeviceInfo::cpu("sim", Target::all())],
        toolchain: Toolchain::find(None),
        ..Selection::default()
    };
    let suites = [Suite::load(
        &kernels::unpack(name, folder)?,
        name,
        &Usage { devices: vec!["cuda", "hip", "emu", "ptx", "sim"], ..Usage::default() },
    )?];
    let (mut cases, toolchain) = (selection.cases(&suites)?, &selection.toolchain);
    // The baseline has no step that links IR, so it is spared those cases.
    cases.retain(|case| case.source().linked.is_empty());
    let each = |case| baseline(case, &Tools { toolchain, folder: TempDir::new()? });
    timed(|| cases.par_iter().with_max_len(1).try_for_each(each).map(|()| cases.len()))
}

fn measure((name, options): (&str, &str), baseline: Baseline) -> Fallible {
    let (folder, arguments) = (TempDir::new()?, format!("--suite {name}{options}"));
    let ours = || {
        timed(|| run(&mut wavecheck(&format!("{arguments} --json results.json"), folder.path())))
    };
    let ((_, cold), (_, again)) = (ours()?, ours()?);
    let (cases, theirs) = time_baseline(name, folder.path(), baseline)?;
    let beside = |seconds: f64| format!("{seconds:>8.2} s{:>6.1}x", theirs / seconds);
    println!("{arguments:<52}{cases:>6}{theirs:>8.1} s{}{}", beside(cold), beside(again));
    Ok(())
}

fn main() -> Fallible {
    let cores = format!("on {} cores", rayon::current_num_threads());
    println!("{cores:<52}{:>6}{:>10}{:>17}{:>17}", "cases", "baseline", "cold", "again");
    MATRICES.into_iter().try_for_each(|matrix| measure(matrix, a_process_per_stage))?;

    let folder = TempDir::new()?;
    match run(&mut wavecheck("list --suite lds --device cuda", folder.path())) {
        Ok(_) => measure(ON_A_GPU, a_program_per_case),
        Err(_) => {
            println!("There is no NVIDIA GPU, so nvcc's programs were not measured.");
            Ok(())
        }
    }
}
