//! PTX from clang, from nvcc and from a file, and inline in a source.

use results::{Cause, Status};

use crate::support::Project;
use crate::verdicts::swap_suite;

const SUITES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/own/ptx-suites");

#[test]
fn nvidias_headers_and_asynchronous_copies_get_the_right_verdicts() {
    let names = ["asm", "predicated", "cp_async_no_wait", "atomic_block_scope"];
    let suites = names.map(|name| format!("--suite '{SUITES}/{name}.yaml' ")).concat();
    let (finished, cases) =
        Project::new(&[]).results(&format!("{suites} --target sm_90 --timeout 600"));
    finished.expect(0, &["13 pass, 4 xfail"]);
    assert!(!finished.text.contains("Not race-checked"), "{}", finished.text);
    assert!(cases.iter().all(|case| case.device == "ptx"));
}

const SWAP: &str = r#"
    extern "C" __global__ void swap(int* data) {
      __shared__ int cells[128];
      cells[threadIdx.x] = data[threadIdx.x];
      __syncthreads();
      data[threadIdx.x] = cells[127 - threadIdx.x];
    }"#;

fn project(heading: &str, source: &str) -> Project {
    let suite = heading.to_owned() + &swap_suite("sm_90", source);
    Project::new(&[("s.yaml", &suite), ("swap.cu", SWAP)])
}

#[test]
fn nvccs_code_runs_without_a_gpu() {
    let project = project("toolchains: { nvcc: { compiler: nvcc } }", "swap.cu");
    let (finished, cases) = project.results("--suite s.yaml --timeout 600");
    assert_eq!((cases[0].status, &*cases[0].device), (Status::Pass, "ptx"), "{}", finished.text);
}

#[test]
fn a_file_of_ptx_is_checked_for_races() {
    let project = project("", "swap.ptx");
    project.run("lower swap.cu --target sm_90 --emit asm -o swap.ptx").expect(0, &[]);
    project.run("--suite s.yaml").expect(0, &["1 pass"]);
    project.write("swap.ptx", project.read("swap.ptx").replace("bar.sync", "// bar.sync"));
    let (finished, cases) = project.results("--suite s.yaml");
    assert_eq!(cases[0].cause, Some(Cause::Race), "{}", finished.text);
}
