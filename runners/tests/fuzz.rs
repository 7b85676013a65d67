//! `wavecheck fuzz`: a short run passes, and a broken compiler is found and reduced.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use lowering::{Tool, Toolchain};
use support::Project;

const PATIENT: &str = "fuzz --timeout 600";

/// A project whose toolchain `broken` has a clang that does `damage` first, when it optimises.
fn with_broken_optimizer(damage: &str) -> Project {
    let toolchain = Toolchain::find(None);
    let clang = toolchain.path(Tool::Clang).unwrap().display();
    let project = Project::new(&[]);
    script(
        &project,
        "broken/clang",
        &format!("case \"$*\" in *' -O2 '*) {damage};; esac\nexec '{clang}' \"$@\""),
    );
    project
}

fn script(project: &Project, name: &str, body: &str) {
    project.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_short_seeded_run_passes() {
    let project = Project::new(&[]);
    let finished = project.run(&format!("{PATIENT} --seed 1 --count 12"));
    finished
        .expect(0, &["sim (CPU): 12 programs", "emu (CPU)", "ptx (CPU)", "12 programs, 0 failed"]);
    assert!(!project.path("fuzz-failures").exists());
}

#[test]
fn shards_add_up() {
    let project = Project::new(&[]);
    for (shard, count) in [("1/2", "3 programs, 0 failed"), ("2/2", "2 programs, 0 failed")] {
        let options = "--count 5 --lowering vendor --opt O0 --device emu";
        let finished = project.run(&format!("{PATIENT} {options} --shard {shard}"));
        assert!(!finished.expect(0, &["emu (CPU)", count]).text.contains("sim (CPU)"));
    }
}

#[test]
fn a_known_bug_is_excused_only_if_the_program_passes_once_that_is_worked_around() {
    let project = Project::new(&[]);
    let llc = Toolchain::find(None).path(Tool::Llc).unwrap().display().to_string();
    let stubborn = String::from(
        "for a; do shift; case $a in -opt-disable=*) ;; *) set -- \"$@\" \"$a\";; esac; done",
    );
    script(&project, "stubborn/llc", &format!("{stubborn}\nexec '{llc}' \"$@\""));
    for (program, options, name) in [
        (36, "--device emu --lowering full", "select-of-stack-addresses"),
        (164, "--target sm_90 --opt O2 --lowering vendor", "nv-mask-of-constant"),
    ] {
        let run = format!("{PATIENT} --seed 1 --first {program} --count 1 --no-shrink {options}");
        project.run(&run).expect(0, &[&format!("known bug field/{name}: program {program}")]);
        let unconfirmed = project.run(&format!("{run} --toolchain stubborn"));
        assert!(!unconfirmed.expect(1, &["in the back end"]).text.contains("known bug"));
    }
}

#[test]
fn each_other_known_bug_has_a_workaround_that_works() {
    for (seed, program, options, name) in [
        (2, 26, "gfx942 --device emu", "field/loop-carried-wait"),
        (2, 123, "gfx942 --device emu", "field/separate-storage"),
        (14, 3414, "sm_80 --device ptx", "field/nv-byval-traps-rebind"),
        (3, 36, "sm_90 --compiler nvcc", "nvcc/prototype-of-direct-call"),
    ] {
        let run = format!("{PATIENT} --seed {seed} --first {program} --count 1 --lowering vendor");
        let finished = Project::new(&[]).run(&format!("{run} --no-shrink --target {options}"));
        finished.expect(0, &[&format!("known bug {name}: program {program}")]);
    }
}

#[test]
fn programs_from_nvcc_run_on_ptx() {
    let finished = Project::new(&[]).run(&format!("{PATIENT} --seed 1 --count 2 --compiler nvcc"));
    assert!(!finished.expect(0, &["ptx (CPU): 2 programs"]).text.contains("sim (CPU)"));
}

#[test]
fn a_run_of_nothing_is_refused() {
    let project = Project::new(&[]);
    project.run("fuzz --count 1 --shard 2/2").expect(2, &["no program ran"]);
    project.run("fuzz --time 1e-9").expect(2, &["no program ran"]);
    project.run("fuzz --first 18446744073709551615").expect(2, &["no program ran"]);
    project.run("fuzz --device emu --target sm_90").expect(2, &["emu cannot load sm_90 code"]);
    project.run("fuzz --compiler nvcc --target gfx942").expect(2, &["nvcc makes no gfx942 code"]);
}

#[test]
fn a_miscompilation_is_staged_grouped_shrunk_and_written_as_a_suite() {
    let project = with_broken_optimizer("set -- '-D__syncthreads()=__threadfence_block()' \"$@\"");
    let options = "--count 3 -j1 --target sm_90 --opt O2 --lowering lds-args --device sim";
    project.run(&format!("{PATIENT} {options} --toolchain broken")).expect(
        1,
        &["in clang's optimiser [sm_90,lds-args,O2]: program 0, ", "--suite fuzz-failures/0-0-1/"],
    );
    let source = project.read("fuzz-failures/0-0-1/program.hip");
    assert!(
        source.matches("__syncthreads").count() == 1 && source.lines().count() < 30,
        "{source}"
    );

    let rerun = "--suite fuzz-failures/0-0-1/fuzz.yaml --device sim --timeout 600";
    project.run(&format!("{rerun} --toolchain broken")).expect(1, &["FAIL"]);
    project.run(rerun).expect(0, &[]);
}

#[test]
fn a_crash_of_the_compiler_fails_one_program_at_a_time() {
    let project = with_broken_optimizer("kill -SEGV $$");
    let run = format!("{PATIENT} --count 3 -j1 --opt O2 --no-shrink --toolchain broken");
    project.run(&run).expect(1, &["crash in clang's optimiser", "3 programs, 3 failed"]);
    project.run(&format!("{run} --fail-fast")).expect(1, &["1 programs, 1 failed"]);
}
