//! The cache saves compiling, and never changes a verdict.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::Project;

const SUITE: &str = r#"
matrix: { target: [gfx942, sm_90], lowering: [vendor, infer-args] }
tests:
  - name: fill
    source: fill.hip
    include: [first, second]
    kernel: fill
    launch: { grid: 1, block: 1 }
    args: { name: out, type: i32, len: 1, expect: { file: wanted.bin } }
"#;

const SOURCE: &str =
    "#include <value.h>\nextern \"C\" __global__ void fill(int* out) { *out = VALUE; }";

/// A project whose `clang-22` and `ld.lld-22` note each call in `calls`.
fn project() -> Project {
    let project = Project::new(&[
        ("suite.yaml", SUITE),
        ("fill.hip", SOURCE),
        ("first/other.h", ""),
        ("second/value.h", "#define VALUE 1"),
        ("wanted.bin", "\x01\0\0\0"),
    ]);
    let toolchain = lowering::Toolchain::find(None);
    for tool in [lowering::Tool::Clang, lowering::Tool::Linker] {
        let (name, calls, real) =
            (tool.name(), project.path("calls"), toolchain.path(tool).unwrap());
        let script = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] || echo {name} >>{calls:?}\nexec {real:?} \"$@\"\n"
        );
        project.write(&format!("bin/{name}-22"), script);
        fs::set_permissions(
            project.path(&format!("bin/{name}-22")),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    project
}

/// Runs the suite, and returns how often clang and the linker ran.
#[track_caller]
fn run(project: &Project, options: &str, status: i32) -> [usize; 2] {
    project.write("calls", "");
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let output = project
        .command(&format!("--suite suite.yaml --jobs 1 {options}"))
        .env("PATH", path)
        .output()
        .unwrap();
    support::Finished::from(output).expect(status, &["4 on the CPU"]);
    ["clang", "ld.lld"].map(|tool| project.read("calls").matches(tool).count())
}

#[test]
fn work_is_shared_within_a_run_and_kept_for_the_next() {
    let project = project();
    // For each vendor, the case's IR and the reference run's. Both lowerings leave the same module.
    assert_eq!(run(&project, "", 0), [4, 1]);
    assert_eq!(run(&project, "", 0), [0, 0]);
    assert_eq!(run(&project, "--no-cache", 0), [4, 1]);

    project.write("wanted.bin", "\x02\0\0\0");
    assert_eq!(run(&project, "", 1), [0, 0], "the verdict is not cached");
}

#[test]
fn a_changed_header_a_hidden_header_or_a_changed_tool_recompiles() {
    let project = project();
    run(&project, "", 0);
    project.write("second/value.h", "#define VALUE 2");
    run(&project, "", 1);
    project.write("first/value.h", "#define VALUE 1");
    run(&project, "", 0);
    project.write("bin/clang-22", project.read("bin/clang-22") + "\n");
    assert_eq!(run(&project, "", 0), [4, 1]);
}

#[test]
fn damaged_entries_and_an_unusable_folder_only_cost_time() {
    let project = project();
    run(&project, "", 0);
    for entry in project.path(".cache/wavecheck/artefacts").read_dir().unwrap() {
        fs::write(entry.unwrap().path(), "rubbish, and long enough to have a checksum in it")
            .unwrap();
    }
    assert_eq!(run(&project, "", 0), [4, 1]);

    fs::remove_dir_all(project.path(".cache")).unwrap();
    project.write(".cache", "not a folder");
    assert_eq!(run(&project, "", 0)[0], 4);
}
