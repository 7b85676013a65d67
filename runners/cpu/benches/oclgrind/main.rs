//! Times `sim` beside `oclgrind --data-races --uninitialized`, on the same kernels and launches.
//!
//! One-core figures are CPU time, which other load on the machine disturbs least. Oclgrind's time
//! for a single workgroup, which is nearly all compilation, is subtracted from its figure.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use cpu_devices::sim;
use device::{Argument, Buffer, Code, Device, Execution, Launch, Options, Pointer, Start};
use itertools::Itertools;
use lowering::{OptLevel, Source, Toolchain};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

type Outcome<T> = Result<T, Box<dyn Error>>;

const KERNELS: &str = include_str!("kernels.inc");
/// Each macro, with its meaning in HIP and in OpenCL C.
const DIALECTS: [(&str, [&str; 2]); 10] = [
    ("KERNEL", ["extern \"C\" __global__ void", "kernel void"]),
    ("GLOBAL", ["", "global"]),
    ("SHARED", ["__shared__", "local"]),
    ("BARRIER", ["__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)"]),
    ("ATOMIC_ADD", ["atomicAdd", "atomic_add"]),
    ("THREAD_X", ["threadIdx.x", "(unsigned)get_local_id(0)"]),
    ("THREAD_Y", ["threadIdx.y", "(unsigned)get_local_id(1)"]),
    ("GROUP_X", ["blockIdx.x", "(unsigned)get_group_id(0)"]),
    ("GROUP_Y", ["blockIdx.y", "(unsigned)get_group_id(1)"]),
    ("GROUPS_X", ["gridDim.x", "(unsigned)get_num_groups(0)"]),
];
const REPEATS: usize = 9;

#[derive(Clone, Copy)]
struct Workload {
    kernel: &'static str,
    grid: [u32; 3],
    block: [u32; 3],
    /// The right result, for the input 0, 1, 2 and so on of that length.
    expected: fn(i32) -> Vec<i32>,
}

const WORKLOADS: [Workload; 4] = [
    Workload {
        kernel: "reduction",
        grid: [512, 1, 1],
        block: [256, 1, 1],
        expected: |len| {
            (0..len / 256).map(|group| (256 * group..256 * (group + 1)).sum()).collect()
        },
    },
    Workload {
        kernel: "transpose",
        grid: [32, 32, 1],
        block: [16, 16, 1],
        expected: |len| (0..len).map(|i| i % len.isqrt() * len.isqrt() + i / len.isqrt()).collect(),
    },
    Workload {
        kernel: "histogram",
        grid: [1024, 1, 1],
        block: [256, 1, 1],
        expected: |len| vec![len / 256; 256],
    },
    Workload { kernel: "product", grid: [8, 8, 1], block: [16, 16, 1], expected: square },
];

fn square(len: i32) -> Vec<i32> {
    let side = len.isqrt();
    (0..len)
        .map(|i| {
            (0..side)
                .map(|k| (i / side * side + k) * (k * side + i % side))
                .fold(0, i32::wrapping_add)
        })
        .collect()
}

