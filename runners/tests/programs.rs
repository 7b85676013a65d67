//! Whole programs: `wavecheck cc`, `wavecheck exec`, and tests with a `program`.

mod support;

use std::process::Command;

use lowering::{Tool, Toolchain};
use results::{Cause, Status};
use support::{Finished, Project};

const WAVECHECK: &str = env!("CARGO_BIN_EXE_wavecheck");

/// Its first argument chooses what it does. It is HIP, and also CUDA.
const PROGRAM: &str = r#"#ifdef __NVCC__
#define hipMalloc cudaMalloc
#define hipMemcpy cudaMemcpy
#define hipMemcpyDefault cudaMemcpyDefault
#else
#include <hip/hip_runtime.h>
#endif
#include <pthread.h>
#include <stdio.h>
struct Scale { float factor; char is_on; float* out; };
__device__ int launches;
__global__ void reverse(const float* in, Scale scale, int waits) {
  __shared__ float tile[128];
  tile[threadIdx.x] = in[threadIdx.x];
  if (waits) __syncthreads();
  scale.out[threadIdx.x] = tile[127 - threadIdx.x] * (scale.is_on ? scale.factor : 1);
  if (threadIdx.x == 0) launches++;
}
__global__ void spin(volatile float* in) { while (*in == 0) {} }
float host[129], *in, *out;
void* allocate(void*) { hipMalloc(&in, sizeof host); hipMalloc(&out, 512); return 0; }
int main(int, char** arguments) {
  char mode = arguments[1][0];
  pthread_t thread;
  pthread_create(&thread, 0, allocate, 0);
  pthread_join(thread, 0);
  for (int i = 0; i < 129; i++) host[i] = i;
  hipMemcpy(in, host, sizeof host, hipMemcpyDefault);
  puts("copied");
  if (mode == 's') spin<<<1, 1>>>(in);
  while (mode == 'h') pthread_testcancel();
  if (mode == 'b') reverse<<<1, 4096>>>(in, {}, 0);
  reverse<<<1, 128>>>(in + 1, {0.5f, 1, out}, mode != 'r');
  hipMemcpy(mode == 'm' ? (float*)16 : host, out, 512, hipMemcpyDefault);
  printf("%g\n", host[0]);
  return mode == 'e' ? 7 : 0;
}
"#;

