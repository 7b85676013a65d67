//! The time and memory of each command, on a large input and on a tenth of it:
//! `cargo bench --profile dev -p runners --bench commands`.

#[path = "../../lowering/benches/generated/mod.rs"]
mod generated;
mod support;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::support::{Fallible, run, timed, wavecheck};

/// What each command is given at full size, and its arguments. Later ones read what earlier ones wrote.
const COMMANDS: [(&str, &str); 11] = [
    ("", "--help"),
    ("", "devices"),
    ("100,000 cases", "list --suite cases.yaml"),
    ("100,000 cases", "--suite cases.yaml --json all.json"),
    ("100,000 cases", "compare all.json all.json"),
    ("100,000 cases", "report all.json --junit junit.xml --html page.html"),
    ("64 million elements", "--suite buffers.yaml --device sim"),
    ("64 million elements", "--suite buffers.yaml --device emu"),
    ("10,000 functions", "lower diamonds.ll --target gfx942 --lowering full -o lowered.ll"),
    ("10,000 functions", "lds tree.ll --target gfx942 --lowering lds-args"),
    ("100 programs", "fuzz --seed 1 --count COUNT"),
];

/// Writes the inputs at `tenths` of their full size.
fn prepare(folder: &Path, tenths: usize) -> Fallible {
    let suite = |cases: usize, len: usize| {
        format!(
            "matrix: {{ target: gfx942 }}
tests:
  - name: copy
    source: copy.hip
    kernel: copy
    params: {{ N: 0..{cases} }}
    launch: {{ grid: {len} / 256, block: 256 }}
    args:
      - {{ name: in, type: u32, len: {len}, init: (i + N) % 1000 }}
      - {{ name: out, type: u32, len: {len}, expect: (i + N) % 1000 }}"
        )
    };
    let kernel = "__global__ void copy(unsigned* in, unsigned* out) {
  unsigned i = blockIdx.x * 256 + threadIdx.x;
  out[i] = in[i];
}";
    for (name, contents) in [
        ("copy.hip", kernel.to_owned()),
        ("cases.yaml", suite(10_000 * tenths, 256)),
        ("buffers.yaml", suite(1, 6_400_000 * tenths)),
        ("diamonds.ll", generated::module(1_000 * tenths, generated::stacked_diamonds)?),
        // LLVM's own back end takes exponential time over stacked diamonds.
        ("tree.ll", generated::module(1_000 * tenths, |id| 2 * id + 1..2 * id + 3)?),
    ] {
        fs::write(folder.join(name), contents)?;
    }
    Ok(())
}

fn main() -> Fallible {
    let folders = [(TempDir::new()?, 1), (TempDir::new()?, 10)];
    folders.iter().try_for_each(|(folder, tenths)| prepare(folder.path(), *tenths))?;
    println!("{:<64}{:<22}{:>20}{:>20}", "command", "input", "a tenth", "whole");
    for (input, arguments) in COMMANDS {
        let measure = |(folder, tenths): &(TempDir, usize)| -> Fallible<_> {
            let arguments = arguments.replace("COUNT", &(10 * tenths).to_string());
            let (bytes, seconds) = timed(|| run(&mut wavecheck(&arguments, folder.path())))?;
            Ok(format!("{seconds:>8.2} s{:>6} MiB", bytes >> 20))
        };
        println!("{arguments:<64}{input:<22}{}{}", measure(&folders[0])?, measure(&folders[1])?);
    }
    Ok(())
}
