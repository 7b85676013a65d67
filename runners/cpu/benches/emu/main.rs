//! The speed of `emu` on one core, in CPU time:
//! `cargo bench --profile dev -p cpu-devices --bench emu`.
//!
//! Waits and hints are not counted as instructions, and a dual-issue pair counts as one.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use cpu_devices::{Machine, emu};
use device::{Code, Driver, Launch, Options};
use lowering::{Build, OptLevel, Source, Target, Toolchain};
use results::Finding;
use rustix::time::{ClockId, clock_gettime};

const KERNELS: [&str; 4] = ["hash", "scan", "matmul", "copy"];
const BLOCK: u32 = 256;
const WORKGROUPS: u32 = 256;

fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Loads the code object and runs one launch. Gives the instructions and the best time of several.
fn measure(code: &Code, kernel: &str, workgroups: u32) -> Result<(u64, Duration), Finding> {
    let words: Vec<_> =
        (0..BLOCK * WORKGROUPS).flat_map(|index| (index % 97).to_le_bytes()).collect();
    let mut machine = Machine::new(emu::ENGINE, Options::default());
    let addresses = [machine.allocate(words.len())?, machine.allocate(words.len())?];
    machine.upload(addresses[0], &words)?;
    let mut arguments = addresses.map(|address| address.to_le_bytes().to_vec());
    let launch = Launch {
        kernel: kernel.to_owned(),
        grid: [workgroups, 1, 1],
        block: [BLOCK, 1, 1],
        dynamic_lds: 0,
        stack: 0,
        arguments: Vec::new(),
    };
    let mut best = (0, Duration::MAX);
    for _ in 0..5 {
        let (start, before) = (cpu_time(), machine.instructions());
        let module = machine.load(code)?;
        let kernel = machine.kernel(&module, kernel)?;
        machine.launch(&kernel, &launch, &mut arguments)?;
        best = (machine.instructions() - before, best.1.min(cpu_time() - start));
    }
    Ok(best)
}

fn main() -> Result<(), Box<dyn Error>> {
    let toolchain = Toolchain::find(None);
    let source = Source::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/emu/kernels.hip"));
    println!(
        "Million wave-instructions a second, and microseconds to load and run one workgroup of `scan`"
    );
    println!(
        "{:12}{}{:>8}{:>8}",
        "",
        KERNELS.map(|kernel| format!("{kernel:>8}")).concat(),
        "all",
        "start"
    );
    for target in ["gfx942", "gfx1201"].map(str::parse::<Target>) {
        let target = target?;
        for opt in [OptLevel::O0, OptLevel::O2] {
            let ir = toolchain.front_end(&source, target, opt, None)?;
            let build = Build { opt, ..Build::new(target, "vendor".parse()?) };
            let binary = toolchain.build(&ir, "kernels", &build)?.binary;
            let code = Code { target, ir: Vec::new(), binary, ptx: None };
            let rate = |(instructions, time): (u64, Duration)| {
                instructions as f64 / time.as_secs_f64() / 1e6
            };
            print!("{target:8}{opt:4}");
            let mut all = (0, Duration::ZERO);
            for kernel in KERNELS {
                let measured = measure(&code, kernel, WORKGROUPS)?;
                all = (all.0 + measured.0, all.1 + measured.1);
                print!("{:8.1}", rate(measured));
            }
            println!("{:8.1}{:8}", rate(all), measure(&code, "scan", 1)?.1.as_micros());
        }
    }
    Ok(())
}
