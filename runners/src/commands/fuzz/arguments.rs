//! The options of `wavecheck fuzz`.

use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use harness::TargetChoice;
use lowering::names::{UnknownName, look_up};
use lowering::{Driver, Lowering, OptLevel};
use results::Shard;

use crate::cli::{device_names, lowering_help};
use crate::session::seconds;

const DEFAULT_COUNT: u64 = 100;

#[derive(Args)]
pub(crate) struct FuzzArguments {
    /// The seed of the programs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many programs, in all shards together [default: 100, or no limit with --time]
    #[arg(long, value_name = "N")]
    pub count: Option<NonZero<u64>>,
    /// The number of the first program
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub first: u64,
    /// Start no program, and shrink no further, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time: Option<Duration>,
    /// Only part K of N: every Nth program
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Run every program for each of these [default: one, drawn from the seed]
    #[arg(long = "target", value_name = "T,..", value_delimiter = ',')]
    pub targets: Vec<TargetChoice>,
    #[arg(long = "lowering", value_name = "L,..", value_delimiter = ',', help = lowering_help("The lowerings [default: each pass, and a chain drawn from the seed]"))]
    pub lowerings: Vec<Lowering>,
    /// Run each program under only this many of the lowerings, drawn from the seed
    #[arg(long, value_name = "N")]
    pub sample: Option<NonZero<usize>>,
    /// Run every program at each of these levels [default: one, drawn from the seed]
    #[arg(long = "opt", value_name = "O,..", value_delimiter = ',')]
    pub opts: Vec<OptLevel>,
    /// Compile every program with each of these that suits its target: clang, nvcc, hipcc
    #[arg(long = "compiler", value_name = "C,..", value_delimiter = ',', default_value = "clang", value_parser = compiler)]
    pub compilers: Vec<Driver>,
    /// Where to run; auto takes sim, and also a matching GPU or else emu or ptx
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = device_names())]
    pub device: String,
    /// The folder in which each failure is written as a suite
    #[arg(long, short, value_name = "DIR", default_value = "fuzz-failures")]
    pub output: PathBuf,
    /// Write failing programs as they were generated
    #[arg(long)]
    pub no_shrink: bool,
    /// Start no program after one has failed
    #[arg(long)]
    pub fail_fast: bool,
}

fn compiler(name: &str) -> Result<Driver, UnknownName> {
    look_up("compiler", name, Driver::ALL, |driver| driver.tool().name())
}

impl FuzzArguments {
    /// The numbers of this shard's programs.
    pub(super) fn numbers(&self) -> impl Iterator<Item = u64> + use<> {
        let Range { start, end } = self.all_numbers();
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        (start.saturating_add(index - 1)..end).step_by(count.try_into().unwrap_or(usize::MAX))
    }

    fn all_numbers(&self) -> Range<u64> {
        let unstated = if self.time.is_some() { u64::MAX } else { DEFAULT_COUNT };
        self.first..self.first.saturating_add(self.count.map_or(unstated, NonZero::get))
    }
}
