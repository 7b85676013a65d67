//! No check is left out in silence.

use lowering::Tool;
use results::{Cause, Executed, RaceCheck};

use crate::support::Project;
use crate::toolchains::{our, script};
use crate::verdicts::{PASS, SKIP, all_pass, edit, fail, verdicts};

const SOURCE: &str = r#"
__global__ void k(int* out, int racy_group) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x + racy_group;
#ifdef UNKNOWN
  asm volatile("barrier.cluster.arrive;");
#endif
#ifndef __gfx90a__
  if (blockIdx.x != racy_group) __syncthreads();
#endif
  out[blockIdx.x * 64 + threadIdx.x] = tile[63 - threadIdx.x] - racy_group;
}"#;

fn project(target: &str, groups: u32, racy_group: i32, keys: &str) -> Project {
    let suite = format!(
        "matrix: {{ target: {target} }}
tests:
  - name: k
    source: k.hip
    kernel: k
    launch: {{ grid: {groups}, block: 64 }}
    args: [{{ type: i32, len: {groups} * 64, expect: 63 - i % 64 }}, {{ type: i32, value: {racy_group} }}]
    {keys}"
    );
    Project::new(&[("suite.yaml", &suite), ("k.hip", SOURCE)])
}

#[test]
fn the_reference_run_has_the_code_of_the_case_s_own_target() {
    let project = project("[gfx942, gfx90a]", 1, -1, "");
    assert_eq!(verdicts(&project, "--device sim"), [PASS, fail(Cause::Race)]);
    let cases = project.cases_in("results.json");
    let mut lines = cases[1].findings[0].accesses.iter().flat_map(|access| &access.place.text);
    assert!(lines.any(|line| line == "tile[threadIdx.x] = threadIdx.x + racy_group;"));
}

#[test]
fn every_workgroup_is_checked_unless_the_test_asks_for_a_sample() {
    assert_eq!(verdicts(&project("gfx942", 5000, 3217, ""), ""), [fail(Cause::Race)]);

    let project = project("gfx942", 5000, -1, "sanitize: true");
    assert_eq!(all_pass(&project, "", 1)[0].race_check, Some(RaceCheck::Whole));
    project.write("whole.json", project.read("results.json"));
    edit(&project, "suite.yaml", "true", "sample");
    let reports = "--markdown r.md --junit r.xml --html r.html";
    assert_eq!(all_pass(&project, reports, 1)[0].race_check, Some(RaceCheck::Sampled));
    for report in ["r.md", "r.xml", "r.html"] {
        assert!(project.read(report).contains("sample"), "{report}");
    }
    project.run("compare whole.json results.json").expect(1, &["Checked less"]);
}

#[test]
fn a_kernel_that_no_checker_can_run_fails_and_names_what_stopped_it() {
    let project = project("sm_90", 1, -1, "defines: { UNKNOWN: 1 }");
    project.run("--suite suite.yaml").expect(1, &["unsupported", "barrier.cluster.arrive"]);
}

#[test]
fn an_overlay_check_that_does_not_finish_fails() {
    // Only optimised code spins, so the reference run ends.
    let source = "__global__ void k(volatile int* out) {
          __shared__ int a[64], b[64];
          a[threadIdx.x] = threadIdx.x; __syncthreads();
          int x = a[63 - threadIdx.x]; __syncthreads();
          b[threadIdx.x] = x; __syncthreads();
          out[threadIdx.x] = b[63 - threadIdx.x];
        #ifdef __OPTIMIZE__
          while (out[threadIdx.x] >= 0) {}
        #endif
        }";
    let suite = "tests: { name: k, source: k.hip, kernel: k, launch: { grid: 1, block: 64 }, \
                 args: { type: i32, len: 64, expect: i }, timeout: 0.5 }";
    let project = Project::new(&[("suite.yaml", suite), ("k.hip", source)]);
    let (_, cases) = project.results("--suite suite.yaml --target gfx942 --lowering full");
    let mut findings = cases[0].findings.iter().map(|it| (it.cause, it.stage));
    assert!(findings.any(|it| it == (Cause::Timeout, Some(results::Stage::Overlay))));
}

#[test]
fn another_back_end_does_not_pass_on_ir_alone() {
    let project = project("gfx942", 1, -1, "");
    script(&project, "mine/llc", &format!("exec {:?} \"$@\"", our(Tool::Llc)));
    assert_eq!(all_pass(&project, "--toolchain mine", 1)[0].executed, Some(Executed::MachineCode));
    assert_eq!(all_pass(&project, "--device sim", 1)[0].executed, Some(Executed::Ir));
    assert_eq!(verdicts(&project, "--toolchain mine --device sim"), [SKIP]);
}

#[test]
fn subtle_races_are_found_and_everyday_code_passes() {
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/own/verdicts/verdicts.yaml");
    let output = Project::new(&[]).command("--timeout 600 --suite").arg(suite).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

#[test]
fn padding_is_no_part_of_a_result_but_an_unset_field_is() {
    let source = "struct alignas(16) Item { char tag; int value; short count; };
        __global__ void k(Item* out) {
          __shared__ Item items[64];
          Item local, &item = PLACE;
          item.tag = 1, item.value = threadIdx.x;
          if (SETS) item.count = 3;
          out[threadIdx.x] = item;
        }";
    let suite = r#"matrix: { target: [gfx942, sm_90] }
tests:
  - name: k
    source: k.hip
    kernel: k
    params: { PLACE: [local, "items[threadIdx.x]", "out[threadIdx.x]"], SETS: [1, 0] }
    defines: { PLACE: "${PLACE}", SETS: SETS }
    launch: { grid: 1, block: 64 }
    args: [{ name: out, type: u32, len: 256, expect: reference }]"#;
    let verdicts = verdicts(&Project::new(&[("suite.yaml", suite), ("k.hip", source)]), "");
    let count = |verdict| verdicts.iter().filter(|&&it| it == verdict).count();
    assert_eq!([count(PASS), count(fail(Cause::Uninitialized))], [6, 6], "{verdicts:?}");
}
