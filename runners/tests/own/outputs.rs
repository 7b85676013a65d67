//! Nothing is lost, and nothing hangs.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Finished, Project, cpu_ticks, wait_for, workers_of};
use crate::verdicts::edit;

const SUITE: &str = "matrix: { target: gfx942 }
tests:
  - name: k
    source: k.hip
    kernel: k
    launch: { grid: 1, block: 1 }
    args: [{ name: out, type: i32, len: 1, init: { file: in.bin }, expect: 7 }]";

const FILES: [(&str, &str); 4] = [
    ("suite.yaml", SUITE),
    ("k.hip", "#include \"k.h\"\n__global__ void k(int* out) { *out = SEVEN; }"),
    ("k.h", "#define SEVEN 7"),
    ("in.bin", "1234"),
];

#[test]
fn no_output_replaces_an_input() {
    let project = Project::new(&FILES);
    symlink("suite.yaml", project.path("link")).unwrap();
    project.run("--suite suite.yaml --json r.json").expect(0, &[]);
    let results = project.read("r.json");
    for command in [
        "--suite suite.yaml --json suite.yaml",
        "--suite suite.yaml --html link",
        "--suite suite.yaml --junit ./k.hip",
        "--suite suite.yaml --markdown k.h",
        "--suite suite.yaml --json in.bin",
        "lower k.hip --target gfx942 -o k.hip",
        "lower k.hip --target gfx942 -o k.h",
        "report r.json --html r.json",
        "compare r.json r.json --markdown r.json",
    ] {
        project.run(command).expect(2, &["it is an input"]);
    }
    FILES.iter().for_each(|(name, contents)| assert_eq!(&project.read(name), contents));
    assert_eq!(project.read("r.json"), results);

    project.write("kept/emu/in.bin", "1234");
    edit(&project, "suite.yaml", "in.bin", "kept/emu/in.bin");
    project.run("--suite suite.yaml --artifacts kept").expect(2, &["is an input"]);
}

#[test]
fn a_full_disk_is_an_error() {
    let project = Project::new(&FILES);
    for command in ["list --suite suite.yaml", "lds k.hip --target gfx942", "--suite suite.yaml"] {
        let output = project.command(command).stdout(File::create("/dev/full").unwrap()).output();
        Finished::from(output.unwrap()).expect(2, &["cannot write the output"]);
    }
}

#[test]
fn a_folder_s_name_need_not_be_text() {
    let project = Project::new(&[]);
    let folder = project.path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    FILES.iter().for_each(|(name, contents)| fs::write(folder.join(name), contents).unwrap());
    let output =
        project.command("--suite suite.yaml --artifacts kept").current_dir(folder).output();
    Finished::from(output.unwrap()).expect(0, &["1 pass"]);
}

#[test]
fn runs_can_share_a_folder_of_artefacts() {
    let project = Project::new(&FILES);
    edit(&project, "suite.yaml", "expect: 7 }]", "expect: N }]\n    params: { N: 8..40 }");
    let start = || project.command("--suite suite.yaml --artifacts kept").spawn().unwrap();
    for run in [start(), start()] {
        Finished::from(run.wait_with_output().unwrap()).expect(1, &["32 fail"]);
    }
    let kept = project.path("kept/emu").read_dir().unwrap().flatten();
    assert_eq!(kept.filter(|case| case.path().join("out.got.npy").exists()).count(), 32);
}

#[test]
fn a_long_formula_obeys_the_timeout_and_signals() {
    const SLOW: &str = "'sum(k, 0, 16000000, (k + i) % 2)'";
    let project = Project::new(&FILES);
    edit(
        &project,
        "suite.yaml",
        "len: 1, init: { file: in.bin }, expect: 7",
        &format!("len: 100000, expect: {SLOW}"),
    );
    project.run("--suite suite.yaml --timeout 0.5").expect(2, &["did not end within 500ms"]);

    // The second is worked out as the suite is read.
    let params = "expect: 7 }]\n    params: { N: 0..1000 }\n    lds: { max: 'sum(k, 0, 16000000, (k + N) % 2)' }";
    project.write("params.yaml", SUITE.replace("expect: 7 }]", params));
    for suite in ["suite.yaml", "params.yaml"] {
        let run = project.command(&format!("--suite {suite} --timeout 600")).spawn().unwrap();
        let all = || workers_of(&run).into_iter().chain([Pid::from_child(&run)]);
        wait_for(|| all().find(|&process| cpu_ticks(process) > 30));
        kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
        Finished::from(run.wait_with_output().unwrap()).expect(130, &[]);
    }
}
