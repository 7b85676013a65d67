//! The `cuda` device's own code, against a stand-in for drivers of each age.

mod support;

use std::{env, fs};

use results::{CaseResult, Cause, Status};
use support::{Finished, Project};

/// What `STAND_IN_CUDA` says of a driver: its version, and the newest PTX that it reads.
const CUDA_12_0: &str = "12000 8.0";
const CUDA_12_6: &str = "12060 8.5";
const CUDA_12_9: &str = "12090 8.8";
const CUDA_13: &str = "13000 9.0";

/// The stand-in runs each of these as `out[at] = 7`.
const KERNELS: &str = r#"
__device__ __noinline__ int leaf(int at) { __shared__ volatile int tile[64]; tile[at] = 7; return tile[at]; }
__device__ __noinline__ int odd(int n);
__device__ __noinline__ int even(int n) { volatile int kept = n; return n ? odd(n - 1) - kept : 0; }
__device__ __noinline__ int odd(int n) { volatile int kept = n; return n ? even(n - 1) - kept : 0; }
__device__ int (*chosen)(int) = leaf;
extern "C" __global__ void put(int* out, int at) { out[at] = leaf(at); }
extern "C" __global__ void recurse(int* out, int at) { out[at] = leaf(at) + even(at); }
extern "C" __global__ void indirect(int* out, int at) { out[at] = chosen(at); }
"#;

/// Runs one test with `changes` on a GPU of that capability. Gives its result and the driver's log.
fn run(driver: &str, capability: u32, at: u32, changes: &str) -> (CaseResult, String) {
    let suite = format!(
        "toolchains: {{ nvcc: {{ compiler: nvcc }} }}
matrix: {{ target: native, toolchain: default }}
tests:
  <<: {{ name: k, source: kernels.hip, kernel: put, launch: {{ grid: 1, block: 1 }}, sanitize: false,
        args: [{{ name: out, type: i32, len: 1, expect: 7 }}, {{ type: i32, value: {at} }}] }}
  {changes}"
    );
    let project = Project::new(&[("suite.yaml", &suite), ("kernels.hip", KERNELS)]);
    let built = env::current_exe().unwrap().with_file_name("libstand_in_cuda.so");
    project.write("driver/libcuda.so.1", fs::read(built).unwrap());
    let mut command = project.command("--suite suite.yaml --device cuda --json results.json");
    command.env("LD_LIBRARY_PATH", project.path("driver"));
    command.env("STAND_IN_CUDA", format!("{driver} {capability}"));
    let finished = Finished::from(command.output().unwrap());
    assert!(project.path("driver.log").exists(), "{}", finished.text);
    (project.cases_in("results.json").remove(0), project.read("driver.log"))
}

#[track_caller]
fn passes(driver: &str, capability: u32, changes: &str) -> (CaseResult, String) {
    let (case, log) = run(driver, capability, 0, changes);
    assert_eq!(case.status, Status::Pass, "{:?}", case.message);
    (case, log)
}

#[test]
fn a_driver_gets_the_cubin_or_else_ptx_that_it_can_read() {
    let (case, log) = passes(CUDA_13, 90, "");
    assert_eq!((case.lds.driver, &*log), (Some(256), "a cubin for sm_90\n"));
    for (driver, capability) in
        [(CUDA_12_0, 70), (CUDA_12_0, 90), (CUDA_12_6, 89), (CUDA_12_9, 120)]
    {
        let (case, log) = passes(driver, capability, "lds: { equals: 256 }");
        assert_eq!((case.lds.driver, log), (None, format!("PTX for sm_{capability}\n")));
    }
}

#[test]
fn an_older_driver_runs_what_a_newer_nvcc_compiled() {
    passes(CUDA_12_0, 80, "matrix: { toolchain: nvcc }");
}

#[test]
fn only_a_stack_that_cannot_be_counted_is_set() {
    for toolchain in ["default", "nvcc"] {
        for (kernel, is_set) in [("put", false), ("recurse", true), ("indirect", true)] {
            let changes = format!("kernel: {kernel}\n  matrix: {{ toolchain: {toolchain} }}");
            let (_, log) = passes(CUDA_13, 90, &changes);
            assert_eq!(log.contains("limit 0 is 8208"), is_set, "{kernel} by {toolchain}: {log}");
        }
    }
}

#[test]
fn large_dynamic_lds_is_asked_for() {
    passes(CUDA_13, 90, "launch: { grid: 1, block: 1, dynamic_lds: 100000 }");
}

#[test]
fn any_error_code_is_a_fault_with_the_drivers_name_for_it() {
    for (status, name) in [(721, "CUDA_ERROR_TENSOR_MEMORY_LEAK"), (12_345, "error 12345")] {
        let (case, _) = run(CUDA_13, 100, status, "");
        assert_eq!(case.cause, Some(Cause::Fault));
        assert!(case.message.as_ref().unwrap().contains(name), "{:?}", case.message);
    }
    assert_eq!(run(CUDA_12_0, 80, 1, "").0.cause, Some(Cause::OutOfBounds));
}
