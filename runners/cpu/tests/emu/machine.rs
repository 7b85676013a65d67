//! The machine as a driver, with `sim` and with `emu` on top.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cpu_devices::{Engine, KernelId, Machine, ModuleId, emu, sim};
use device::{Code, Driver, Options, Start};
use lowering::{Artifact, Overrides, Source, Toolchain};
use results::{Cause, Finding};

use crate::support::{Job, compile, optimised};

const ENGINES: [&Engine; 2] = [&sim::ENGINE, &emu::ENGINE];
const DOUBLE: &str = "KERNEL(int *data) { data[threadIdx.x] *= 2; }";

fn code(source: &str) -> Code {
    code_of(compile(source, &optimised("gfx942")))
}

fn code_of(artifact: Artifact) -> Code {
    Code { target: artifact.target, ir: artifact.bitcode, binary: artifact.binary, ptx: None }
}

fn machines() -> [Machine; 2] {
    ENGINES.map(|&engine| Machine::new(engine, Options::default()))
}

fn load(machine: &mut Machine, code: &Code) -> (ModuleId, KernelId) {
    let module = machine.load(code).unwrap();
    (module, machine.kernel(&module, "k").unwrap())
}

/// Launches four threads on one pointer.
fn launch(machine: &mut Machine, kernel: KernelId, address: u64) -> Result<(), Finding> {
    machine.launch(&kernel, &Job::new(1, 4).launches[0], &mut [address.to_le_bytes().to_vec()])
}

fn upload(machine: &mut Machine, address: u64, words: [i32; 4]) {
    machine.upload(address, words.map(i32::to_le_bytes).as_flattened()).unwrap();
}

fn download(machine: &Machine, address: u64) -> [i32; 4] {
    let mut bytes = [[0; 4]; 4];
    machine.download(address, bytes.as_flattened_mut()).unwrap();
    bytes.map(i32::from_le_bytes)
}

#[test]
fn kernels_of_two_modules_work_on_one_allocation() {
    let add = "__device__ int step = 5; KERNEL(int *data) { data[threadIdx.x] += step; }";
    let codes = [DOUBLE, add].map(code);
    for mut machine in machines() {
        let data = machine.allocate(16).unwrap();
        upload(&mut machine, data, [1, 2, 3, 4]);
        let [(_, double), (module, add)] = codes.each_ref().map(|code| load(&mut machine, code));
        launch(&mut machine, double, data).unwrap();
        launch(&mut machine, add, data).unwrap();
        let step = machine.variable(&module, "step").unwrap();
        machine.upload(step.start, &100i32.to_le_bytes()).unwrap();
        launch(&mut machine, add, data).unwrap();
        assert_eq!(download(&machine, data), [107, 109, 111, 113]);

        machine.unload(module).unwrap();
        assert_eq!(launch(&mut machine, add, data).unwrap_err().cause, Cause::Fault);
        machine.free(data).unwrap();
        let finding = launch(&mut machine, double, data).unwrap_err();
        assert!(finding.message.contains("freed allocation 1"), "{finding}");
    }
}

#[test]
fn kernels_use_the_hosts_memory_at_its_own_address() {
    let code = code(DOUBLE);
    for mut machine in machines() {
        let words: &[_] = Box::leak(Box::new([1, 2, 3, 4].map(AtomicU32::new)));
        let (address, (_, double)) = (words.as_ptr().addr() as u64, load(&mut machine, &code));
        machine.map_host(address, words, 16).unwrap();
        words[0].store(50, Relaxed);
        launch(&mut machine, double, address).unwrap();
        assert_eq!([0, 3].map(|at| words[at].load(Relaxed)), [100, 8]);
        assert_eq!(
            launch(&mut machine, double, address + 4).unwrap_err().cause,
            Cause::OutOfBounds
        );
    }
}

#[test]
fn an_allocation_can_be_larger_than_4_gib() {
    let (code, len) = (code(DOUBLE), (4 << 30) + 64);
    for mut machine in machines() {
        let (start, (_, double)) = (machine.allocate(len).unwrap(), load(&mut machine, &code));
        let last = start + len as u64 - 16;
        upload(&mut machine, last, [1, 2, 3, 4]);
        launch(&mut machine, double, last).unwrap();
        assert_eq!(download(&machine, last), [2, 4, 6, 8]);
        assert_eq!(launch(&mut machine, double, last + 4).unwrap_err().cause, Cause::OutOfBounds);
    }
}

#[test]
fn thousands_of_allocations_stay_apart() {
    let code = code(DOUBLE);
    for mut machine in machines() {
        let (_, double) = load(&mut machine, &code);
        let all: Vec<_> = (0..3000).map(|_| machine.allocate(16).unwrap()).collect();
        for (number, &address) in (0..).zip(&all) {
            upload(&mut machine, address, [number; 4]);
            launch(&mut machine, double, address).unwrap();
        }
        assert!((0..).zip(&all).all(|(number, &at)| download(&machine, at) == [2 * number; 4]));
        assert!(launch(&mut machine, double, all[2999] + 4).is_err());
    }
}

/// A plain access after atomic ones makes the checker start again, after `counts` has changed.
#[test]
fn a_replay_starts_from_the_memory_that_its_launch_found() {
    let source = "KERNEL(int *counts) {
        atomicAdd(counts + threadIdx.x, 1);
        __syncthreads();
        counts[3 - threadIdx.x] += 10;
    }";
    let (code, [mut machine, _]) = (code(source), machines());
    let counts = machine.allocate(16).unwrap();
    upload(&mut machine, counts, [1, 2, 3, 4]);
    for _ in 0..2 {
        let (_, kernel) = load(&mut machine, &code);
        launch(&mut machine, kernel, counts).unwrap();
    }
    assert_eq!(download(&machine, counts), [23, 24, 25, 26]);
}

#[test]
fn a_run_says_which_buffers_were_stored_to() {
    let code = code("KERNEL(int *in, int *same, int *unused) { same[threadIdx.x] = in[0]; }");
    let job = Job::new(1, 2).given("in", [7]).given("same", [7, 7]);
    let job = job.bytes("unused", vec![0; 4], Start::Given);
    for &engine in ENGINES {
        assert_eq!(job.execute_on(engine, &code).unwrap().1.stored, [false, true, false]);
    }
}

#[test]
fn a_permutation_crosses_the_halves_of_a_wide_wave_except_on_gfx11() {
    let source = "KERNEL(int *out) {
        out[threadIdx.x] = __builtin_amdgcn_ds_bpermute(4 * (63 - threadIdx.x), threadIdx.x);
    }";
    let folder = tempfile::tempdir().unwrap();
    let file = Source::new(folder.path().join("k.hip"));
    std::fs::write(&file.path, source.replace("KERNEL", "extern \"C\" __global__ void k")).unwrap();
    let features = vec!["+wavefrontsize64".to_owned()];
    let wide = Toolchain::find(None).with(&Overrides { features, ..Overrides::default() });
    for (target, first) in [("gfx942", 63), ("gfx1100", 31), ("gfx1201", 63)] {
        let build = optimised(target);
        let ir = wide.front_end(&file, build.target, build.opt, None).unwrap();
        let code = code_of(wide.build(&ir, "k", &build).unwrap());
        for &engine in ENGINES {
            let (buffers, _) = Job::new(1, 64).out(64).execute_on(engine, &code).unwrap();
            assert_eq!(buffers[0].bytes[0], first, "{target}");
        }
    }
}
