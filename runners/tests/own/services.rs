//! `printf`, `assert`, `malloc` and `free` in kernels, on every CPU device and with each set of headers.

use std::sync::LazyLock;

use itertools::Itertools;
use results::{CaseResult, Cause, Status};

use crate::support::Project;

const SOURCE: &str = r#"
#include <cassert>
#include <cstdio>
#include <cstdlib>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#define KERNEL(name) extern "C" __global__ void name(int* out, int n)
static __device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL(say) {
  const char word[] = {'a', char('a' + n), 0};
  if (threadIdx.x % 65 == 0)
    printf("%u%u: %-3s|%5.2f|%lld|%*c|%s 100%%\n", threadIdx.y, id(), word, 0.5f * n, -1ll << 40, 2, 'x', "exactly8");
  out[id()] = 1;
}
KERNEL(check) {
  if (id() == 0) printf("so far, so good\n");
  __syncthreads();
  assert(id() != n && "in range");
  out[id()] = 1;
}
KERNEL(race) {
  __shared__ int word;
  if (threadIdx.x == 0) word = n;
  printf("%d\n", n);
  out[id()] = word;
}

__device__ int* volatile blocks[256];
KERNEL(keep) {
  int* block = n == 4 ? new int[4] : (int*)malloc(4 * sizeof(int));
  for (int at = 0; at < n; ++at) block[at] = 1;
  blocks[id()] = block;
}
KERNEL(use) {
  int* block = blocks[(id() + 1) % 256];
  if (n == 1) free(block);
  out[id()] = block[3];
  free(block);
  if (n == 2) free(block);
}
"#;

/// A test's name, whether it has the SDKs' headers, and each kernel that it launches with its `n`.
type Test = (&'static str, bool, &'static [(&'static str, i32)]);

const TESTS: [Test; 11] = [
    ("say", false, &[("say", 1)]),
    ("say-sdk", true, &[("say", 1)]),
    ("check", false, &[("check", 70)]),
    ("check-sdk", true, &[("check", 70)]),
    ("race", false, &[("race", 1)]),
    ("heap", false, &[("keep", 4), ("use", 0)]),
    ("heap-sdk", true, &[("keep", 4), ("use", 0)]),
    ("overrun", false, &[("keep", 5)]),
    ("unwritten", false, &[("keep", 3), ("use", 0)]),
    ("used-after-free", false, &[("keep", 4), ("use", 1)]),
    ("freed-twice", false, &[("keep", 4), ("use", 2)]),
];

struct Outcome {
    cases: Vec<CaseResult>,
    /// The terminal's text, and the JUnit, Markdown and HTML reports.
    reports: [String; 4],
}

/// Every test on `sim`, and then on `emu` and `ptx`.
static OUTCOME: LazyLock<Outcome> = LazyLock::new(|| {
    let step = |(kernel, n): &(&str, i32)| {
        format!(
            "{{ kernel: {kernel}, launch: {{ grid: 2, block: 128 }}, args: [out, {{ type: i32, value: {n} }}] }}"
        )
    };
    let test = |(name, sdk, steps): &Test| {
        let (out, steps) =
            ("{ type: i32, len: 256, expect: 1 }", steps.iter().map(step).join(", "));
        format!(
            "  - {{ name: {name}, source: k.cu, sdk: {sdk}, buffers: {{ out: {out} }}, steps: [{steps}] }}\n"
        )
    };
    let matrix = "{ target: [gfx942, gfx1201, sm_90], opt: [O0, O2], exclude: { target: gfx1201, opt: O0 } }";
    let suite = format!("matrix: {matrix}\ntests:\n{}", TESTS.iter().map(test).join(""));
    let project = Project::new(&[("suite.yaml", &suite), ("k.cu", SOURCE)]);
    let (_, on_sim) = project.results("--suite suite.yaml --device sim --timeout 600");
    let (finished, others) =
        project.results("--suite suite.yaml --timeout 600 --junit 1 --markdown 2 --html 3");
    let reports = [finished.text, project.read("1"), project.read("2"), project.read("3")];
    Outcome { cases: [on_sim, others].concat(), reports }
});

/// The cases of a test, with either set of headers.
fn cases(test: &str) -> Vec<&'static CaseResult> {
    let cases = OUTCOME
        .cases
        .iter()
        .filter(|case| case.test.trim_end_matches("-sdk") == test)
        .collect_vec();
    assert_eq!(cases.iter().map(|case| &case.device).unique().count(), 3);
    cases
}

fn assert_all_end(test: &str, wanted: Option<Cause>, part: &str) {
    for CaseResult { id, device, message, cause, status, .. } in cases(test) {
        let message = message.as_deref().unwrap_or_default();
        let is_right = *cause == wanted && message.contains(part) && *status != Status::Skip;
        assert!(is_right, "{id} on {device}: {message}");
    }
}

#[test]
fn printed_text_is_kept_with_the_result() {
    assert_all_end("say", None, "");
    let line = |thread| format!("0{thread}: ab | 0.50|-1099511627776| x|exactly8 100%");
    for case in cases("say") {
        let lines = case.printed.lines().sorted().collect_vec();
        assert_eq!(lines, [0, 128, 193, 65].map(line), "{} on {}", case.id, case.device);
    }
}

#[test]
fn a_failed_assertion_is_quoted_with_its_line() {
    assert_all_end("check", Some(Cause::Fault), "`id() != n && \"in range\"` at ");
    assert_all_end("check", Some(Cause::Fault), "k.cu:20 fails: thread 70 ");
    assert!(cases("check").iter().all(|case| case.printed == "so far, so good\n"));
    assert!(OUTCOME.reports.iter().all(|report| report.contains("so far, so good")));
}

#[test]
fn printing_hides_no_race() {
    assert_all_end("race", Some(Cause::Race), "word");
}

#[test]
fn heap_blocks_last_between_launches_and_are_checked_as_buffers_are() {
    assert_all_end("heap", None, "");
    assert_all_end("overrun", Some(Cause::OutOfBounds), "heap block");
    assert_all_end("unwritten", Some(Cause::Uninitialized), "heap block");
    assert_all_end("used-after-free", Some(Cause::OutOfBounds), "freed heap block");
    assert_all_end("freed-twice", Some(Cause::OutOfBounds), "again");
}

#[test]
fn what_the_cpu_devices_lack_is_named() {
    let source = r#"
__global__ void child(float* out) { *out = 1; }
__global__ void k(float* out) {
#if FEATURE == 0
  child<<<1, 1>>>(out);
#elif FEATURE == 1
  *out = tex1Dfetch<float>(1, 0);
#else
  asm("mov.b32 %0, %%cluster_ctarank;" : "=f"(*out));
#endif
}"#;
    let suite = "matrix: { target: sm_90 }
tests:
  - name: k
    source: k.cu
    flags: [-fgpu-rdc]
    params: { F: [0, 1, 2] }
    defines: { FEATURE: '${F}' }
    kernel: k
    launch: { grid: 1, block: 1 }
    args: [{ type: f32, len: 1, expect: 1 }]";
    let project = Project::new(&[("suite.yaml", suite), ("k.cu", source)]);
    let (_, cases) = project.results("--suite suite.yaml");
    for (case, name) in cases.iter().zip_eq(["dynamic parallelism", "`tex.", "cluster"]) {
        let message = case.message.as_deref().unwrap_or_default();
        assert!(case.cause == Some(Cause::Unsupported) && message.contains(name), "{message}");
    }
}
