//! Suite files as editors save them and people type them.

use itertools::Itertools;
use lowering::{OptLevel, Source, Toolchain};
use results::Status;

use crate::support::Project;

const SOURCE: &str = "__global__ void twice(int* data) { data[threadIdx.x] *= 2; }\n";

const CLEAN: &str = "name: s
matrix: { target: [gfx942], opt: [O2] }
tests:
  - name: t
    source: k.hip
    kernel: twice
    launch: { grid: 1, block: 4 }
    args:
      - { type: i32, len: 4, init: i, expect: 2 * i }
";

#[test]
fn other_spellings_run_as_the_clean_file_does() {
    let merged = CLEAN
        .replace("- { type: i32,", "- { <<: &int { type: i32 },")
        .replace("block: 4", "block: &n 4");
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::new(&[("k.hip", SOURCE), ("mes données é/k.hip", &windows(SOURCE))]);
    for (path, text) in [
        ("clean.yaml", CLEAN.to_owned()),
        ("mes données é/à.yaml", windows(CLEAN)),
        ("case.yaml", CLEAN.replace("gfx", "GFX").replace("O2", "o2")),
        ("single.yaml", CLEAN.replace(['[', ']'], "").replace("- { type", "{ type")),
        ("anchors.yaml", merged.replace("len: 4", "len: *n")),
    ] {
        project.write(path, text);
        let (finished, cases) = project.results(&format!("--suite '{path}'"));
        let ends = cases.iter().map(|case| (&*case.id, case.status)).collect_vec();
        assert_eq!(ends, [("s/t[gfx942,vendor,O2]", Status::Pass)], "{path}: {}", finished.text);
    }
}

#[test]
fn a_broken_file_gets_a_message_that_names_the_cause() {
    let project = Project::new(&[("k.hip", SOURCE)]);
    let header = format!("{:<117}\n", "{'descr': '<i4', 'fortran_order': False, 'shape': (4,), }");
    project.write("cut.npy", [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[0; 9]].concat());
    let bomb = (0..30).map(|level| format!("&a{} [*a{level}, *a{level}]", level + 1)).join(", ");
    let bomb = format!("tests:\n  - <<: [&a0 {{}}, {bomb}]\n   ");
    for (right, wrong, message) in [
        ("kernel: twice", "kernel: twice\n    kernel: other", "duplicate"),
        ("gfx942", "gfx492", "did you mean `gfx942`?"),
        ("init: i", "init: { file: cut.npy }", "cut.npy is truncated: it has 2 of its 4 elements"),
        ("tests:\n  -", &bomb, "once its aliases are expanded"),
        ("len: 4", "len: 1 << 40", "`len` must be an integer from 1 to 1073741824"),
        ("kernel: twice", "params: { A: 0..2000, B: 0..2000 }", "more than 1000000 cases"),
        ("kernel: twice", "kernel: twise", "did you mean `twice`?"),
    ] {
        project.write("suite.yaml", CLEAN.replace(right, wrong));
        project.run("--suite suite.yaml").expect(2, &[message]);
    }
}

#[test]
fn truncated_bitcode_is_named() {
    let project =
        Project::new(&[("k.hip", SOURCE), ("suite.yaml", &CLEAN.replace("k.hip", "k.bc"))]);
    let source = Source::new(project.path("k.hip"));
    let bitcode = Toolchain::find(None)
        .front_end(&source, "gfx942".parse().unwrap(), OptLevel::O2, None)
        .unwrap();
    project.write("k.bc", &*bitcode);
    project.run("--suite suite.yaml").expect(0, &[]);
    for kept in [4, 1000, bitcode.len() / 2 + 1] {
        project.write("k.bc", &bitcode[..kept]);
        project.run("--suite suite.yaml").expect(1, &["k.bc", "truncated"]);
    }
}
