//! Other LLVM builds, back-end flags, target features, the vendors' compilers and pass plugins.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use lowering::{Tool, Toolchain};
use results::{Cause, RaceCheck, Status};

use crate::support::Project;
use crate::verdicts::{PASS, SKIP, all_pass, edit, fail, verdicts};

pub(crate) const LLVM_19: &str = "/usr/lib/llvm-19";

const SOURCE: &str = r#"
#ifdef WITH_SDK
#include <hip/hip_runtime.h>
#endif
struct Span { float* data; int last; };
__device__ float bias;
__device__ __attribute__((noinline)) float mirrored(float value, int last) {
  __shared__ float tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[last - threadIdx.x];
}
__global__ void mirror(Span span, float step) {
  span.data[threadIdx.x] = mirrored(span.data[threadIdx.x], span.last) + step + bias;
}
"#;

const TEST: &str = "
tests:
  - name: mirror
    source: mirror.cu
    kernel: mirror
    launch: { grid: 1, block: 64 }
    globals: { bias: { type: f32, len: 1, init: 100 } }
    args:
      - { name: data, type: f32, len: 64, init: i, expect: 165 - i }
      - { type: i32, value: 63 }
      - { type: f32, value: 2 }
    lds: { equals: 256 }
";

fn project(heading: &str) -> Project {
    Project::new(&[("mirror.cu", SOURCE), ("suite.yaml", &format!("{heading}{TEST}"))])
}

/// The real file of one of LLVM 22's tools, which has the others beside it.
pub(crate) fn our(tool: Tool) -> PathBuf {
    Toolchain::find(None).path(tool).unwrap().canonicalize().unwrap()
}

pub(crate) fn script(project: &Project, name: &str, body: &str) {
    project.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path(name), Permissions::from_mode(0o755)).unwrap();
}

/// Gives the project `miscompile.cpp`, as `plugin.so`.
pub(crate) fn build_plugin(project: &Project) {
    static BUILT: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let config = our(Tool::Opt).with_file_name("llvm-config");
        let flags = Command::new(config).arg("--cxxflags").output().unwrap().stdout;
        let (source, folder) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/own/miscompile.cpp"), Project::new(&[]));
        let built = Command::new("c++")
            .args(String::from_utf8(flags).unwrap().split_whitespace())
            .args(["-shared", "-fPIC", source, "-o"])
            .arg(folder.path("plugin.so"))
            .status();
        assert!(built.unwrap().success());
        fs::read(folder.path("plugin.so")).unwrap()
    });
    project.write("plugin.so", &*BUILT);
}

