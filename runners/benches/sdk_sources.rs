//! A cold matrix of small sources that include the CUDA SDK, beside `nvcc -cubin`, which only
//! compiles each case: `cargo bench --profile dev -p runners --bench sdk_sources`.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::{Itertools, iproduct};
use lowering::{Tool, Toolchain};
use rayon::prelude::*;
use tempfile::TempDir;

use crate::support::{Fallible, run, timed, wavecheck};

const SOURCES: usize = 32;
const TARGETS: [&str; 2] = ["sm_80", "sm_90"];
/// Levels, and lowerings. With one of each, no two cases share a compilation.
const MATRICES: [(&str, &str); 3] = [("O2", "vendor"), ("O0,O2", "vendor"), ("O2", "vendor,full")];

/// No two sources give the same code.
fn write_suite(folder: &Path) -> Fallible {
    let mut suite = format!("matrix: {{ target: [{}] }}\ntests:\n", TARGETS.join(", "));
    for number in 0..SOURCES {
        let source = format!(
            "#include <cuda_runtime.h>
#include <cstdio>
__global__ void k(const float* in, float* out) {{
  __shared__ float tile[64];
  tile[threadIdx.x] = expf(in[blockIdx.x * 64 + threadIdx.x]) + {number};
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}}"
        );
        fs::write(folder.join(format!("k{number}.cu")), source)?;
        suite += &format!(
            "  - {{ name: k{number}, source: k{number}.cu, kernel: k, launch: {{ grid: 4, block: 64 }}, args: [
      {{ type: f32, len: 256, init: i % 4 }},
      {{ type: f32, len: 256, expect: exp(3 - i % 4) + {number}, tolerance: {{ ulp: 4 }} }}] }}\n"
        );
    }
    Ok(fs::write(folder.join("suite.yaml"), suite)?)
}

/// The seconds that `work` takes by the clock, and those that its processes compute for.
fn seconds(work: impl FnOnce() -> Fallible) -> Fallible<[f64; 2]> {
    let of_children = || -> Fallible<f64> {
        let status = fs::read_to_string("/proc/self/stat")?;
        let fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
        Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    };
    let before = of_children()?;
    Ok([timed(work)?.1, of_children()? - before])
}

fn main() -> Fallible {
    let toolchain = Toolchain::find(None);
    let nvcc = toolchain.path(Tool::Nvcc)?;
    println!("{:<36}{:>6}{:>27}{:>27}", "", "cases", "clock: nvcc, ours", "CPU: nvcc, ours");
    for (levels, lowerings) in MATRICES {
        let folder = TempDir::new()?;
        write_suite(folder.path())?;
        let options = format!("--opt {levels} --lowering {lowerings}");
        let ours = seconds(|| {
            run(&mut wavecheck(&format!("--suite suite.yaml {options}"), folder.path())).map(drop)
        })?;
        let cases = iproduct!(0..SOURCES, TARGETS, levels.split(','), lowerings.split(','));
        let cases = cases.collect_vec();
        let theirs = seconds(|| {
            cases.par_iter().try_for_each(|(number, target, ..)| {
                let arguments =
                    format!("-cubin -arch={target} k{number}.cu -o k{number}-{target}.cubin");
                run(Command::new(nvcc).current_dir(&folder).args(arguments.split(' '))).map(drop)
            })
        })?;
        let both = [0, 1].map(|kind| {
            let (theirs, ours) = (theirs[kind], ours[kind]);
            format!("{theirs:>8.1} s{ours:>8.1} s{:>6.1}x", theirs / ours)
        });
        println!("{options:<36}{:>6}{}", cases.len(), both.concat());
    }
    Ok(())
}
