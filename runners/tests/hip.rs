//! The `hip` device's own code, against a stand-in for the HIP runtime that runs on `emu`.

mod support;

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use results::{CaseResult, Cause, Status};
use support::{Finished, Project};

/// A ROCm version, and the architecture that it reports.
type System = (&'static str, &'static str);

const ROCM_5: System = ("5.2", "gfx90a:sramecc+:xnack-");
const ROCM_6_0: System = ("6.0", "gfx1100");
const ROCM_6_3: System = ("6.3", "gfx942:sramecc+:xnack-");
const ROCM_7: System = ("7.1", "gfx1201");

const KERNELS: &str = r#"
__device__ int total;
static __device__ int calls;
extern __shared__ volatile int staged[];
__device__ __noinline__ int depth(int n) {
  volatile int kept = n;
  return n ? (depth(n - 1) ^ 1) + (kept > 0) : 0;
}
extern "C" __global__ void put(int* out, int at) { out[at] = 7; }
extern "C" __global__ void spin(volatile int* out, int) { while (out[0] == 0) {} }
extern "C" __global__ void recurse(int* out, int n) { out[0] = depth(n); }
extern "C" __global__ void count() { atomicAdd(&total, gridDim.x), calls++; }
extern "C" __global__ void stage(int* out, int at) { staged[at] = blockDim.x, out[0] = staged[0]; }
extern "C" __global__ void call_host(int* out, int) { *out = ((long*)__builtin_amdgcn_implicitarg_ptr())[10]; }
"#;

/// Installs the stand-in as that version's library, without the functions that came later.
fn install(project: &Project, (version, _): System) {
    let built = env::current_exe().unwrap().with_file_name("libstand_in_hip.so");
    let mut library = fs::read(built).unwrap();
    if version == ROCM_5.0 {
        for name in ["hipGetDevicePropertiesR0600", "hipDeviceSetLimit"] {
            let is_name = |&at: &usize| library[at..].starts_with(name.as_bytes());
            let in_dynamic_symbols = (0..library.len()).find(is_name).unwrap();
            library[in_dynamic_symbols] = b'_';
        }
    }
    project.write(&format!("rocm/lib/libamdhip64.so.{}", &version[..1]), library);
}

fn command(project: &Project, system: System, arguments: &str) -> Command {
    install(project, system);
    let mut command = project.command(arguments);
    command.env("ROCM_PATH", project.path("rocm"));
    command.env("STAND_IN_HIP", format!("{} {}", system.0, system.1));
    command
}

fn run(project: &Project, system: System, arguments: &str) -> Finished {
    command(project, system, arguments).output().unwrap().into()
}

fn results(project: &Project, system: System, suite: &str) -> (Finished, Vec<CaseResult>) {
    let arguments = format!("--suite {suite} --device hip --target native --json results.json");
    let finished = run(project, system, &arguments);
    assert!(project.path("results.json").exists(), "{}", finished.text);
    (finished, project.cases_in("results.json"))
}

/// Runs a test with `changes` between two good ones, which must pass, and gives its result.
fn between_good_cases(system: System, changes: &str) -> CaseResult {
    let suite = format!(
        "tests:
  - &good {{ name: before, source: kernels.hip, kernel: put, launch: {{ grid: 1, block: 1 }}, {} }}
  - {{ <<: *good, name: changed, sanitize: false, {changes} }}
  - {{ <<: *good, name: after }}",
        args(7, 0)
    );
    let project = Project::new(&[("suite.yaml", &suite), ("kernels.hip", KERNELS)]);
    let (finished, cases) = results(&project, system, "suite.yaml --jobs 1");
    let [before, changed, after] = cases.try_into().unwrap();
    assert_eq!([before.status, after.status], [Status::Pass; 2], "{}", finished.text);
    finished.expect(changed.status.fails_the_run().into(), &[]);
    changed
}

