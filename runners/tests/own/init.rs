//! `wavecheck init`, the tutorial that starts from it, and shell completions.

use results::Cause;

use crate::support::Project;
use crate::verdicts::{all_pass, edit, fail, verdicts};

const KERNELS: &str = r#"
struct Scale { float factor; int count; };
__global__ void transpose(const double* in, double* out, int side) {
  __shared__ double tile[16][16];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * side + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * side + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
extern "C" __global__ void scale(float* data, Scale by) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = data[threadIdx.x] * by.factor * FACTOR;
  __syncthreads();
  data[threadIdx.x] = staged[by.count - 1 - threadIdx.x];
}
template <class T> __global__ void count(const T* keys, T* bins) { atomicAdd(&bins[keys[threadIdx.x]], 1); }
"#;

#[test]
fn init_writes_a_suite_that_passes() {
    let project = Project::new(&[("my src/k.hip", KERNELS)]);
    let init = "init 'my src/k.hip' -D FACTOR=2 -o suite.yaml";
    project.run(init).expect(0, &["transpose, scale"]);
    let suite = project.read("suite.yaml");
    for part in [
        "block: [16, 16]",
        "name: in, type: f64, len: 65536, init: random}",
        "dynamic_lds",
        "max: 2048",
    ] {
        assert!(suite.contains(part), "`{part}` is not in:\n{suite}");
    }
    all_pass(&project, "", 16);

    project.run(init).expect(2, &["suite.yaml exists"]);
    edit(&project, "my src/k.hip", "[16][16]", "[16][17]");
    assert_eq!(verdicts(&project, "--filter transpose[gfx942,vendor,O2"), [fail(Cause::Lds)]);
}

#[test]
fn init_instantiates_a_template_and_owns_up_to_a_failed_guess() {
    let project = Project::new(&[
        ("k.hip", KERNELS),
        ("racy.hip", "__global__ void k(int* p) { *p = threadIdx.x; }"),
    ]);
    project
        .run("init k.hip -DFACTOR --kernel 'count<int>' --target sm_90 -o suite.yaml")
        .expect(0, &[]);
    all_pass(&project, "", 4);
    project.run("init racy.hip").expect(0, &["no guess at a launch of `k` passed"]);
    project.run("init k.hip").expect(1, &["undeclared identifier 'FACTOR'"]);
}

#[test]
fn init_writes_only_launches_that_store_something() {
    // With 256 for every size the product wraps to 0, and with one dimension `r` is always 0.
    let source = "__global__ void overrun(float* y, const float* x, int a, int b, int c, int d) {
          if (threadIdx.x < a * b * c * d) y[threadIdx.x] = x[threadIdx.x + 100000];
        }
        __global__ void stencil(float* x, int n) {
          int r = threadIdx.y, c = threadIdx.x;
          if (r > 0 && r < n - 1 && c < n) x[r * n + c] = x[(r - 1) * n + c] + x[(r + 1) * n + c];
        }
        __global__ void idle(int* out, int key) { if (key == 12345) *out = 1; }
        __global__ void partial(int* out, int* spare, int key) {
          out[threadIdx.y * blockDim.x + threadIdx.x] = 1;
          if (key == 12345) *spare = 1;
        }";
    let project = Project::new(&[("k.hip", source)]);
    project.run("init k.hip --target gfx942 -o suite.yaml").expect(0, &["`idle` has no launch"]);
    let (_, cases) = project.results("--suite suite.yaml --lowering vendor --opt O2");
    let ends = cases.iter().map(|case| (case.cause, case.launched)).collect::<Vec<_>>();
    let faults = [Cause::OutOfBounds, Cause::Race].map(|cause| (Some(cause), false));
    assert_eq!(ends, [faults, [(None, false), (None, true)]].concat());
    assert!(project.read("suite.yaml").contains("#     kernel: idle"));
}

#[test]
fn init_gives_the_true_reason_for_each_failure() {
    let unknown = r#"__global__ void k(int* p) { asm volatile("barrier.cluster.arrive;"); p[threadIdx.x] = 1; }"#;
    let twice = "#ifdef __NVPTX__\n#error not on NVIDIA\n#else\n#error not on AMD\n#endif";
    let project = Project::new(&[("unknown.hip", unknown), ("twice.hip", twice)]);
    let finished = project.run("init unknown.hip --target sm_90");
    assert!(!finished.expect(0, &["cannot be tried on the CPU"]).text.contains("your sizes"));
    project.run("init twice.hip").expect(1, &["error: not on NVIDIA", "error: not on AMD"]);
}

#[test]
fn the_tutorial_works_as_written() {
    let tutorial = include_str!("../../../docs/tutorial.md");
    let block = |language: &str| {
        tutorial.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
    };
    let project = Project::new(&[("sum.hip", block("cpp"))]);
    project.run("init sum.hip").expect(0, &[]);
    project.run("--suite sum.yaml").expect(0, &["8 pass"]);
    project.write("sum.yaml", block("yaml"));
    project.run("--suite sum.yaml").expect(0, &["12 pass"]);
    edit(&project, "sum.hip", "    __syncthreads();\n", "");
    project.run("--suite sum.yaml").expect(1, &["race"]);
}

#[test]
fn completions_and_the_version_are_printed() {
    let project = Project::new(&[]);
    for shell in ["bash", "zsh", "fish"] {
        project.run(&format!("completions {shell}")).expect(0, &["toolchain", "init"]);
    }
    project.run("--version").expect(0, &["(LLVM 22."]);
}
