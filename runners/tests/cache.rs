//! The cache saves compiling, and never changes a verdict.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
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

/// What can differ between two runs. Each bit is a file that is there or not, or a setting.
#[derive(Clone, Copy, Debug)]
struct State {
    checkout: usize,
    bits: u16,
}

impl State {
    fn has(self, bit: u32) -> bool {
        self.bits >> bit & 1 == 1
    }

    /// Makes the checkout so, and returns its folder.
    fn apply(self, project: &Project) -> PathBuf {
        let folder = ["one", "two"][self.checkout];
        let pick = |bit, choices: [&'static str; 2]| choices[usize::from(self.has(bit))];
        let source = format!(
            "#include \"value.h\"\n#if __has_include(<extra.h>)\n#define EXTRA 100\n#else\n#define EXTRA 0\n#endif\n\
             __global__ void k(int* out) {{ *out = VALUE + EXTRA + FLAG + out[1] * {}; }}",
            pick(0, ["1000", "2000"])
        );
        let suite = format!(
            "tests: {{ name: k, source: src/k.hip, include: [{}], flags: [-I../flagged, -DFLAG={}], kernel: k, \
             launch: {{ grid: 1, block: 1 }}, args: {{ type: i32, len: 2, init: 1, expect: 1 }} }}",
            pick(1, ["first, second", "second, first"]),
            pick(2, ["10", "20"])
        );
        let files = [
            ("s.yaml", Some(&*suite)),
            ("src/k.hip", Some(&*source)),
            ("first/other.h", Some("")),
            ("second/value.h", Some(pick(3, ["#define VALUE 1", "#define VALUE 2"]))),
            ("first/value.h", self.has(4).then_some("#define VALUE 3")),
            ("src/value.h", (self.has(5) && self.has(6)).then_some("#define VALUE 4")),
            ("flagged/extra.h", self.has(7).then_some("")),
        ];
        _ = fs::remove_dir_all(project.path(folder));
        for (name, contents) in files {
            contents.into_iter().for_each(|it| project.write(&format!("{folder}/{name}"), it));
        }
        project.path(folder)
    }
}

/// Runs the suite in `folder`. Its one case fails, with a message that shows what the kernel stored.
fn stored(project: &Project, folder: &Path, options: &str) -> String {
    let mut command =
        project.command(&format!("--suite s.yaml --target gfx942 --json ../r.json {options}"));
    support::Finished::from(command.current_dir(folder).output().unwrap()).expect(1, &["1 fail"]);
    project.cases_in("r.json").remove(0).message.unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn after_any_edits_a_run_agrees_with_one_that_has_no_cache(edits in vec((0..2usize, 0..8u32), 10)) {
        let (project, mut bits) = (Project::new(&[]), [0; 2]);
        for (checkout, bit) in edits {
            bits[checkout] ^= 1 << bit;
            let folder = State { checkout, bits: bits[checkout] }.apply(&project);
            // The result file is the last run's, whichever checkout that was in.
            let resumed = stored(&project, &folder, "--resume");
            let (cached, fresh) = (stored(&project, &folder, ""), stored(&project, &folder, "--no-cache"));
            prop_assert_eq!([&resumed, &cached], [&fresh; 2]);
        }
    }
}
