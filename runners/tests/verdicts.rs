//! Each check can fail, with the right cause, and only its own case.

mod support;

use results::{CaseResult, Cause, RaceCheck, Status};
use rustix::process::{Pid, Signal, kill_process};
use support::{Finished, Project, cpu_ticks, is_running, wait_for, workers_of};

const KERNELS: &str = r#"
static __device__ __noinline__ int reverse(int value, int last) {
  __shared__ int tile[64];
  tile[threadIdx.x] = value;
  __syncthreads();
  return tile[last - threadIdx.x];
}
extern "C" __global__ void mirror(int* out, int last) { out[threadIdx.x] = reverse(threadIdx.x, last); }
extern "C" __global__ void racy(int* out, int) { out[0] = threadIdx.x; __syncthreads(); out[0] = 0; }
extern "C" __global__ void spin(volatile int* out, int) { while (out[0] == 0) {} }
"#;

/// A suite of one good test, then one with `changes` merged over it, then a good one again.
fn project(changes: &str) -> Project {
    let suite = format!(
        "matrix: {{ target: sm_90, lowering: lds-args }}
tests:
  - &good
    name: before
    source: kernels.hip
    kernel: mirror
    launch: {{ grid: 1, block: 64 }}
    args: [{{ name: out, type: i32, len: 64, expect: 63 - i }}, {{ type: i32, value: 63 }}]
  - {{ <<: *good, name: changed, {changes} }}
  - {{ <<: *good, name: after }}"
    );
    Project::new(&[("suite.yaml", &suite), ("kernels.hip", KERNELS)])
}

fn args(out: &str, last: i32) -> String {
    format!("args: [{{ name: out, type: i32, len: 64, {out} }}, {{ type: i32, value: {last} }}]")
}

fn spinning() -> String {
    format!("kernel: spin, sanitize: false, {}", args("init: 0, expect: 1", 0))
}

/// The changed case, after checking that its neighbours passed.
#[track_caller]
fn changed(cases: Vec<CaseResult>) -> CaseResult {
    let [before, changed, after] = cases.try_into().unwrap();
    assert_eq!([before.status, after.status], [Status::Pass; 2]);
    changed
}

#[track_caller]
fn expect(
    changes: &str,
    status: Status,
    cause: Option<Cause>,
    part: &str,
) -> (Finished, CaseResult) {
    let (finished, cases) = project(changes).results("--suite suite.yaml --device sim --verbose");
    finished.expect(status.fails_the_run().into(), &[part]);
    let case = changed(cases);
    assert_eq!((case.status, case.cause), (status, cause), "{}", finished.text);
    (finished, case)
}

#[test]
fn a_wrong_value_is_a_mismatch_that_its_command_reproduces() {
    let project = project(&args("expect: 63 - i + (i == 5)", 63));
    let (finished, cases) = project.results("--suite suite.yaml --device sim --seed 7");
    finished.expect(1, &["1 of 64 elements differ", "5   58      59  0x0000003a   0x0000003b"]);
    let case = changed(cases);
    assert_eq!(
        (case.cause, case.lds.planned, case.lds.reported),
        (Some(Cause::Mismatch), Some(256), Some(256))
    );
    let (_, arguments) = case.rerun.split_once(' ').unwrap();
    project.run(arguments).expect(1, &["--seed 7", "1 case in", "1 of 64 elements differ"]);
}

#[test]
fn too_much_lds_breaks_a_rule_or_the_limit() {
    expect(
        "lds: { max: 255 }",
        Status::Fail,
        Some(Cause::Lds),
        "takes 256 bytes of LDS, and the suite wants at most 255",
    );
    let (_, case) = expect(
        "launch: { grid: 1, block: 64, dynamic_lds: 227 * 1024 }",
        Status::Fail,
        Some(Cause::Lds),
        "and sm_90 has 232448",
    );
    assert!(!case.launched);
}

#[test]
fn an_lds_overrun_is_out_of_bounds() {
    expect(&args("expect: 64 - i", 64), Status::Fail, Some(Cause::OutOfBounds), "tile");
}

