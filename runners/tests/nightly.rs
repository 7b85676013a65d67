//! What a nightly job relies on: shards, comparisons, failure artefacts, and no lost result.

mod support;

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use itertools::Itertools;
use results::{CaseResult, Cause, Results, Status};
use rustix::process::{Signal, kill_process};
use support::{Finished, Project, is_running, wait_for, workers_of};

/// A kernel that adds `step` to a number by way of an LDS array of `words` words.
fn kernel(step: u32, words: u32) -> String {
    format!(
        "@tile = internal addrspace(3) global [{words} x i32] poison, align 4
        define internal i32 @bump(i32 %value) noinline {{
          %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %value
          store volatile i32 %value, ptr addrspace(3) %slot
          %back = load volatile i32, ptr addrspace(3) %slot
          %sum = add i32 %back, {step}
          ret i32 %sum
        }}
        define amdgpu_kernel void @count(ptr addrspace(1) %out) {{
          %old = load i32, ptr addrspace(1) %out
          %new = call i32 @bump(i32 %old)
          store i32 %new, ptr addrspace(1) %out
          ret void
        }}"
    )
}

/// The tests `first` and `second`, each with a source of its own and `variants` cases.
fn project(variants: u32, second_also_has: &str) -> Project {
    let suite = format!(
        "name: s
matrix: {{ target: gfx942, lowering: lds-args }}
tests:
  - &first
    name: first
    source: first.ll
    kernel: count
    params: {{ N: [{}] }}
    launch: {{ grid: 1, block: 1 }}
    args: [{{ name: out, type: i32, len: 1, init: N % 8, expect: N % 8 + 1 }}]
  - {{ <<: *first, name: second, source: second.ll, {second_also_has} }}",
        (0..variants).join(", ")
    );
    let good = kernel(1, 8);
    Project::new(&[("s.yaml", &suite), ("first.ll", &good), ("second.ll", &good)])
}

const RUN: &str = "--suite s.yaml --device sim --jobs 2";

fn files_in(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.path(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
}

#[track_caller]
fn assert_one_result_per_case(project: &Project, cases: &[CaseResult]) {
    let listed = project.run("list --suite s.yaml").text;
    let ids = cases.iter().map(|case| case.id.as_str());
    assert_eq!(ids.sorted().collect_vec(), listed.lines().sorted().collect_vec());
}

/// The results that a run has recorded so far.
fn journal(project: &Project) -> Vec<CaseResult> {
    Results::read(&project.path("results.json.partial")).map_or(vec![], |results| results.cases)
}

#[test]
fn merged_shards_show_a_planted_wrong_result_and_lds_growth() {
    let project = project(8, "");
    let night = |name: &str, code| {
        for shard in 1..=3 {
            project.run(&format!("{RUN} --shard {shard}/3 --json {name}-{shard}.json"));
        }
        let two = format!("report {name}-3.json {name}-1.json --json {name}.json");
        project.run(&two).expect(2, &["shard 2/3 is missing"]);
        assert!(!project.path(&format!("{name}.json")).exists());
        project.run(&format!("{two} -- {name}-2.json")).expect(code, &["16 cases"]);
        assert_one_result_per_case(&project, &project.cases_in(&format!("{name}.json")));
    };
    night("old", 0);
    project.write("first.ll", kernel(2, 8));
    project.write("second.ll", kernel(1, 24));
    night("new", 1);

    project.run("compare old.json old.json").expect(0, &["16 results compared: no regression"]);
    project.run("compare old.json new.json --markdown changes.md").expect(
        1,
        &[
            "New failures (8)",
            "s/first[gfx942,lds-args,O2,N=3] on sim: pass -> fail (mismatch)",
            "LDS growth (8)",
            "s/second[gfx942,lds-args,O2,N=3] on sim: 32 -> 96 bytes (+64)",
        ],
    );
    assert!(project.read("changes.md").contains("### LDS growth (8)"));
    project.run("compare new.json old.json").expect(0, &["Fixed (8)", "LDS savings (8)"]);
    project.run("report old.json new.json --markdown night.md").expect(1, &["2 runs"]);
    assert!(project.read("night.md").contains("Failing since"));
}

#[test]
fn a_case_keeps_its_shard_when_others_are_added() {
    let shard = |variants| project(variants, "").run("list --suite s.yaml --shard 2/3").text;
    let (few, many) = (shard(8), shard(16));
    let many: HashSet<_> = many.lines().collect();
    assert!(few.lines().count() < many.len() && few.lines().all(|id| many.contains(id)), "{few}");
}

#[test]
fn a_thousand_cases_have_one_result_each_though_workers_are_killed() {
    let project = project(500, "");
    let mut run = project.command(&format!("{RUN} --json results.json")).spawn().unwrap();
    wait_for(|| project.path("results.json.partial").exists().then_some(()));
    // Paced by the run's progress, so that a slow machine sees no more kills than a fast one.
    let (mut next, mut random) = (0, 1_u64);
    wait_for(|| {
        let progress = fs::metadata(project.path("results.json.partial")).map_or(0, |it| it.len());
        let workers = workers_of(&run);
        if progress > next && !workers.is_empty() {
            random = xxhash_rust::xxh3::xxh3_64(&random.to_le_bytes());
            _ = kill_process(workers[random as usize % workers.len()], Signal::KILL);
            next = progress + random % 50_000;
        }
        run.try_wait().unwrap()
    });

    let cases = project.cases_in("results.json");
    assert_eq!(cases.len(), 1000);
    assert_one_result_per_case(&project, &cases);
    let lost = cases.iter().filter(|case| case.status != Status::Pass).collect_vec();
    assert!(lost.iter().all(|case| case.cause == Some(Cause::Crash)), "{lost:?}");
    assert!((1..100).contains(&lost.len()), "{} cases were hit", lost.len());
}

#[test]
fn after_kill_9_no_worker_is_left_and_resume_runs_only_what_is_missing() {
    let project = project(3, "");
    // The second test never ends, so the run is certain to be under way when it is killed.
    let endless = "define amdgpu_kernel void @count(ptr addrspace(1) %out) {
          br label %again
        again:
          store volatile i32 0, ptr addrspace(1) %out
          br label %again
        }";
    project.write("second.ll", endless);
    let command = "--suite s.yaml --device sim --jobs 4 --timeout 600 --json results.json --resume";
    let mut run = project.command(command).spawn().unwrap();
    let before = wait_for(|| Some(journal(&project)).filter(|cases| cases.len() == 3));
    let workers = workers_of(&run);
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(!workers.is_empty());
    wait_for(|| workers.iter().all(|&worker| !is_running(worker)).then_some(()));

    project.run("report results.json").expect(2, &["has not ended", "--resume"]);
    project.run("report results.json.partial").expect(1, &["Cut short: 3 more"]);
    project.run(&format!("{command} --seed 1")).expect(2, &["--seed 0 -> 1"]);
    project.run(&format!("{command} --filter first")).expect(2, &["other cases"]);

    project.write("second.ll", kernel(1, 8));
    let resumed = project.run(&format!("{command} --verbose"));
    assert!(
        !resumed
            .expect(0, &["3 done, 3 to run", "PASS s/second", "6 pass"])
            .text
            .contains("PASS s/first")
    );
    let after = project.cases_in("results.json");
    assert_one_result_per_case(&project, &after);
    assert!(before.iter().all(|case| after.contains(case)));
    assert!(!project.path("results.json.partial").exists());
    project.run(command).expect(0, &["6 done, 0 to run"]);
}