fn args(expected: i32, value: i32) -> String {
    format!(
        "args: [{{ name: out, type: i32, len: 1, init: 0, expect: {expected} }}, {{ type: i32, value: {value} }}]"
    )
}

#[track_caller]
fn assert_fails(case: CaseResult, cause: Cause, part: &str) {
    let message = case.message.unwrap_or_default();
    assert_eq!((case.status, case.cause), (Status::Fail, Some(cause)), "{message}");
    assert!(message.contains(part), "{message}");
}

#[track_caller]
fn assert_passes(case: CaseResult) {
    assert_eq!(case.status, Status::Pass, "{:?}", case.message);
}

#[test]
fn the_lds_suite_passes_with_each_layout_of_the_properties() {
    for system in [ROCM_5, ROCM_6_3] {
        let (finished, cases) = results(&Project::new(&[]), system, "lds --opt O2");
        finished.expect(0, &[]);
        let launched: Vec<_> = cases.iter().filter(|case| case.launched).collect();
        assert!(launched.len() > 20, "{}", finished.text);
        assert!(
            launched.iter().all(|case| case.device == "hip" && system.1.starts_with(&case.target))
        );
    }
}

#[test]
fn each_runtime_is_described_and_gets_a_code_object_that_it_can_load() {
    for system @ (version, architecture) in [ROCM_5, ROCM_6_0, ROCM_6_3, ROCM_7] {
        let target = architecture.split(':').next().unwrap();
        let description = format!("a stand-in on the CPU ({target}), driver HIP {version}");
        run(&Project::new(&[]), system, "devices").expect(0, &[&description]);
        assert_fails(between_good_cases(system, &args(8, 0)), Cause::Mismatch, "differ");
    }
}

#[test]
fn a_runtime_without_a_gpu_or_one_that_cannot_be_loaded_is_reported() {
    let project = Project::new(&[]);
    run(&project, ("6.3", "none"), "devices").expect(0, &["sees no GPU", "hipErrorNoDevice"]);
    run(&project, ("6.3", "none"), "--suite lds --device hip").expect(2, &["hipErrorNoDevice"]);
    project.write("rocm/lib/libamdhip64.so.7", "not a library");
    run(&project, ROCM_6_3, "devices").expect(0, &["libamdhip64.so.7 cannot be loaded"]);
}

#[test]
fn an_abort_costs_one_case() {
    assert_fails(
        between_good_cases(ROCM_6_3, &args(0, 1 << 20)),
        Cause::Fault,
        "Memory access fault",
    );
}

#[test]
fn a_sticky_error_costs_one_case() {
    assert_fails(
        between_good_cases(ROCM_7, &args(0, 1 << 20)),
        Cause::Fault,
        "hipErrorIllegalAddress",
    );
}

#[test]
fn a_hang_costs_one_case() {
    let changes = format!("kernel: spin, timeout: 2, {}", args(1, 0));
    assert_fails(between_good_cases(ROCM_6_3, &changes), Cause::Timeout, "");
}

#[test]
fn every_gpu_of_a_machine_gets_work() {
    // Each case holds a GPU until its time is up, so the next has to take another.
    let suite = format!(
        "tests: {{ name: spin, source: kernels.hip, kernel: spin, params: {{ N: 0..3 }}, timeout: 3,
                   sanitize: false, launch: {{ grid: 1, block: 1 }}, {} }}",
        args(1, 0)
    );
    let project = Project::new(&[("suite.yaml", &suite), ("kernels.hip", KERNELS)]);
    let mut run = command(&project, ROCM_6_3, "--suite suite.yaml --target native --jobs 1");
    Finished::from(run.env("STAND_IN_HIP_GPUS", "3").output().unwrap()).expect(1, &["3 fail"]);
    assert!((0..3).all(|gpu| project.path(&format!("launched-on-{gpu}")).exists()));
}

#[test]
fn a_near_overrun_lands_in_a_guard_zone() {
    assert_fails(between_good_cases(ROCM_6_3, &args(0, 1)), Cause::OutOfBounds, "`out[1]`");
}