#[test]
fn a_race_fails_before_the_launch_though_its_values_are_right() {
    let racy = format!("kernel: racy, {}", args("init: 0, expect: 0", 0));
    let (_, case) = expect(&racy, Status::Fail, Some(Cause::Race), "in the reference run");
    assert!(!case.launched);
    let (_, case) =
        expect(&format!("{racy}, sanitize: false"), Status::Pass, None, "Not race-checked");
    assert_eq!(case.race_check, Some(RaceCheck::Disabled));
}

#[test]
fn code_rules_see_the_instructions() {
    expect("code: { function: reverse, require: ld.shared, forbid: atom }", Status::Pass, None, "");
    expect(
        "code: { function: reverse, forbid: ld.shared }",
        Status::Fail,
        Some(Cause::Code),
        "must have no `ld.shared`",
    );
    expect(
        "code: { function: reverse, require: atom }",
        Status::Fail,
        Some(Cause::Code),
        "has no `atom` instruction",
    );
    expect(
        "code: { function: revers, forbid: atom }",
        Status::Fail,
        Some(Cause::Code),
        "is not in the machine code",
    );
}

#[test]
fn an_xfail_excuses_only_what_it_names() {
    let wrong = args("expect: i", 63);
    expect(
        &format!("{wrong}, xfail: {{ cause: mismatch, reason: known }}"),
        Status::Xfail,
        Some(Cause::Mismatch),
        "known",
    );
    expect(
        &format!("{wrong}, xfail: {{ message: elsewhere }}"),
        Status::Fail,
        Some(Cause::Mismatch),
        "differ",
    );
    expect(
        &format!("{wrong}, lds: {{ max: 9 }}, xfail: {{ cause: mismatch }}"),
        Status::Fail,
        Some(Cause::Lds),
        "at most 9",
    );
    expect(
        "xfail: { when: { llvm: 22, target: 'sm_*' }, reason: fixed }",
        Status::Xpass,
        None,
        "expects it to fail: fixed",
    );
    expect("xfail: { when: { device: cuda } }", Status::Pass, None, "");
}

#[test]
fn a_hang_is_a_timeout() {
    expect(
        &format!("{}, timeout: 0.3", spinning()),
        Status::Fail,
        Some(Cause::Timeout),
        "kernels.hip:10",
    );
}

#[test]
fn a_compiler_that_never_ends_is_killed() {
    let project = project("source: stuck.hip");
    project.write("stuck.hip", "#include \"pipe\"");
    assert!(
        std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success()
    );
    let (finished, cases) = project.results("--suite suite.yaml --filter changed --timeout 0.5");
    finished.expect(1, &["the front end did not end within 500ms"]);
    assert_eq!(cases[0].cause, Some(Cause::Timeout));
}

/// Starts the suite, and waits until a worker is inside the kernel that spins.
fn start_spinning(project: &Project) -> (std::process::Child, Pid) {
    let run = project
        .command("--suite suite.yaml --device sim --jobs 2 --timeout 600 --json results.json")
        .spawn()
        .unwrap();
    let worker = wait_for(|| workers_of(&run).into_iter().find(|&worker| cpu_ticks(worker) > 100));
    (run, worker)
}

#[test]
fn a_killed_worker_fails_its_one_case() {
    let project = project(&spinning());
    let (run, worker) = start_spinning(&project);
    kill_process(worker, Signal::KILL).unwrap();
    Finished::from(run.wait_with_output().unwrap()).expect(1, &["the run on sim died: signal: 9"]);
    assert_eq!(changed(project.cases_in("results.json")).cause, Some(Cause::Crash));
}

#[test]
fn ctrl_c_stops_the_workers_and_keeps_the_results() {
    let project = project(&spinning());
    let (run, _) = start_spinning(&project);
    let workers = workers_of(&run);
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    Finished::from(run.wait_with_output().unwrap()).expect(130, &["Cut short: 1 more did not run"]);
    assert_eq!(
        Vec::from_iter(project.cases_in("results.json").into_iter().map(|case| case.test)),
        ["before", "after"]
    );
    assert!(!workers.into_iter().any(is_running));
}
