//! The options that every command has.

use std::path::PathBuf;
use std::time::Duration;

/// What every command that compiles needs to know.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Environment")]
pub struct Environment {
    /// Worker processes for compiling and for the CPU devices; by default, one per core
    #[arg(long, short, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// The time that each compilation and each execution may take
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    #[arg(default_value = Self::default().timeout.as_secs().to_string())]
    pub timeout: Duration,
    /// Use the clang, opt, llc, ld.lld and ptxas of this LLVM, ROCm or CUDA folder, where it has them
    #[arg(long, global = true, value_name = "DIR")]
    pub toolchain: Option<PathBuf>,
    /// Compile everything afresh, and keep nothing
    #[arg(long, global = true)]
    pub no_cache: bool,
}

impl Default for Environment {
    fn default() -> Self {
        Self { jobs: None, timeout: Duration::from_secs(60), toolchain: None, no_cache: false }
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
