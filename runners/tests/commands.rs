//! `list`, `devices`, `lower` and `lds`, and what ends a run before it starts.

mod support;

use support::Project;

const STAGES: &str = include_str!("../../kernels/suites/footprint/stages_called.hip");

#[test]
fn list_expands_the_matrix_and_the_options_replace_it() {
    let listed = Project::new(&[]).run(
        "list --suite lds --filter lds/cube --target sm_80,gfx950,sm_80 --lowering full --opt O3",
    );
    assert_eq!(listed.expect(0, &[]).text, "lds/cube[sm_80,full,O3]\nlds/cube[gfx950,full,O3]\n");
}

#[test]
fn devices_says_what_there_is() {
    Project::new(&[])
        .run("devices")
        .expect(0, &["cuda", "hip", "on the CPU, for every target", "ptxas"]);
}

#[test]
fn a_run_that_checks_nothing_exits_with_2() {
    let project = Project::new(&[]);
    project.run("--suite lsd").expect(2, &["did you mean `lds`?"]);
    project.run("--suite lds --filter nothing").expect(2, &["no case was selected"]);
    project
        .run("--suite lds --filter cube --target sm_90 --device emu")
        .expect(2, &["emu cannot load sm_90 code"]);
    project.run("--suite lds --device sim --bench").expect(2, &["times kernels on a GPU"]);
    let without_gpus = project
        .command("--suite lds --device cuda")
        .env("CUDA_VISIBLE_DEVICES", "")
        .output()
        .unwrap();
    support::Finished::from(without_gpus).expect(2, &["there is no cuda device"]);
}

#[test]
fn a_mistake_is_shown_with_its_line_before_anything_runs() {
    let good = "matrix: { target: gfx942 }
tests:
  - name: stages
    source: stages.hip
    kernel: stages_called
    params: { BLOCK: 128 }
    launch: { grid: 1, block: BLOCK }
    args:
      - { name: in, type: i32, len: 128, init: 1 }
      - { name: out, type: i32, len: 128, expect: 16 }
";
    let project = Project::new(&[("stages.hip", STAGES), ("suite.yaml", good)]);
    project.run("--suite suite.yaml").expect(0, &["1 pass"]);
    for (right, wrong, line, advice) in [
        ("gfx942", "gfx924", 1, "did you mean `gfx942`?"),
        ("stages.hip", "stage.hip", 4, "did you mean `stages.hip`?"),
        ("stages_called", "stages_caled", 5, "did you mean `stages_called`?"),
        ("launch:", "lunch:", 7, "did you mean `launch`?"),
        ("block: BLOCK", "block: BLOKC", 7, "did you mean `BLOCK`?"),
        ("len: 128, init: 1", "value: 1", 9, "takes (a pointer, a pointer)"),
        ("init: 1", "init: 1 / (i - 100)", 9, "at i = 100: division by zero"),
        (", expect: 16", "", 3, "checks nothing"),
        ("matrix: {", "matrix:\u{a0}{", 1, "line 1 has a no-break"),
        (
            "    params",
            "    lds: { when: { lowering: lds-arg }, max: 1 }\n    params",
            6,
            "did you mean `lds-args`?",
        ),
    ] {
        project.write("suite.yaml", good.replace(right, wrong));
        let finished = project.run("--suite suite.yaml");
        assert!(
            !finished.expect(2, &[&format!("suite.yaml:{line}:"), advice]).text.contains("case in")
        );
    }
}

#[test]
fn lower_writes_ir_assembly_and_machine_code() {
    let project = Project::new(&[("stages.hip", STAGES)]);
    project
        .run("lower stages.hip --target gfx942 --lowering lds-packed")
        .expect(0, &[r#""amdgpu-lds-size"="11264""#]);
    project
        .run("lower stages.hip --target sm_90 --lowering lds-args --emit asm")
        .expect(0, &["[45056]", "st.shared"]);
    project
        .run("lower stages.hip --target gfx1100 --lowering full --emit binary -o out.hsaco")
        .expect(0, &[]);
    let kernels =
        lowering::kernel_metadata(&std::fs::read(project.path("out.hsaco")).unwrap()).unwrap();
    assert_eq!(kernels[0].lds_bytes, 11264);
}

#[test]
fn a_file_that_is_refused_or_crashes_llvm_exits_with_1() {
    let project = Project::new(&[(
        "half.ll",
        include_str!("../../kernels/suites/field/half_lowered_module.ll"),
    )]);
    project
        .run("lower half.ll --target gfx942 --lowering lds-args -o out.ll")
        .expect(1, &["`pinned` already has its address"]);
    assert!(!project.path("out.ll").exists());
    project
        .run("lds half.ll --target gfx942 --lowering vendor")
        .expect(1, &["the compiler died", "LLVM ERROR"]);
}

#[test]
fn lds_sets_lowerings_side_by_side_and_explains_the_sharing() {
    let project = Project::new(&[("stages.hip", STAGES)]);
    let shown =
        project.run("lds stages.hip --target sm_90 --lowering vendor,lds-pointer,lds-packed");
    insta::assert_snapshot!(shown.expect(0, &[]).text);
}
