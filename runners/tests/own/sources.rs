//! Sources as they are in real projects: with an SDK, headers, templates and host code.

use lowering::{OptLevel, Source, Toolchain};
use results::Cause;

use crate::support::Project;
use crate::verdicts::{all_pass, edit, fail, verdicts};

const PROGRAM: &str = r#"
#include <cmath>
#include <iostream>
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#else
#include <cuda_runtime.h>
#include <cooperative_groups.h>
#include <cuda_profiler_api.h>
#define API(name) cuda##name
#endif

#if defined(__WAVECHECK_INLINE) == WANTS_SDK
#error the wrong headers
#endif

__global__ void decay(float4* data) {
  __shared__ float tile[64];
  tile[threadIdx.x] = expf(-data[threadIdx.x].x / 64) + log1pf(data[threadIdx.x].y);
#ifdef __HIP__
  __syncthreads();
#else
  cooperative_groups::this_thread_block().sync();
#endif
  const float value = tile[63 - threadIdx.x];
  data[threadIdx.x] = make_float4(value, value, value, value);
}

int main() {
  float4* data;
  if (API(Malloc)(&data, 64 * sizeof(float4)) != API(Success)) std::cerr << max(std::sqrt(2.0), 1.0);
#if !defined(__HIP__) && !defined(__DRIVER_TYPES_H__)
#error helper_cuda.h needs this
#endif
  decay<<<dim3(1), 64, 0, API(StreamDefault)>>>(data);
}
"#;

const PROGRAM_SUITE: &str = "
matrix: { target: [gfx942, sm_90] }
defines: { WANTS_SDK: 1 }
tests:
  - name: decay
    source: decay.cu
    kernel: decay
    launch: { grid: 1, block: 64 }
    args:
      - type: f32
        len: 256
        init: i / 4
        expect: exp((i / 4 - 63) / 64.0) + log(64 - i / 4)
        tolerance: { ulp: 4 }
";

#[test]
fn a_whole_program_compiles_against_the_sdk_and_its_maths_library() {
    all_pass(&Project::new(&[("decay.cu", PROGRAM), ("suite.yaml", PROGRAM_SUITE)]), "", 2);
}

#[test]
fn without_an_sdk_the_prelude_stands_in() {
    let suite =
        PROGRAM_SUITE.replace("defines: { WANTS_SDK: 1 }", "sdk: false\ndefines: { WANTS_SDK: 0 }");
    all_pass(&Project::new(&[("decay.cu", PROGRAM), ("suite.yaml", &suite)]), "", 2);
}

fn with_headers() -> Project {
    Project::new(&[
        ("my headers/#1 $café.h", "constexpr int base = 100;"),
        (
            "k.hip",
            "#include <#1 $café.h>\n__global__ void k(int* out) { *out = base + TENS + ONES; }",
        ),
        (
            "suite.yaml",
            "matrix: { target: [gfx942, sm_90] }
include: my headers
defines: { TENS: 10 }
tests:
  - name: k
    source: k.hip
    defines: { TENS: 20 }
    flags: -DONES=3 -std=c++20
    kernel: k
    launch: { grid: 1, block: 1 }
    args: { type: i32, len: 1, expect: 123 }",
        ),
    ])
}

#[test]
fn include_paths_defines_and_flags_apply_and_an_edited_header_recompiles() {
    let project = with_headers();
    all_pass(&project, "", 2);
    edit(&project, "my headers/#1 $café.h", "100", "200");
    assert_eq!(verdicts(&project, ""), [fail(Cause::Mismatch); 2]);
    edit(&project, "suite.yaml", "my headers", "headers");
    project.run("--suite suite.yaml").expect(2, &["there is no folder headers"]);
}

#[test]
fn the_front_end_lists_the_files_that_it_read() {
    let project = with_headers();
    let source = Source {
        include: vec![project.path("my headers")],
        flags: vec!["-DTENS".into(), "-DONES".into()],
        ..Source::new(project.path("k.hip"))
    };
    for target in ["gfx942", "sm_90"] {
        let output =
            Toolchain::find(None).front_end(&source, target.parse().unwrap(), OptLevel::O0, None);
        assert_eq!(
            output.unwrap().files,
            ["k.hip", "my headers/#1 $café.h"].map(std::path::PathBuf::from)
        );
    }
}

#[test]
fn a_kernel_template_is_instantiated_by_its_name() {
    let project = Project::new(&[
        (
            "k.hip",
            "namespace app {
template <class T, unsigned N, bool twice = true> __global__ void fill(T* out) {
  static_assert(N < 100, \"too large\");
  *out = twice ? 2 * N : N;
}
}
__global__ void other() {}",
        ),
        (
            "suite.yaml",
            "matrix: { target: [gfx942, sm_90] }
tests:
  - name: fill
    source: k.hip
    params: { T: [float, unsigned], N: 8 }
    kernel: app::fill<${T}, ${N}>
    launch: { grid: 1, block: 1 }
    args: { type: '${T}', len: 1, expect: 2 * N }",
        ),
    ]);
    all_pass(&project, "", 4);
    edit(&project, "suite.yaml", "N: 8", "N: 800");
    project.run("--suite suite.yaml").expect(2, &["there is no kernel", "too large"]);
    edit(&project, "suite.yaml", "app::fill<", "app::fil<");
    project.run("--suite suite.yaml").expect(2, &["choose from: other", "did you mean 'fill'?"]);
}
