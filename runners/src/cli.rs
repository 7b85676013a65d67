//! The command line.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use harness::{Axes, TargetChoice};
use itertools::Itertools;
use lowering::{Lowering, OptLevel, Target};
use results::Shard;

use crate::commands::{
    CcArguments, CompareArguments, ExecArguments, FuzzArguments, ReduceArguments, ReportArguments,
    Reports,
};
use crate::devices;
use crate::session::Environment;

/// Does a GPU kernel still compute the right numbers, and how much LDS does it take?
///
/// Without a command, runs the suites named by --suite. Exits with 0 if every case went as
/// expected, 1 if one did not, and 2 for a bad command line, suite or environment.
#[derive(Parser)]
#[command(name = "wavecheck", version = version(), subcommand_negates_reqs = true, arg_required_else_help = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: RunArguments,
    #[command(flatten)]
    pub environment: Environment,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write a suite for the kernels in a file
    Init(InitArguments),
    /// List the cases, without running them
    List(CaseArguments),
    /// Show the devices and the toolchain that were found, and why others were not
    Devices,
    /// Lower one file, and write the IR or the machine code
    Lower(LowerArguments),
    /// Show each kernel's LDS layout and occupancy, for several lowerings side by side
    Lds(LdsArguments),
    /// Compile and link a HIP or CUDA program under a lowering, as a compiler for make and CMake
    Cc(CcArguments),
    /// Run a HIP or CUDA program on the CPU, and check its kernels, copies and streams
    Exec(ExecArguments),
    /// Run random programs under every lowering, and shrink those that fail to suites
    Fuzz(FuzzArguments),
    /// Name the stage and the LLVM pass that break a case, and shrink its IR
    Reduce(ReduceArguments),
    /// List what changed between two runs or two toolchains, and exit with 1 on a regression
    Compare(CompareArguments),
    /// Merge shards and write reports, with each case's history if given several nights
    Report(ReportArguments),
    /// Print a script that makes a shell complete wavecheck's arguments
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Cases")]
pub(crate) struct CaseArguments {
    #[arg(long = "suite", required = true, value_name = "NAME|FILE")]
    #[arg(help = format!("A suite file, or a built-in suite: {}", kernels::names().join(", ")))]
    pub suites: Vec<String>,
    /// Replace the matrix's targets, such as gfx942,sm_90,native
    #[arg(long = "target", value_name = "T,..", value_delimiter = ',')]
    pub targets: Vec<TargetChoice>,
    #[arg(long = "lowering", value_name = "L,..", value_delimiter = ',', help = lowering_help("Replace the matrix's lowerings"))]
    pub lowerings: Vec<Lowering>,
    /// Replace the matrix's optimisation levels, O0 to O3
    #[arg(long = "opt", value_name = "O,..", value_delimiter = ',')]
    pub opts: Vec<OptLevel>,
    /// Only cases whose id matches; without * or ?, those whose id contains it
    #[arg(long = "filter", value_name = "GLOB")]
    pub filters: Vec<String>,
    /// Where to run; auto takes a matching GPU, and else the CPU
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = device_names())]
    pub device: String,
    /// Only part K of N; a case is in the same part on every machine
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

impl CaseArguments {
    /// The axes that replace the suites' own.
    pub(crate) fn axes(&self) -> Axes {
        let Self { targets, lowerings, opts, .. } = self;
        Axes { targets: targets.clone(), lowerings: lowerings.clone(), opts: opts.clone() }
    }
}

#[derive(Args)]
pub(crate) struct RunArguments {
    #[command(flatten)]
    pub cases: CaseArguments,
    /// The seed of random inputs and of wave orders
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Running")]
    pub seed: u64,
    /// Execute each case this often; one with mixed results is flaky
    #[arg(long, value_name = "N", default_value = "1", help_heading = "Running")]
    pub repeat: NonZero<u64>,
    /// Time each case on its GPU, and show the times against vendor's
    #[arg(long, help_heading = "Running")]
    pub bench: bool,
    /// Print every case, not only those that went wrong
    #[arg(long, short, help_heading = "Output")]
    pub verbose: bool,
    #[command(flatten)]
    pub reports: Reports,
    /// Keep each failed case's IR, assembly, buffers and rerun command in this folder
    #[arg(long, value_name = "DIR", alias = "artefacts", help_heading = "Output")]
    pub artifacts: Option<PathBuf>,
    /// Run only the cases that have no result yet in the --json file
    #[arg(long, requires = "json", help_heading = "Running")]
    pub resume: bool,
}

/// One file, compiled without a suite.
#[derive(Args)]
pub(crate) struct FileArguments {
    #[command(flatten)]
    pub source: SourceArguments,
    /// The GPU, such as gfx942 or sm_90
    #[arg(long, value_name = "T")]
    pub target: Target,
    /// The optimisation level, O0 to O3
    #[arg(long, value_name = "O", default_value_t)]
    pub opt: OptLevel,
}

#[derive(Args)]
pub(crate) struct SourceArguments {
    /// A file of HIP, CUDA or IR
    pub file: PathBuf,
    /// Define a macro for the source
    #[arg(long = "define", short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Search this folder for headers
    #[arg(long, short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Give clang this argument
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// Instantiate this kernel template, as in 'sum<float, 256>'; for init, test only these kernels
    #[arg(long = "kernel", value_name = "NAME")]
    pub kernels: Vec<String>,
}

#[derive(Args)]
pub(crate) struct InitArguments {
    #[command(flatten)]
    pub source: SourceArguments,
    /// The matrix's targets; one that the file does not compile for is left out
    #[arg(
        long = "target",
        value_name = "T,..",
        value_delimiter = ',',
        default_value = "gfx942,sm_90"
    )]
    pub targets: Vec<Target>,
    /// The suite to write [default: FILE, as .yaml]
    #[arg(long, short, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct LowerArguments {
    #[command(flatten)]
    pub input: FileArguments,
    #[arg(long, value_name = "L", default_value_t, help = lowering_help("The lowering"))]
    pub lowering: Lowering,
    /// What to write
    #[arg(long, default_value = "llvm", ignore_case = true)]
    pub emit: Emit,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Emit {
    /// The lowered IR
    Llvm,
    /// AMD assembly, or PTX
    Asm,
    /// The linked code object, or the cubin
    Binary,
}

#[derive(Args)]
pub(crate) struct LdsArguments {
    #[command(flatten)]
    pub input: FileArguments,
    #[arg(long = "lowering", value_name = "L,..", value_delimiter = ',', help = lowering_help("The lowerings [default: vendor and each LDS pass]"))]
    pub lowerings: Vec<Lowering>,
}

fn version() -> String {
    format!("{} (LLVM {})", env!("CARGO_PKG_VERSION"), lowering::ir::llvm_version())
}

pub(crate) fn device_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["auto"].into_iter().chain(devices::names()))
}

pub(crate) fn lowering_help(start: &str) -> String {
    format!(
        "{start}: passes joined by +, from {}",
        lowering::PASSES.iter().map(|pass| pass.name()).join(", ")
    )
}
