//! PTX, AMD assembly and code objects as sources.

use std::fs;

use results::{Cause, RaceCheck};

use crate::support::Project;
use crate::verdicts::{PASS, SKIP, all_pass, edit, fail, verdicts};

const SOURCE: &str = "__global__ void add(int* out, int a, int b) { *out = a + b; }";

/// A suite of `file`, which `wavecheck lower` has made with these options.
fn project(file: &str, options: &str) -> Project {
    let suite = format!(
        "tests:
  - name: add
    source: {file}
    kernel: add
    launch: {{ grid: 1, block: 1 }}
    args: [{{ type: i32, len: 1, expect: 12 }}, {{ type: i32, value: 7 }}, {{ type: i32, value: 5 }}]
    lds: {{ max: 0 }}"
    );
    let project = Project::new(&[("suite.yaml", &suite), ("k.hip", SOURCE)]);
    project.run(&format!("lower k.hip {options} -o {file}")).expect(0, &[]);
    project
}

#[test]
fn assembly_runs_as_it_is_written() {
    let project = project("k.s", "--target gfx942 --emit asm");
    assert_eq!(all_pass(&project, "--target gfx942", 1)[0].race_check, Some(RaceCheck::Whole));
    let others = "--target gfx942,gfx90a,sm_90 --lowering vendor,full";
    assert_eq!(verdicts(&project, others), [PASS, SKIP, SKIP, SKIP, SKIP, SKIP]);

    project.write(
        "k.s",
        format!(
            "\u{feff}.include \"op.inc\"\r\n{}",
            project.read("k.s").replace("s_add_i32", "op").replace('\n', "\r\n")
        ),
    );
    for (op, end) in
        [("s_add_i32", PASS), ("s_sub_i32", fail(Cause::Mismatch)), ("s_odd", fail(Cause::Compile))]
    {
        project.write("op.inc", format!(".macro op d, a, b\n{op} \\d, \\a, \\b\n.endm\n"));
        assert_eq!(verdicts(&project, "--target gfx942"), [end]);
    }
}

#[test]
fn a_code_object_runs_alone_or_from_its_bundle() {
    let project = project("k.hsaco", "--target gfx942 --emit binary");
    assert_eq!(verdicts(&project, "--target gfx942,gfx1100"), [PASS, SKIP]);

    // A bundle has a table of each part's offset, size and name.
    let mut bundle = [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &2u64.to_le_bytes()].concat();
    let mut parts = Vec::new();
    for target in ["gfx90a", "gfx1100"] {
        project.run(&format!("lower k.hip --target {target} --emit binary -o part")).expect(0, &[]);
        let part = fs::read(project.path("part")).unwrap();
        let name = format!("hipv4-amdgcn-amd-amdhsa--{target}");
        let numbers = [4096 + parts.len(), part.len(), name.len()];
        bundle.extend(numbers.map(usize::to_le_bytes).as_flattened().iter().chain(name.as_bytes()));
        parts.extend(part);
    }
    bundle.resize(4096, 0);
    project.write("k.hsaco", [bundle, parts].concat());
    assert_eq!(verdicts(&project, "--target gfx90a,gfx942,gfx1100"), [PASS, SKIP, PASS]);

    project.write("k.hsaco", "rubbish");
    assert_eq!(verdicts(&project, "--target gfx942"), [fail(Cause::Compile)]);
}

#[test]
fn ptx_runs_on_its_own_target_and_on_later_ones() {
    let project = project("k.ptx", "--target sm_80 --emit asm");
    assert_eq!(verdicts(&project, "--target sm_75,sm_80,sm_90,gfx942"), [SKIP, PASS, PASS, SKIP]);
    edit(&project, "k.ptx", "add.s32", "sub.s32");
    assert_eq!(verdicts(&project, "--target sm_90"), [fail(Cause::Mismatch)]);
    edit(&project, "suite.yaml", "expect: 12", "expect: reference");
    project.run("--suite suite.yaml --target sm_90").expect(2, &["this is machine code"]);
}
