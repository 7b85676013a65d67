//! Every kind of operation and access on each CPU device, against the host's own vector loop:
//! `cargo bench --profile dev -p cpu-devices --bench operations [-- PART_OF_A_NAME]`.
//!
//! A figure is CPU time on one core, as a multiple of the host's; the second is with every check on.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use cpu_devices::{Engine, Machine, emu, ptx, sim};
use device::{Code, Driver, Launch, Options};
use itertools::Itertools;
use lowering::{Build, Source, Tool, Toolchain};
use results::Finding;
use rustix::time::{ClockId, clock_gettime};

const THREADS: u32 = 256;
/// The times that 64 lanes run an operation in one pass.
const WAVE_ROUNDS: f64 = 4.0 * 256.0;
const PASSES: u32 = 16;

fn cpu_nanoseconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Each operation's name, and the host's nanoseconds for one pass.
fn on_host(source: &Path, toolchain: &Toolchain) -> Result<Vec<(String, f64)>, Box<dyn Error>> {
    let program = source.with_extension("");
    let flags =
        ["-O3", "-march=native", "-mprefer-vector-width=512", "-fno-math-errno", "-lm", "-o"];
    if !Command::new(toolchain.path(Tool::Clang)?)
        .arg(source)
        .args(flags)
        .arg(&program)
        .status()?
        .success()
    {
        return Err("the host's loops did not compile".into());
    }
    let output = String::from_utf8(Command::new(program).output()?.stdout)?;
    let lines = output.lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, time)| Ok((name.to_owned(), time.parse()?))).collect()
}

/// The nanoseconds for one pass of each kernel: the least of several launches.
fn on_device(
    (engine, code): (Engine, &Code),
    check_races: bool,
    names: &[&str],
) -> Result<Vec<f64>, Finding> {
    let mut machine = Machine::new(engine, Options { check_races, ..Options::default() });
    let floats = (0..4 * THREADS).flat_map(|at| (at as f32).to_le_bytes()).collect_vec();
    let (global, out) = (machine.allocate(floats.len())?, machine.allocate(floats.len())?);
    let mut arguments =
        [global.to_le_bytes().to_vec(), out.to_le_bytes().to_vec(), PASSES.to_le_bytes().to_vec()];
    let module = machine.load(code)?;
    let measure = |&name: &&str| {
        let kernel = machine.kernel(&module, name)?;
        let launch = Launch {
            kernel: name.to_owned(),
            grid: [1; 3],
            block: [THREADS, 1, 1],
            dynamic_lds: 0,
            stack: 0,
            arguments: Vec::new(),
        };
        (0..5).try_fold(f64::MAX, |least, _| {
            machine.upload(global, &floats)?;
            let start = cpu_nanoseconds();
            machine.launch(&kernel, &launch, &mut arguments)?;
            Ok(least.min((cpu_nanoseconds() - start) / f64::from(PASSES)))
        })
    };
    names.iter().map(measure).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let is_wanted = |line: &&str| line.split(',').next().is_some_and(|name| name.contains(&filter));
    let operations = include_str!("operations.inc").lines().filter(is_wanted).join("\n");
    fs::write(folder.join("operations.inc"), operations)?;
    fs::write(folder.join("host.cpp"), include_str!("host.cpp"))?;
    fs::write(folder.join("kernels.hip"), include_str!("kernels.hip"))?;
    let toolchain = Toolchain::find(None);
    let mut host = on_host(&folder.join("host.cpp"), &toolchain)?;
    host.retain(|(name, _)| name.contains(&filter));
    let names = host.iter().map(|(name, _)| name.as_str()).collect_vec();
    let devices = [
        ("emu", emu::ENGINE, "gfx942"),
        ("sim", sim::ENGINE, "gfx942"),
        ("sim", sim::ENGINE, "sm_90"),
        ("ptx", ptx::ENGINE, "sm_90"),
    ];
    let mut rows = vec![Vec::new(); host.len()];
    print!("{:24}{:>12}", "", "host ns/64");
    for (name, engine, target) in devices {
        let build =
            Build { assembly: name == "ptx", ..Build::new(target.parse()?, "vendor".parse()?) };
        let source = Source::new(folder.join("kernels.hip"));
        let ir = toolchain.front_end(&source, build.target, build.opt, None)?;
        let built = toolchain.build(&ir, "kernels", &build)?;
        let code = Code {
            target: build.target,
            ir: ir.to_vec(),
            binary: built.binary,
            ptx: built.assembly,
        };
        for check_races in [false, true] {
            let times = on_device((engine, &code), check_races, &names)?;
            for ((row, time), (_, host)) in rows.iter_mut().zip(times).zip(&host) {
                row.push(time / host);
            }
        }
        print!("{:>14}", format!("{name} {target}"));
    }
    println!();
    let worst = |row: &[f64]| row.iter().step_by(2).copied().fold(0.0, f64::max);
    let slowest_first = host.iter().zip(rows).sorted_by(|a, b| worst(&b.1).total_cmp(&worst(&a.1)));
    for ((name, time), row) in slowest_first {
        let ratios = row.chunks(2).map(|pair| format!("{:9.0}{:5.0}", pair[0], pair[1])).join("");
        println!("{name:24}{:12.1}{ratios}", time / WAVE_ROUNDS);
    }
    Ok(())
}
