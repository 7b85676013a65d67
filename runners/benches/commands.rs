//! Times each command on a large input and on a tenth of it:
//! `cargo bench --profile dev -p runners --bench commands`.

#[path = "../../lowering/benches/diamonds/mod.rs"]
mod diamonds;
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use results::{CaseResult, Results, Run, Status};
use tempfile::TempDir;

use crate::support::{Fallible, run, seconds};

/// What each command is given at full size, and its arguments.
const COMMANDS: [(&str, &str); 10] = [
    ("", "--help"),
    ("", "devices"),
    ("100,000 cases", "list --suite cases.yaml"),
    ("100,000 cases", "--suite cases.yaml --json all.json"),
    ("100,000 cases", "compare results.json results.json"),
    ("100,000 cases", "report results.json --junit junit.xml --html page.html"),
    ("64 million elements", "--suite buffers.yaml"),
    ("10,000 functions", "lower module.ll --target gfx942 --lowering full -o lowered.ll"),
    ("10,000 functions", "lds module.ll --target gfx942 --lowering lds-args --opt O0"),
    ("50 programs", "fuzz --seed 1 --count COUNT"),
];

/// Writes the inputs at `tenths` of their full size.
fn prepare(folder: &Path, tenths: usize) -> Fallible {
    let (cases, len) = (10_000 * tenths, 6_400_000 * tenths);
    let test = "matrix: { target: sm_90 }\ntests:\n- { name: copy, source: copy.hip, kernel: copy";
    let copy = |len: &str, grid: &str| {
        format!(
            "launch: {{ grid: {grid}, block: 256 }}, args: [{{ name: in, type: u32, len: {len}, init: i % 1000 }}, \
             {{ name: out, type: u32, len: {len}, expect: i % 1000 }}] }}"
        )
    };
    let result = |number| CaseResult {
        id: format!("suite/test[sm_90,vendor,O2,N={number}]"),
        status: Status::Pass,
        ..CaseResult::default()
    };
    let results = Results {
        format: results::FORMAT,
        run: Run::default(),
        cases: (0..cases).map(result).collect(),
    };
    let kernel = "__global__ void copy(unsigned* in, unsigned* out) { unsigned i = blockIdx.x * 256 + threadIdx.x; out[i] = in[i]; }";
    for (name, contents) in [
        ("copy.hip", kernel.to_owned()),
        ("cases.yaml", format!("{test}, params: {{ N: 0..{cases} }}, {}", copy("256", "1"))),
        ("buffers.yaml", format!("{test}, {}", copy(&len.to_string(), &(len / 256).to_string()))),
        ("module.ll", diamonds::stacked_diamonds(1_000 * tenths)?),
        ("results.json", serde_json::to_string(&results)?),
    ] {
        fs::write(folder.join(name), contents)?;
    }
    Ok(())
}

fn main() -> Fallible {
    let folders = [(TempDir::new()?, 1), (TempDir::new()?, 10)];
    folders.iter().try_for_each(|(folder, tenths)| prepare(folder.path(), *tenths))?;
    println!("{:<64}{:<22}{:>10}{:>10}", "command", "input", "a tenth", "whole");
    for (input, arguments) in COMMANDS {
        let time = |(folder, tenths): &(TempDir, usize)| {
            let arguments = arguments.replace("COUNT", &(5 * tenths).to_string());
            let mut wavecheck = Command::new(env!("CARGO_BIN_EXE_wavecheck"));
            seconds(|| {
                run(wavecheck
                    .args(arguments.split(' '))
                    .current_dir(folder.path())
                    .env("XDG_CACHE_HOME", folder.path()))
            })
        };
        println!(
            "{arguments:<64}{input:<22}{:>8.2} s{:>8.2} s",
            time(&folders[0])?,
            time(&folders[1])?
        );
    }
    Ok(())
}