fn cpu_seconds(who: UsageWho) -> Outcome<f64> {
    let usage = getrusage(who)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

fn bytes(words: impl IntoIterator<Item = i32>) -> Vec<u8> {
    words.into_iter().flat_map(i32::to_le_bytes).collect()
}

impl Workload {
    fn threads(&self) -> i32 {
        self.grid.iter().chain(&self.block).product::<u32>() as i32
    }

    fn oclgrind_seconds(&self, folder: &Path) -> Outcome<f64> {
        let (len, global) = (
            self.threads(),
            self.grid.iter().zip(self.block).map(|(groups, threads)| groups * threads).join(" "),
        );
        let buffers = format!(
            "<size={} range=0:1:{}>\n<size={} fill=0>",
            4 * len,
            len - 1,
            4 * (self.expected)(len).len()
        );
        fs::write(
            folder.join("run.sim"),
            format!(
                "kernels.cl\n{}\n{global}\n{}\n{buffers}\n",
                self.kernel,
                self.block.iter().join(" ")
            ),
        )?;
        let before = cpu_seconds(UsageWho::RUSAGE_CHILDREN)?;
        let mut command = Command::new("oclgrind-kernel");
        command
            .args(["--data-races", "--uninitialized", "--num-threads", "1", "run.sim"])
            .current_dir(folder);
        let output = command.output().map_err(|why| {
            format!("cannot run oclgrind-kernel, from Debian's `oclgrind`: {why}")
        })?;
        if !output.status.success() || !output.stderr.is_empty() {
            return Err(format!(
                "Oclgrind on {}: {}",
                self.kernel,
                String::from_utf8_lossy(&output.stderr)
            )
            .into());
        }
        Ok(cpu_seconds(UsageWho::RUSAGE_CHILDREN)? - before)
    }

    /// The median CPU and wall time of a whole run, loading included.
    fn sim_seconds(&self, code: &Code, threads: usize) -> Outcome<[f64; 2]> {
        let expected = bytes((self.expected)(self.threads()));
        let buffer = |name: &str, bytes: Vec<u8>| Buffer {
            name: name.to_owned(),
            symbol: None,
            read_back: (name == "out").then_some(0..bytes.len()),
            padding: Vec::new(),
            bytes,
            element_size: 4,
            start: Start::Given,
        };
        let arguments = (0..2)
            .map(|buffer| Argument {
                bytes: vec![0; 8],
                pointers: vec![Pointer { at: 0, buffer, offset: 0 }],
            })
            .collect();
        let launches = [Launch {
            kernel: self.kernel.to_owned(),
            grid: self.grid,
            block: self.block,
            dynamic_lds: 0,
            stack: 0,
            arguments,
        }];
        let (mut device, mut times) = (sim::ENGINE, [Vec::new(), Vec::new()]);
        for _ in 0..REPEATS {
            let mut buffers =
                [buffer("in", bytes(0..self.threads())), buffer("out", vec![0; expected.len()])];
            let (cpu, wall) = (cpu_seconds(UsageWho::RUSAGE_SELF)?, Instant::now());
            let options = &Options { threads, ..Options::default() };
            device.execute(Execution {
                code,
                buffers: &mut buffers,
                launches: &launches,
                options,
            })?;
            times[0].push(cpu_seconds(UsageWho::RUSAGE_SELF)? - cpu);
            times[1].push(wall.elapsed().as_secs_f64());
            assert!(buffers[1].bytes == expected, "{} gave a wrong result", self.kernel);
        }
        Ok(times.map(|mut times| *times.select_nth_unstable_by(REPEATS / 2, f64::total_cmp).1))
    }
}

fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    for (dialect, file) in ["kernels.hip", "kernels.cl"].into_iter().enumerate() {
        let macros = DIALECTS
            .iter()
            .map(|(name, meanings)| format!("#define {name} {}\n", meanings[dialect]))
            .join("");
        fs::write(folder.path().join(file), macros + KERNELS)?;
    }
    let mut builds = Vec::new();
    for (name, opt) in [("gfx942", OptLevel::O2), ("sm_90", OptLevel::O2), ("gfx942", OptLevel::O0)]
    {
        let target = name.parse()?;
        let ir = Toolchain::find(None).front_end(
            &Source::new(folder.path().join("kernels.hip")),
            target,
            opt,
            None,
        )?;
        builds.push((target, opt, Code { target, ir: ir.to_vec(), binary: None, ptx: None }));
    }
    let cores = std::thread::available_parallelism()?.get();
    println!(
        "kernel     work-items  build      ns per work-item: Oclgrind      sim   ratio  speed-up on {cores} cores"
    );
    for workload in WORKLOADS {
        let one_group = Workload { grid: [1; 3], ..workload };
        let oclgrind = workload.oclgrind_seconds(folder.path())?
            - one_group.oclgrind_seconds(folder.path())?;
        for (target, opt, code) in &builds {
            let ([cpu, wall], [_, parallel]) =
                (workload.sim_seconds(code, 1)?, workload.sim_seconds(code, cores)?);
            let (kernel, threads) = (workload.kernel, workload.threads());
            let [theirs, ours] = [oclgrind, cpu].map(|seconds| seconds * 1e9 / f64::from(threads));
            println!(
                "{kernel:<10} {threads:>10}  {target:<6} {opt} {theirs:>27.0} {ours:>8.1} {:>6.0}x {:>8.2}x",
                theirs / ours,
                wall / parallel
            );
        }
    }
    Ok(())
}
