//! A test, a rule or an excuse that could never fail is refused.

use results::{Cause, Status};

use crate::support::Project;
use crate::verdicts::{all_pass, fail, verdicts};

const SOURCE: &str =
    "__global__ void k(float* out, int n) { if (n) out[threadIdx.x] = (n - 1.f) / (n - 1.f); }";

/// A suite whose one test, on line 3, has these keys.
fn project(keys: &str) -> Project {
    let suite =
        format!("matrix: {{ target: sm_90 }}\ntests:\n  - {{ name: k, source: k.hip, {keys} }}");
    Project::new(&[
        ("suite.yaml", &suite),
        ("k.hip", SOURCE),
        ("x.csv", "1,2\n"),
        ("x.npz", "PK\x03\x04"),
    ])
}

fn launch(out: &str, n: i32) -> String {
    format!(
        "kernel: k, launch: {{ grid: 1, block: 1 }}, args: [{{ name: out, type: f32, len: 1, {out} }}, {{ type: int32_t, value: {n} }}]"
    )
}

#[test]
fn what_can_never_happen_is_refused_with_its_line() {
    let step = "kernel: k, launch: { grid: 1, block: 1 }, args: [out, { type: i32, value: 2 }]";
    let buffers = "buffers: { out: { type: f32, len: 1, expect: 1 }";
    for (keys, message) in [
        ("params: { N: 256..64 }, lds: { max: 0 }".to_owned(), "is empty"),
        (format!("{buffers} }}, steps: [{{ for: {{ S: 8..0 }}, {step} }}]"), "is empty"),
        (
            format!(
                "{buffers}, other: {{ type: f32, len: 1, init: 1, expect: 1 }} }}, steps: [{{ {step} }}]"
            ),
            "`other`",
        ),
        ("lds: { when: { target: 'sm9*' }, max: 1 }".to_owned(), "can match `sm9*`"),
        ("lds: { when: { llvm: '>=22' }, max: 1 }".to_owned(), "can match `>=22`"),
        ("code: { function: k, forbid: 'ds_write, st.shared' }".to_owned(), "mnemonic"),
        ("matrix: { exclude: { opt: O2 } }, lds: { max: 0 }".to_owned(), "no case"),
        (launch("expect: 1", 2).replace("block: 1", "block: [1, 1, 128]"), "64"),
        (launch("expect: { file: x.csv }", 2), "x.csv"),
        (launch("expect: { file: x.npz }", 2), "x.npz"),
        (
            "params: { A: 0..2000, B: 0..1000 }, lds: { max: 0 }".to_owned(),
            "more than 1000000 cases",
        ),
    ] {
        project(&keys).run("--suite suite.yaml").expect(2, &["suite.yaml:3:", message]);
    }
}

#[test]
fn a_reference_that_shows_nothing_fails() {
    all_pass(&project(&launch("init: 1, expect: reference", 2)), "", 1);
    for (n, why) in [(0, "no launch stores to it"), (1, "ends as NaN")] {
        project(&launch("init: 1, expect: reference", n))
            .run("--suite suite.yaml")
            .expect(1, &[why]);
    }
}

#[test]
fn only_an_xfail_that_names_it_covers_a_syntax_error() {
    for (xfail, end) in [
        ("reason: known", fail(Cause::Compile)),
        ("cause: compile", (Status::Xfail, Some(Cause::Compile))),
    ] {
        let project = project(&format!("xfail: {{ {xfail} }}"));
        project.write("k.hip", SOURCE.replace(';', ""));
        assert_eq!(verdicts(&project, ""), [end]);
    }
}

#[test]
fn a_test_for_a_gpu_that_is_not_there_is_a_skip() {
    let project = project("matrix: { target: native }, lds: { max: 0 }");
    project.write(
        "suite.yaml",
        project.read("suite.yaml") + "\n  - { name: other, source: k.hip, lds: { max: 0 } }",
    );
    let mut command = project.command("--suite suite.yaml --json results.json");
    command.env("CUDA_VISIBLE_DEVICES", "-1").env("HIP_VISIBLE_DEVICES", "-1");
    crate::support::Finished::from(command.output().unwrap())
        .expect(0, &["no GPU was found", "1 skip"]);
    assert_eq!(project.cases_in("results.json")[1].id, "suite/k[native,vendor,O2]");
}