fn tool(project: &Project, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Finished {
    let mut command = Command::new(program);
    command.args(shlex::split(arguments).unwrap()).current_dir(project.path(""));
    command.output().unwrap().into()
}

/// Records a run of `./main`, and runs the recording where the program is not.
fn record_and_replay(project: &Project, options: &str) {
    project.run("exec --record kept -- ./main good").expect(0, &["1 launch is recorded"]);
    let elsewhere = Project::new(&[]);
    std::fs::rename(project.path("kept"), elsewhere.path("kept")).unwrap();
    let run = format!("--suite kept/recorded.yaml {options}");
    elsewhere.run(&run).expect(0, &[" pass"]);
    let suite = elsewhere.read("kept/recorded.yaml");
    assert!(suite.contains("launches") && suite.contains("f32"), "{suite}");
    elsewhere.write("kept/recorded.yaml", suite.replace("offset: 1", "offset: 0"));
    elsewhere.run(&run).expect(1, &["mismatch"]);
}

#[test]
fn a_program_from_cc_runs_with_every_check() {
    for (target, device) in [("gfx942", "emu"), ("sm_90", "ptx")] {
        let project = Project::new(&[("main.hip", PROGRAM)]);
        project
            .run(&format!("cc --target {target} --lowering full -w main.hip -o main"))
            .expect(0, &[]);
        let exec = |options: &str| project.run(&format!("exec {options}"));
        exec("--json good.json -- ./main good").expect(0, &["copied\n64\n"]);
        let good = project.cases_in("good.json").remove(0);
        assert_eq!((good.status, &*good.device, &*good.target), (Status::Pass, device, target));

        let race =
            ["copied", "race: launch 1 of `reverse` (main.hip:33)", "main.hip:14", "main.hip:16"];
        exec("--json race.json ./main race").expect(1, &race[..2]);
        assert_eq!(project.cases_in("race.json")[0].findings[0].cause, Cause::Race);
        exec("--device sim ./main race").expect(1, &race);
        exec("--no-sanitize ./main race").expect(0, &[]);
        exec("./main exit").expect(7, &[]);
        exec("./main block").expect(0, &["(main.hip:32) is refused: no block can be [4096, 1, 1]"]);
        exec("./main memory").expect(139, &["Memcpy was given host memory that it cannot reach"]);
        exec("sh -c './main good && ./main race'").expect(1, &["64", "race: launch 1"]);
        record_and_replay(&project, "--lowering vendor,full");
    }
}

#[test]
fn what_cannot_run_says_why() {
    let unknown = "#include <hip/hip_runtime.h>\nint main() {\n hipGraph_t graph; return hipGraphCreate(&graph, 0); }";
    let project =
        Project::new(&[("main.hip", PROGRAM), ("graph.hip", unknown), ("bad.hip", "oops")]);
    project.run("cc --target gfx942 graph.hip -o graph").expect(0, &[]);
    project.run("exec ./graph").expect(1, &["unsupported: hipGraphCreate (graph.hip:3)"]);
    project.run("cc --target gfx942 -w main.hip -o main").expect(0, &[]);
    project.run("exec --target gfx1100 ./main good").expect(1, &["the code is for gfx942"]);
    project.run("exec --device ptx ./main good").expect(1, &["ptx does not run programs for AMD"]);
    project.run("exec --timeout 1 ./main hang").expect(1, &["timeout: the program did not end"]);
    project.run("exec true").expect(0, &["nothing was checked"]);
    project.run("exec ./missing").expect(2, &["cannot run ./missing"]);
    project.run("cc --target gfx942 bad.hip").expect(1, &["bad.hip:1:1: error"]);
    project.run("cc --target gfx942 main.hip -o main.hip").expect(2, &["main.hip"]);
    assert_eq!(project.read("main.hip"), PROGRAM);
}

#[test]
fn cuda_tells_a_program_of_a_failed_assertion() {
    let source = r#"#include <assert.h>
#include <stdio.h>
__global__ void check(int n) { assert(n > 1); }
int main() { check<<<1, 1>>>(0); puts(cudaGetErrorName(cudaDeviceSynchronize())); }"#;
    let project = Project::new(&[("main.cu", source)]);
    project.run("cc --target sm_90 main.cu").expect(0, &[]);
    project
        .run("exec ./a.out")
        .expect(1, &["cudaErrorAssert", "fault: launch 1 of `check`", "`n > 1`"]);
}

#[test]
fn binaries_from_the_vendors_compilers_run() {
    let (project, toolchain) = (Project::new(&[("main.cu", PROGRAM)]), Toolchain::find(None));
    let (nvcc, hipcc) = (toolchain.path(Tool::Nvcc).unwrap(), toolchain.path(Tool::Hipcc).unwrap());
    for (compiler, options) in
        [(nvcc, "-arch=sm_80 -cudart shared"), (hipcc, "--offload-arch=gfx90a")]
    {
        tool(&project, compiler, &format!("{options} -w main.cu -o main -lpthread")).expect(0, &[]);
        project.run("exec ./main race").expect(1, &["race: launch 1 of `reverse`"]);
        project.run("exec --device sim ./main good").expect(1, &["sim runs IR"]);
        record_and_replay(&project, "");
    }
    tool(&project, nvcc, "-w main.cu -o main").expect(0, &[]);
    project.run("exec ./main good").expect(1, &["-cudart shared"]);
}

#[test]
fn cmake_builds_a_project_with_cc() {
    let lists = "cmake_minimum_required(VERSION 3.16)
project(scale CXX)
set_source_files_properties(scale.cu PROPERTIES LANGUAGE CXX)
add_library(scale SHARED scale.cu)
add_executable(main main.cpp)
target_link_libraries(main scale)";
    let scale = r#"#include <cuda_runtime.h>
#include "factor.h"
__global__ void multiply(int* value) { *value *= FACTOR; }
int scale(int value) {
  int* shared;
  cudaMallocManaged(&shared, sizeof value);
  *shared = value;
  multiply<<<1, 1>>>(shared);
  cudaDeviceSynchronize();
  return *shared;
}"#;
    let main = "int scale(int);\nint main() { return scale(7); }";
    let project =
        Project::new(&[("CMakeLists.txt", lists), ("scale.cu", scale), ("main.cpp", main)]);
    let compiler = format!("'-DCMAKE_CXX_COMPILER={WAVECHECK};cc;--target;sm_90;--lowering;full'");
    tool(&project, "cmake", &format!("-B build {compiler}")).expect(0, &[]);
    for factor in [3, 5] {
        project.write("factor.h", format!("#define FACTOR {factor}\n"));
        tool(&project, "cmake", "--build build").expect(0, &["scale.cu.o"]);
        project.run("exec --device sim build/main").expect(7 * factor, &[]);
    }
    assert!(!tool(&project, "cmake", "--build build").text.contains("scale.cu.o"));
}

/// They load modules, allocate and launch through the vendors' own interfaces.
#[test]
fn the_gpu_devices_run_suites_through_the_runtime() {
    let project = Project::new(&[]);
    for (device, target) in [("hip", "gfx942"), ("cuda", "sm_90")] {
        let suite =
            format!("--suite lds --device {device} --target {target} --lowering full --opt O2");
        let filters =
            "--filter lds/scan --filter lds/dynamic --filter lds/recursion --json out.json";
        project
            .run(&format!("exec --target {target} -- {WAVECHECK} {suite} {filters}"))
            .expect(0, &["0 ran on GPU hardware"]);
        let cases = project.cases_in("out.json");
        assert!(
            cases.len() >= 3 && cases.iter().all(|it| it.status == Status::Pass && it.launched)
        );
        assert_eq!(cases[0].model, Some(format!("wavecheck {target} on the CPU")));
    }
}

#[test]
fn a_program_that_goes_wrong_costs_one_case() {
    let suite = "matrix: { target: sm_90 }
flags: -w
tests:
  - &good { name: good, program: main.hip, arguments: good, stdout: { file: out.txt } }
  - { <<: *good, name: exit, arguments: exit, exit: 7, lds: { equals: 512 } }
  - { <<: *good, name: status, arguments: exit }
  - { <<: *good, name: file, stdout: { file: main.hip } }
  - { <<: *good, name: contains, stdout: { contains: [copied, PASS] } }
  - { <<: *good, name: lacks, stdout: { lacks: '64' } }
  - { <<: *good, name: lds, lds: { kernel: reverse, max: 4 } }
  - { <<: *good, name: spin, arguments: spin, timeout: 2 }
  - { <<: *good, name: hang, arguments: hang, timeout: 1 }
  - { <<: *good, name: memory, arguments: memory }";
    let expected = "\u{feff}copied\r\n64\r\n\r\n";
    let project = Project::new(&[("main.hip", PROGRAM), ("out.txt", expected), ("s.yaml", suite)]);
    let (_, cases) = project.results("--suite s.yaml --artifacts kept");
    let wanted = [
        (None, ""),
        (None, ""),
        (Some(Cause::Mismatch), "exited with 7, not 0\nits output ends with:\n  copied\n  64"),
        (Some(Cause::Mismatch), "line 1 of the output is `copied`, not `#ifdef __NVCC__`"),
        (Some(Cause::Mismatch), "the output lacks `PASS`"),
        (Some(Cause::Mismatch), "the output has `64`"),
        (Some(Cause::Lds), "`reverse` takes 512 bytes"),
        (Some(Cause::Timeout), ""),
        (Some(Cause::Timeout), "did not end in time"),
        (Some(Cause::Crash), "cannot reach"),
    ];
    assert_eq!(cases.len(), wanted.len());
    for (case, (cause, words)) in cases.iter().zip(wanted) {
        let message = case.message.as_deref().unwrap_or_default();
        assert!(case.launched && case.cause == cause && message.contains(words), "{case:#?}");
    }
    assert_eq!(
        project.read(&format!("{}/stdout.txt", cases[2].artifacts.as_ref().unwrap())),
        "copied\n64\n"
    );

    for (keys, mistake) in [
        ("program: main.hip, kernel: reverse", "cannot have `kernel`"),
        ("source: main.hip, exit: 1", "only a test with a `program`"),
        ("program: mian.hip", "main.hip"),
        ("program: main.hip, stdout: { contains: '' }", "empty text"),
        ("timeout: 1", "needs a `source` or a `program`"),
    ] {
        project
            .write("s.yaml", format!("matrix: {{ target: sm_90 }}\ntests: {{ name: t, {keys} }}"));
        project.run("--suite s.yaml").expect(2, &[mistake]);
    }
}