#[test]
fn a_kernel_without_arguments_is_launched_as_rocm_7_demands() {
    let changes =
        "kernel: count, args: [], globals: { total: { type: i32, len: 1, init: 4, expect: 5 } }";
    assert_passes(between_good_cases(ROCM_7, changes));
}

#[test]
fn the_stack_is_set_to_what_the_launch_asks_for_up_to_the_runtimes_limit() {
    let recursion = |stack| {
        format!(
            "kernel: recurse, launch: {{ grid: 1, block: 1, stack: {stack} }}, {}",
            args(2000, 1000)
        )
    };
    assert_passes(between_good_cases(ROCM_7, &recursion(131_072)));
    assert_fails(between_good_cases(ROCM_7, &recursion(1024)), Cause::Fault, "hipError");
}

#[test]
fn only_a_kernel_that_reads_the_hostcall_buffer_asks_for_one() {
    // Unoptimised, and beside `call_host`.
    assert_passes(between_good_cases(ROCM_6_3, &format!("matrix: {{ opt: O0 }}, {}", args(7, 0))));
    let changes = format!("kernel: call_host, {}", args(0, 0));
    assert_fails(between_good_cases(ROCM_6_3, &changes), Cause::Fault, "without PCIe atomics");
}

#[test]
fn rocm_6_0_runs_a_kernel_with_dynamic_lds() {
    let launch = "launch: { grid: 1, block: 1, dynamic_lds: 4 }";
    assert_passes(between_good_cases(
        ROCM_6_0,
        &format!("kernel: stage, {launch}, {}", args(1, 0)),
    ));
}

#[test]
fn a_static_variable_is_found() {
    let changes =
        "kernel: count, args: [], globals: { calls: { type: i32, len: 1, init: 4, expect: 5 } }";
    assert_passes(between_good_cases(ROCM_6_3, changes));
}

#[test]
fn a_target_id_runs_only_on_a_gpu_in_that_mode() {
    let project = Project::new(&[]);
    let targets = "--target gfx942:xnack-,gfx942:xnack+";
    let cases = "--suite lds --filter lds/cube --lowering vendor --opt O2";
    run(&project, ROCM_6_3, &format!("{cases} {targets} --device hip"))
        .expect(0, &["1 pass, 1 skip", "cannot load gfx942:xnack+"]);
}

#[test]
fn one_script_runs_every_step_on_the_gpu_and_reports_the_one_that_fails() {
    let shortened = format!(
        "#!/bin/sh\ncase \"$*\" in\n\
         *--bench*) echo 'too slow for a stand-in'; exit 1;;\n\
         fuzz*) set -- \"$@\" --count 1 --lowering full;;\n\
         --suite*) set -- \"$@\" --filter '*shuffles]' --filter 'field/byte-swap';;\n\
         esac\nexec '{}' \"$@\"\n",
        env!("CARGO_BIN_EXE_wavecheck")
    );
    let project = Project::new(&[("shortened", &shortened)]);
    fs::set_permissions(project.path("shortened"), fs::Permissions::from_mode(0o755)).unwrap();
    let with_gpu = command(&project, ROCM_6_3, "");
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/check-gpu"));
    script.current_dir(project.path("")).env("WAVECHECK", project.path("shortened"));
    script.envs(with_gpu.get_envs().filter_map(|(name, value)| Some((name, value?))));

    Finished::from(script.output().unwrap()).expect(1, &["| benchmarks | **failed** |"]);
    let report = project.read("gpu-check/report.md");
    for step in ["conformance", "conformance-on-emu", "suites", "fuzzing"] {
        assert!(report.contains(&format!("| {step} | as expected |")), "{report}");
    }
    assert!(report.contains("too slow for a stand-in"), "{report}");
    assert!(project.cases_in("gpu-check/conformance.json").iter().all(|case| case.device == "hip"));
}
