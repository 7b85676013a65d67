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

#[test]
fn a_templates_arguments_may_be_enumerators_aliases_and_constants() {
    let source = "enum Way { UP, DOWN };
typedef short Narrow;
constexpr int TILE = 8;
template <Way W, class T, int N> static __global__ void k(int* out) { *out += (W == UP ? N : -N) * sizeof(T); }";
    let suite = "
matrix: { target: [gfx942, sm_90], lowering: [vendor, full] }
tests:
  - name: k
    source: k.hip
    buffers: { out: { type: i32, len: 1, init: 0, expect: 32 - 2 } }
    steps:
      - { kernel: 'k<UP, Narrow, 2 * TILE>', launch: { grid: 1, block: 1 }, args: [out] }
      - { kernel: 'k<DOWN, Narrow, 1>', launch: { grid: 1, block: 1 }, args: [out] }";
    let project = Project::new(&[("k.hip", source), ("suite.yaml", suite)]);
    all_pass(&project, "", 4);
    edit(&project, "suite.yaml", "DOWN", "DWON");
    project
        .run("--suite suite.yaml")
        .expect(2, &["there is no kernel", "undeclared identifier 'DWON'"]);
}

#[test]
fn several_files_are_linked() {
    let main = "extern __device__ int triple(int), offset;
static __device__ __noinline__ int own() { return 1; }
static __global__ void k(int* out) { *out = triple(own()) + offset; }
void launch() { k<<<1, 1>>>(nullptr); }";
    let library = "#include \"factor.h\"
extern \"C\" __device__ int zero();
__device__ int offset = 10;
static __device__ __noinline__ int own() { return FACTOR; }
__device__ int triple(int x) { return own() * x + zero(); }
template <int N> __global__ void add(int* out) { *out += N; }";
    let suite = "
matrix: { target: [gfx942, sm_90] }
tests:
  - name: k
    source: [main.hip, library/triple.hip, zero.ll]
    buffers: { out: { type: i32, len: 1, expect: 113 } }
    steps:
      - { kernel: k, launch: { grid: 1, block: 1 }, args: [out] }
      - { kernel: add<100>, launch: { grid: 1, block: 1 }, args: [out] }";
    let project = Project::new(&[
        ("main.hip", main),
        ("library/triple.hip", library),
        ("library/factor.h", "#define FACTOR 3"),
        ("zero.ll", "define i32 @zero() { ret i32 0 }"),
        ("suite.yaml", suite),
    ]);
    all_pass(&project, "", 2);
    edit(&project, "library/factor.h", "3", "4");
    assert_eq!(verdicts(&project, ""), [fail(Cause::Mismatch); 2]);
    edit(&project, "zero.ll", "@zero", "@_Z6triplei");
    project.run("--suite suite.yaml").expect(1, &["multiply defined"]);
    edit(&project, "suite.yaml", "zero.ll", "zero.ptx");
    project.write("zero.ptx", "");
    project.run("--suite suite.yaml").expect(2, &["cannot be linked"]);
}
