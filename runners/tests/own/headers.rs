//! Which headers a source gets, and that it may say what the vendors' compilers accept.

use std::fs;
use std::os::unix::fs::symlink;

use lowering::{Toolchain, Vendor};
use results::{CaseResult, Cause};

use crate::support::{Finished, Project};
use crate::verdicts::{PASS, all_pass, edit, fail, verdicts};

/// A test of one thread of `k` in `source`, which stores `expected`.
fn stores(source: &str, expected: &str, more: &str) -> String {
    format!(
        "  - {{ name: {source}, source: {source}, kernel: k, launch: {{ grid: 1, block: 1 }},
      args: {{ type: i32, len: 1, expect: {expected} }}, {more} }}\n"
    )
}

fn makers(cases: &[CaseResult]) -> Vec<&str> {
    cases.iter().flat_map(|case| case.headers.as_ref()?.split(' ').next()).collect()
}

#[test]
fn a_source_that_its_makers_compiler_would_build_gets_the_sdk() {
    let kernel = "__global__ void k(int* out) { *out = 1; }";
    let names = ["plain.cu", "plain.hip", "indirect.hip", "no_sdk_has.cu"];
    let tests = names.map(|name| stores(name, "1", "")).concat();
    let project = Project::new(&[
        ("plain.cu", kernel),
        ("plain.hip", kernel),
        ("own.h", "#include <hip/hip_runtime.h>"),
        ("indirect.hip", &format!("#include \"own.h\"\n{kernel}")),
        ("no_sdk_has.cu", "__global__ void k(int* out) { *out = hipBlockDim_x; }"),
        ("suite.yaml", &format!("matrix: {{ target: [gfx942, sm_90], opt: O0 }}\ntests:\n{tests}")),
    ]);
    let expected = "prelude CUDA prelude prelude HIP prelude prelude prelude";
    assert_eq!(makers(&all_pass(&project, "", 8)).join(" "), expected);
    edit(&project, "suite.yaml", "tests:", "sdk: false\ntests:");
    assert_eq!(makers(&all_pass(&project, "", 8)), ["prelude"; 8]);
}

#[test]
fn what_nvcc_accepts_compiles() {
    let source = r#"
#include <cuda/barrier>
#include <omp.h>
struct Sum { int value = 0; };
__managed__ int offset = 100;
bool on_host(float x, long n) { register int narrow[] = {n}; return isfinite(x) && min(n, 2ul) < omp_get_max_threads(); }
template <int N> __device__ int mirror(int value) {
  __shared__ Sum first[N], second[N];
  __shared__ Sum last;
  __shared__ cuda::barrier<cuda::thread_scope_block> gate;
  if (threadIdx.x == 0) init(&gate, N), last.value = offset;
  __syncthreads();
  first[threadIdx.x].value = second[threadIdx.x].value = value;
  gate.arrive_and_wait();
  return first[N - 1 - threadIdx.x].value + second[0].value + last.value;
}
__global__ void k(int* data) { __stcs(data + threadIdx.x, mirror<32>(__ldcs(data + threadIdx.x))); }"#;
    let suite = "
matrix: { target: sm_90 }
tests: { name: k, source: k.cu, kernel: k, launch: { grid: 1, block: 32 }, lds: { max: 272 },
         args: { type: i32, len: 32, init: i + 1, expect: 133 - i } }";
    let project = Project::new(&[("k.cu", source), ("suite.yaml", suite)]);
    assert_eq!(makers(&all_pass(&project, "", 1)), ["CUDA"]);
}

#[test]
fn half_and_bfloat16_are_the_same_under_every_set_of_headers() {
    let source = r#"
#ifdef __HIP__
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bf16.h>
#else
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#endif
__global__ void k(const float* in, float* out) {
  const __half2 h = __floats2half2_rn(in[0], in[1]);
  const auto b = __float22bfloat162_rn(make_float2(in[0], in[1]));
  out[0] = __half2float(hrcp(__low2half(h))), out[1] = __high2float(h2rcp(__hmul2(h, h)));
  out[2] = __low2float(__hfma2(b, b, __lowhigh2highlow(b))), out[3] = __hlt(b.x, b.y);
  out[4] = __bfloat162float(__float2bfloat16(in[0] + 0x1p-7f));
  out[5] = __bfloat162float(__double2bfloat16(in[0] + 0x1p-7 + 0x1p-40));
}"#;
    let suite = "
matrix: { target: [gfx942, sm_90], opt: O0 }
tests:
  - &test { name: sdk, source: k.hip, kernel: k, launch: { grid: 1, block: 1 },
      args: [{ type: f32, len: 2, init: [2, 4] }, { type: f32, len: 6, expect: [0.5, 0.0625, 8, 1, 2, 2.015625] }] }
  - { <<: *test, name: prelude, sdk: false }";
    let project = Project::new(&[("k.hip", source), ("suite.yaml", suite)]);
    assert_eq!(makers(&all_pass(&project, "", 4)), ["HIP", "CUDA", "prelude", "prelude"]);
}

