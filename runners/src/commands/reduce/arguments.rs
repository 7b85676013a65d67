//! The options of `wavecheck reduce`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::cli::CaseArguments;
use crate::session::seconds;

#[derive(Args)]
pub(crate) struct ReduceArguments {
    /// The folder for reduced.ll, reduced.yaml and commands.sh
    #[arg(long, short, value_name = "DIR", default_value = "reduced")]
    pub output: PathBuf,
    /// Stop after this long, with the best result so far
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub time: Duration,
    /// The seed of random inputs and of wave orders
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub cases: CaseArguments,
}