#[test]
fn named_toolchains_are_an_axis_and_part_of_the_id() {
    let project = project(&format!(
        "toolchains: {{ old: {{ folder: {LLVM_19} }}, fast: {{ flags: -enable-misched=false }} }}
matrix: {{ target: gfx942, toolchain: [default, old, fast] }}"
    ));
    for (case, name) in all_pass(&project, "", 3).iter().zip(["default", "old", "fast"]) {
        assert_eq!(case.id, format!("suite/mirror[gfx942,vendor,O2,toolchain={name}]"));
        assert_eq!((case.toolchain.as_deref(), &*case.device), (Some(name), "emu"));
    }
    assert!(project.read("results.json").contains(r#""old/llc": "19."#));

    let rules = "lds: [{ when: { llvm: 19 }, max: 0 }, { when: { toolchain: fast }, max: 0 }]";
    edit(&project, "suite.yaml", "lds: { equals: 256 }", rules);
    assert_eq!(verdicts(&project, ""), [PASS, fail(Cause::Lds), fail(Cause::Lds)]);
}

#[test]
fn an_older_llvm_compiles_vendor_cases_and_skips_what_it_cannot_read() {
    let project = project("matrix: { target: [gfx942, sm_90], lowering: [vendor, lds-args] }");
    assert_eq!(verdicts(&project, &format!("--toolchain {LLVM_19}")), [PASS, SKIP, PASS, SKIP]);
    assert_eq!(project.cases_in("results.json")[0].toolchain, None);
    let lower = "lower mirror.cu --target sm_90 --emit asm";
    project.run(&format!("{lower} --toolchain {LLVM_19}")).expect(0, &[".entry _Z6mirror"]);

    // With its clang alone, the rest is ours.
    fs::create_dir(project.path("partial")).unwrap();
    symlink(Path::new(LLVM_19).join("bin/clang"), project.path("partial/clang")).unwrap();
    all_pass(&project, "--toolchain partial", 4);
    project
        .run("lower mirror.cu --target gfx942 --toolchain partial")
        .expect(0, &["clang version 19"]);
}

#[test]
fn a_compiler_whose_ir_is_unreadable_gives_the_signature_in_its_machine_code() {
    let project = project("matrix: { target: [gfx942, sm_90] }");
    // A dialect of LLVM's: its clang puts a word of its own in front, and its llc expects it.
    let (clang, llc) = (our(Tool::Clang), our(Tool::Llc));
    let (clang, llc) = (clang.display(), llc.display());
    let output = r#"for each; do [ "$last" = -o ] && out=$each; last=$each; done"#;
    let compile = format!("{output}\n{clang} \"$@\" -S && sed -i '1i dialect' \"$out\"");
    script(&project, "future/bin/clang", &format!("[ \"$1\" = --version ] && exit\n{compile}"));
    script(
        &project,
        "future/bin/llc",
        &format!("[ -f kernel.ll ] && sed -i /^dialect/d kernel.ll\nexec {llc} \"$@\""),
    );
    project.run("lower mirror.cu --target gfx942 --toolchain future").expect(1, &["dialect"]);

    assert_eq!(verdicts(&project, "--toolchain future"), [PASS, PASS]);
    let cases = project.cases_in("results.json");
    assert_eq!((cases[0].race_check, cases[1].lds.reported), (Some(RaceCheck::Whole), Some(256)));
    edit(&project, "suite.yaml", "value: 2", "value: 3");
    assert_eq!(verdicts(&project, "--toolchain future --target gfx942"), [fail(Cause::Mismatch)]);
}

#[test]
fn back_end_flags_reach_the_code_generator() {
    let project = project(
        "toolchains:
  module: { flags: -amdgpu-lower-module-lds-strategy=module }
  table: { flags: [-amdgpu-lower-module-lds-strategy=table] }
  wrong: { flags: -no-such-flag }
matrix: { target: gfx942 }",
    );
    // Only a table has to be looked up.
    edit(
        &project,
        "suite.yaml",
        "lds: { equals: 256 }",
        "code: { function: mirrored, require: s_getpc }",
    );
    assert_eq!(verdicts(&project, ""), [fail(Cause::Code), PASS, fail(Cause::Compile)]);
    edit(&project, "suite.yaml", "require", "forbid");
    all_pass(&project, "--lowering lds-module --filter *table*", 1);
}

#[test]
fn wave64_changes_the_wave_on_every_device() {
    let project = Project::new(&[
        ("k.hip", "__global__ void k(int* out) { out[threadIdx.x] = __popcll(__ballot(1)) + warpSize; }"),
        (
            "suite.yaml",
            "toolchains: { default: {}, wave64: { features: +wavefrontsize64 } }
matrix: { target: gfx1100 }
tests: { name: k, source: k.hip, kernel: k, launch: { grid: 1, block: 64 }, args: { type: i32, len: 64, expect: 128 } }",
        ),
    ]);
    for device in ["emu", "sim"] {
        assert_eq!(
            verdicts(&project, &format!("--device {device}")),
            [fail(Cause::Mismatch), PASS]
        );
    }
}

#[test]
fn hipcc_is_a_baseline() {
    let project = project(
        "defines: { WITH_SDK: 1 }
toolchains: { hipcc: { compiler: hipcc } }
matrix: { target: gfx90a, lowering: [vendor, lds-args] }",
    );
    edit(&project, "mirror.cu", "__attribute__((noinline))", "");
    assert_eq!(verdicts(&project, ""), [PASS, SKIP]);
}

#[test]
fn nvcc_is_a_baseline_whose_lds_is_checked_without_a_gpu() {
    let project =
        project("toolchains: { nvcc: { compiler: nvcc } }\nmatrix: { target: [sm_90, gfx942] }");
    let (_, cases) = project.results("--suite suite.yaml --timeout 600 --device sim");
    assert_eq!(
        (cases[0].status, cases[0].launched, cases[0].lds.reported),
        (Status::Skip, false, Some(256))
    );
    edit(&project, "suite.yaml", "equals: 256", "equals: 128");
    assert_eq!(verdicts(&project, "--device sim"), [fail(Cause::Lds), SKIP]);
}

#[test]
fn llvm_passes_and_a_plugin_are_run_and_checked() {
    let project = project(
        "matrix: { target: [gfx942, sm_90], lowering: 'lds-args+llvm:harmless@plugin.so' }",
    );
    project.run("--suite suite.yaml").expect(2, &["cannot read the plugin plugin.so"]);
    build_plugin(&project);

    all_pass(&project, "", 2);
    let plugin = fs::read(project.path("plugin.so")).unwrap();
    project.write("plugin.so", "another plugin");
    project.run("--suite suite.yaml --json results.json --resume").expect(1, &["0 done, 2 to run"]);
    project.write("plugin.so", plugin);
    assert_eq!(
        verdicts(&project, "--lowering llvm:miscompile@plugin.so"),
        [fail(Cause::Mismatch); 2]
    );
    let lowerings = "llvm:gvn+lds-args+llvm:instcombine,llvm:no-such-pass,llvm:harmless@mirror.cu";
    let ends = verdicts(&project, &format!("--target gfx942 --lowering {lowerings}"));
    assert_eq!(ends[..2], [PASS, fail(Cause::Compile)]);
    assert_eq!(ends[2].0, Status::Fail);
    let lowered =
        |passes| project.run(&format!("lower mirror.cu --target gfx942 --lowering {passes}")).text;
    assert!(lowered("llvm:reg2mem").contains("alloca") && !lowered("vendor").contains("alloca"));
}

#[test]
fn a_toolchain_that_cannot_be_meant_is_refused() {
    for (heading, message) in [
        ("toolchains: { a: { folder: nowhere } }", "is not a folder"),
        ("toolchains: { a: { folder: . } }", "have none of clang"),
        ("toolchains: { a: { compiler: gcc } }", "unknown compiler `gcc`"),
        ("toolchains: { 'a,b': {} }", "a toolchain's name"),
        ("toolchains: { table: {} }\nmatrix: { toolchain: tabel }", "did you mean `table`?"),
        ("matrix: { lowering: 'llvm:' }", "llvm:PASS@PLUGIN"),
    ] {
        project(heading).run("--suite suite.yaml --target gfx942").expect(2, &[message]);
    }
    project("").run("devices --toolchain .").expect(2, &["have none of clang"]);
}