/// Makes `rocm` a copy of the installed HIP, but for its version's patch number and `hip_complex.h`.
fn copy_hip(project: &Project, patch: u32) {
    let installed = Toolchain::find(None).sdk(Vendor::Amd).unwrap().join("include/hip");
    let version = fs::read_to_string(installed.join("hip_version.h")).unwrap();
    let changed = format!("{version}\n#undef HIP_VERSION_PATCH\n#define HIP_VERSION_PATCH {patch}");
    project.write("rocm/include/hip/hip_version.h", changed);
    project.write("rocm/bin/.hipVersion", "HIP_VERSION_MAJOR=5\nHIP_VERSION_MINOR=2");
    for entry in installed.read_dir().unwrap().flatten() {
        let link = project.path("rocm/include/hip").join(entry.file_name());
        if !link.exists() && entry.file_name() != "hip_complex.h" {
            symlink(entry.path(), link).unwrap();
        }
    }
}

#[test]
fn the_chosen_sdk_is_used_alone_and_as_it_is_now() {
    let source =
        "#include <hip/hip_runtime.h>\n__global__ void k(int* out) { *out = HIP_VERSION_PATCH; }";
    let suite =
        format!("matrix: {{ target: gfx942, opt: O0 }}\ntests:\n{}", stores("k.hip", "7", ""));
    let project = Project::new(&[("k.hip", source), ("suite.yaml", &suite)]);
    let run = || {
        let mut command = project.command("--suite suite.yaml");
        Finished::from(command.env("ROCM_PATH", project.path("rocm")).output().unwrap())
    };
    copy_hip(&project, 7);
    run().expect(0, &["1 pass"]);
    copy_hip(&project, 8);
    run().expect(1, &["mismatch"]);
    edit(&project, "k.hip", "__global__", "#include <hip/hip_complex.h>\n__global__");
    run().expect(1, &["hip/hip_complex.h"]);
}

#[test]
fn headers_are_precompiled_once_for_each_macro_that_they_depend_on() {
    let source = "#include <cuda_runtime.h>
__global__ void k(int* out) {
  *out = N + 1;
#ifdef __CUDART_API_PER_THREAD_DEFAULT_STREAM
  *out = 9;
#endif
}";
    let tests = [
        stores("k.cu", "N + 1", "params: { N: [1, 2, 3] }, defines: { N: N }"),
        stores("j.cu", "9", "defines: { N: 5, CUDA_API_PER_THREAD_DEFAULT_STREAM: 1 }"),
    ];
    let suite = format!("matrix: {{ target: sm_90, opt: O0 }}\ntests:\n{}", tests.concat());
    let project = Project::new(&[("k.cu", source), ("j.cu", source), ("suite.yaml", &suite)]);
    assert_eq!(makers(&all_pass(&project, "", 4)), ["CUDA"; 4]);
    let entries = project.path(".cache/wavecheck/artefacts").read_dir().unwrap().flatten();
    assert_eq!(entries.filter(|entry| entry.metadata().unwrap().len() > 1 << 22).count(), 2);
}

#[test]
fn a_new_header_hides_a_precompiled_one() {
    let source =
        "#ifndef VALUE\n#define VALUE 1\n#endif\n__global__ void k(int* out) { *out = VALUE; }";
    let suite = format!(
        "matrix: {{ target: sm_90, opt: O0 }}\ntests:\n{}",
        stores("k.cu", "1", "include: own")
    );
    let project = Project::new(&[("k.cu", source), ("own/other.h", ""), ("suite.yaml", &suite)]);
    assert_eq!(verdicts(&project, ""), [PASS]);
    project.write("own/stdio.h", "#define VALUE 2\n#include_next <stdio.h>");
    assert_eq!(verdicts(&project, ""), [fail(Cause::Mismatch)]);
}