#[test]
fn resume_keeps_no_result_from_before_an_edit() {
    let suite = "matrix: { target: sm_90 }
tests:
  - { name: a, source: a.hip, kernel: put, launch: { grid: 1, block: 1 },
      args: { name: out, type: u8, len: 1, expect: { file: wanted.bin } } }";
    let source =
        "#include \"value.h\"\n__global__ void put(char* out) { out[threadIdx.x] = VALUE; }";
    let good = [
        ("s.yaml", suite),
        ("a.hip", source),
        ("value.h", "#define VALUE 49"),
        ("wanted.bin", "1"),
    ];
    let command = "--suite s.yaml --json results.json --resume --no-cache";
    for (file, right, wrong) in [
        ("s.yaml", "{ file: wanted.bin }", "50"),
        ("a.hip", "= VALUE", "= 50"),
        ("value.h", "49", "50"),
        ("wanted.bin", "1", "2"),
    ] {
        let project = Project::new(&good);
        project.run(command).expect(0, &["1 pass"]);
        project.run(command).expect(0, &["1 done, 0 to run"]);
        project.write(file, project.read(file).replace(right, wrong));
        project.run(command).expect(1, &["0 done, 1 to run", "mismatch"]);
    }
}

#[test]
fn an_unwritable_output_is_refused_before_any_case_runs() {
    let project = project(1, "");
    for (options, why) in [
        ("--json absent/r.json", "cannot write absent/r.json"),
        ("--junit .", "cannot write ."),
        ("--html s.yaml/page.html", "cannot write s.yaml/page.html"),
        ("--artifacts s.yaml", "cannot write s.yaml"),
        ("--json same --html ./same", "two reports cannot both be"),
        ("--resume", "--json"),
    ] {
        let finished = project.run(&format!("{RUN} --verbose {options}"));
        assert!(!finished.expect(2, &[why]).text.contains("PASS"));
    }
}

#[test]
fn a_full_disk_is_named_and_costs_no_other_report() {
    let project = project(1, "");
    let full = "No space left on device";
    project.run(&format!("{RUN} --json /dev/full --junit r.xml")).expect(2, &["/dev/full", full]);
    assert!(project.read("r.xml").contains(r#"tests="2""#));
    symlink("/dev/full", project.path("r.json.partial")).unwrap();
    project.run(&format!("{RUN} --json r.json")).expect(2, &["r.json.partial", full]);
}

#[test]
fn a_failed_case_keeps_its_files_until_it_passes() {
    let project = project(1, r#"name: "-$(touch x) '../a""#);
    project.write("s.yaml", project.read("s.yaml").replace("name: second, ", ""));
    project.write("s.yaml", project.read("s.yaml").replace("name: s\n", "name: -s\n"));
    project.write("second.ll", kernel(2, 8));
    let (finished, cases) = project.results(&format!("{RUN} --artifacts kept"));
    let folder = cases[1].artifacts.clone().unwrap();
    finished.expect(1, &[&folder]);
    assert_eq!([format!("kept/sim/{}", files_in(&project, "kept/sim").join(" "))], [&*folder]);
    assert_eq!(
        files_in(&project, &folder).join(" "),
        "after.ll assembly.s before.ll commands commands.sh out.got.npy out.init.npy out.wanted.npy rerun.sh result.json"
    );
    let file = |name: &str| project.path(&folder).join(name);
    let text = |name| fs::read_to_string(file(name)).unwrap();
    assert!(text("before.ll").contains("@bump(i32 %value)"));
    assert!(text("after.ll").contains("ptr addrspace(3) %lds"));
    assert!(text("assembly.s").contains("ds_write_b32"));
    for (name, number) in [("out.init.npy", 0_i32), ("out.got.npy", 2), ("out.wanted.npy", 1)] {
        assert!(fs::read(file(name)).unwrap().ends_with(&number.to_le_bytes()), "{name}");
    }

    for step in ["lower", "llc", "ld.lld"] {
        assert!(text("commands.sh").contains(step), "{}", text("commands.sh"));
    }
    Finished::from(Command::new(file("commands.sh")).output().unwrap()).expect(0, &[]);
    assert!(text("commands/lowered.ll").contains("ptr addrspace(3) %lds"));

    let mut rerun = Command::new(file("rerun.sh"));
    rerun.env("XDG_CACHE_HOME", project.path(".cache")).env("NO_COLOR", "1");
    Finished::from(rerun.output().unwrap()).expect(1, &["1 case in", &cases[1].id]);
    assert!(!project.path("x").exists());

    project.write("second.ll", kernel(1, 8));
    project.run(&format!("{RUN} --artifacts kept")).expect(0, &[]);
    assert!(files_in(&project, "kept/sim").is_empty());
}

#[test]
fn an_expected_failure_keeps_nothing_and_a_refusal_keeps_what_there_is() {
    let project = project(1, "xfail: [{ reason: known }]");
    project.write("first.ll", kernel(1, 8).replace("poison", "zeroinitializer"));
    project.write("second.ll", kernel(2, 8));
    let (_, cases) = project.results(&format!("{RUN} --artifacts kept"));
    assert_eq!((cases[1].status, &cases[1].artifacts), (Status::Xfail, &None));
    assert_eq!(files_in(&project, "kept/sim").len(), 1);
    assert_eq!(
        files_in(&project, cases[0].artifacts.as_ref().unwrap()).join(" "),
        "before.ll commands commands.sh missing.txt out.init.npy rerun.sh result.json"
    );
}

#[test]
fn a_case_whose_repeats_disagree_is_flaky_even_if_expected_to_fail() {
    let source = r#"extern "C" __global__ void last(volatile int* out) {
      if (threadIdx.x % 64 == 0) *out = threadIdx.x / 64;
    }"#;
    let suite = "matrix: { target: gfx942 }
tests:
  - &racing
    name: racing
    source: last.hip
    kernel: last
    sanitize: false
    launch: { grid: 1, block: 128 }
    args: [{ name: out, type: i32, len: 1, expect: 1 }]
  - { <<: *racing, name: excused, xfail: [{ reason: known }] }
  - { <<: *racing, name: always-wrong, launch: { grid: 1, block: 64 } }";
    let project = Project::new(&[("s.yaml", suite), ("last.hip", source)]);
    let (finished, cases) = project.results("--suite s.yaml --device emu --repeat 16");
    finished.expect(1, &["of 16 runs failed", "--repeat 16"]);
    let statuses = cases.iter().map(|case| case.status).collect_vec();
    assert_eq!(statuses, [Status::Flaky, Status::Flaky, Status::Fail]);
}

#[test]
fn two_toolchains_are_compared_from_one_file_or_two() {
    let project = project(1, "lds: { when: { toolchain: next }, max: 16 }");
    project.write("s.yaml", project.read("s.yaml") + "\ntoolchains: { stable: {}, next: {} }");
    project.run(&format!("{RUN} --json r.json")).expect(1, &["3 pass, 1 fail"]);
    let broken = "s/second[gfx942,lds-args,O2,N=0] on sim: pass -> fail (lds)";
    project.run("compare r.json --toolchains stable,next").expect(1, &[broken]);
    project.run("compare r.json r.json --toolchains next,stable").expect(0, &["Fixed (1)"]);
    project.run("compare r.json --toolchains stable,nxt").expect(2, &["no toolchain `nxt`"]);
}
