//! `wavecheck reduce`: from a case that fails to its stage, its pass and the least IR that shows it.

use std::fs;
use std::process::Command;

use lowering::Tool;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Finished, Project, wait_for};
use crate::toolchains::{build_plugin, our, script};

const REDUCE: &str = "reduce --timeout 600";
const CHECK: &str = "--suite reduced/reduced.yaml --timeout 600";

/// One addition of floats, among others that have nothing to do with it.
const SUM: &str = r#"extern "C" __global__ void sum(int* count, float* out, const float* in) {
  count[threadIdx.x] = 3 * threadIdx.x;
  out[threadIdx.x] = in[threadIdx.x] + in[4];
}"#;

fn sum(heading: &str) -> Project {
    let test = "
tests:
  - name: sum
    source: sum.hip
    kernel: sum
    params: { INPUT: ones }
    launch: { grid: 1, block: 4 }
    args:
      - { name: count, type: i32, len: 4, expect: 3 * i }
      - { name: out, type: f32, len: 4, expect: 2 }
      - { name: in, type: f32, len: 5, init: { file: '${INPUT}.bin' } }
";
    let suite = format!("matrix: {{ target: gfx942 }}\n{heading}{test}");
    let project = Project::new(&[("sum.hip", SUM), ("s.yaml", &suite)]);
    project.write("ones.bin", 1f32.to_le_bytes().repeat(5));
    project
}

/// Reduces one of `field`'s cases, and gives the IR without its comments.
fn reduce_field(project: &Project, id: &str, said: &[&str]) -> String {
    project.run(&format!("{REDUCE} --suite field --device emu --filter '{id}'")).expect(0, said);
    project.run(&format!("{CHECK} --device emu")).expect(1, &["1 fail"]);
    code(project)
}

fn code(project: &Project) -> String {
    let ir = project.read("reduced/reduced.ll");
    ir.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join("\n")
}

fn shell(project: &Project, command: &str) -> Finished {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(project.path(""));
    shell.output().unwrap().into()
}

#[test]
fn a_miscompilation_gets_its_pass_its_commands_and_ir_that_is_still_correct() {
    let project = Project::new(&[]);
    let said =
        ["the back end's code on emu", "LLVM pass:  si-fold-operands", "-opt-disable=si-fold"];
    let ir = reduce_field(&project, "select-of-stack-addresses[gfx942,vendor,O2]", &said);
    assert!(ir.contains("select") && !ir.contains("volatile"), "{ir}");
    project.run(&format!("{CHECK} --device sim")).expect(0, &["1 pass"]);

    fs::rename(project.path("reduced"), project.path("it's moved")).unwrap();
    let text = project.read("it's moved/reduced.ll");
    let run = text.lines().next().unwrap().strip_prefix("; RUN: llc").unwrap();
    let run = format!("'{}' {}", our(Tool::Llc).display(), run.replace("%s", "*moved/reduced.ll"));
    shell(&project, &run).expect(0, &["s_cselect_b32"]);
    fs::remove_file(project.path("it's moved/commands/1/output")).unwrap();
    shell(&project, "./*moved/commands.sh").expect(0, &[]);
    assert!(project.path("it's moved/commands/1/output").exists());
}

/// Storing the buffer's address would also differ from `sim`, in fewer lines.
#[test]
fn ir_does_not_shrink_to_something_that_any_compiler_would_fail() {
    let said = ["no optional pass is to blame", "cured by:   --target gfx942"];
    let ir = reduce_field(&Project::new(&[]), "byte-swap[gfx1100,vendor,O0]", &said);
    assert!(ir.contains("bswap"), "{ir}");
}

#[test]
fn a_crash_is_reduced_without_its_launch() {
    let project = Project::new(&[]);
    let said = ["stage:      the back end\n", "the crash is in `AMDGPU Assembly Printer`"];
    assert!(reduce_field(&project, "call-after-trap[gfx1100,vendor,O2]", &said).contains("trap"));
    assert!(!project.read("reduced/reduced.yaml").contains("launch"));
}

#[test]
fn a_plugins_pass_is_named_wherever_it_runs() {
    let project = sum("");
    build_plugin(&project);
    script(&project, "idle/llvm-reduce", "");
    let reduce = |key: &str, options: &str, said: [&str; 2]| {
        let suite =
            project.read("s.yaml").replace("    kernel:", &format!("    {key}\n    kernel:"));
        project.write("planted.yaml", suite);
        let finished = project.run(&format!("{REDUCE} --suite planted.yaml {options}"));
        finished.expect(0, &said).expect(0, &["-passes=miscompile"]);
        project.run(&format!("{CHECK} --device sim")).expect(1, &["`out`"]);
    };
    let lowering = |passes| format!("matrix: {{ lowering: '{passes}' }}");
    let chain = lowering("lds-args+llvm:function(sroa,harmless,miscompile,gvn)@plugin.so+llvm:dce");
    reduce(&chain, "", ["the pass llvm:function(", "miscompile, pass 3 of 4"]);
    assert!(code(&project).contains("fadd") && !code(&project).contains("mul"));

    let (unshrunk, named) = ("--toolchain idle", "miscompile, on sum");
    reduce(&lowering("llvm:default<O1>@plugin.so"), unshrunk, ["the pass llvm:default", named]);
    reduce("flags: -fpass-plugin=./plugin.so", unshrunk, ["clang's optimiser", named]);
}

#[test]
fn another_toolchain_is_the_one_that_is_reduced_and_the_result_stands_alone() {
    let project = sum("");
    let (opt, llc) = (our(Tool::Opt), our(Tool::Llc));
    let damage =
        format!("'{}' -S kernel.ll | sed s/fadd/fmul/ >bad && mv bad kernel.ll", opt.display());
    script(
        &project,
        "broken/llc",
        &format!("[ $1 = --version ] || {{ {damage}; }}\nexec '{}' \"$@\"", llc.display()),
    );
    let said = ["no optional pass", "broken/llc -mtriple", "--device emu --toolchain broken"];
    project
        .run(&format!("{REDUCE} --suite s.yaml --device emu --toolchain broken"))
        .expect(0, &said);
    assert!(!code(&project).contains("mul"));

    ["ones.bin", "sum.hip"].iter().for_each(|name| fs::remove_file(project.path(name)).unwrap());
    project.run(&format!("{CHECK} --device emu --toolchain broken")).expect(1, &["mismatch"]);
    project.run(&format!("{CHECK} --device emu")).expect(0, &[]);
}

#[test]
fn a_wrong_expectation_or_a_bad_source_is_put_down_to_the_source() {
    let project = sum("");
    let reduce = format!("{REDUCE} --suite s.yaml");
    project.write("sum.hip", SUM.replace("3 *", "4 *"));
    project.run(&reduce).expect(0, &["the front end or the source", "not shrunk"]);
    project.run(CHECK).expect(1, &["`count`"]);
    project.write("sum.hip", "nonsense");
    project.run(&reduce).expect(0, &["compile", "the front end or the source"]);
    assert!(!project.path("reduced/reduced.ll").exists());
    project.run(CHECK).expect(1, &["nonsense"]);
}

#[test]
fn nothing_is_written_for_a_case_that_passes_or_over_files_of_the_users() {
    let project = sum("");
    project.run(&format!("{REDUCE} --suite s.yaml")).expect(2, &["does not fail"]);
    project.run(&format!("{REDUCE} --suite s.yaml --filter none")).expect(2, &["no case matches"]);
    assert!(!project.path("reduced").exists());
    project.write("data/mine", "");
    project.run(&format!("{REDUCE} --suite s.yaml -o .")).expect(2, &["would replace ./data"]);
}

/// With an `llvm-reduce` that offers one candidate, and then never ends.
#[test]
fn the_best_result_is_kept_at_the_time_limit_and_on_an_interrupt() {
    let project = Project::new(&[]);
    let offer = "sed /volatile.*100/d input.ll >smaller.ll; echo smaller.ll >&3; read -r _ <&3";
    let done = project.path("offered");
    script(
        &project,
        "slow/llvm-reduce",
        &format!("{offer}; : >'{}'; exec sleep 600", done.display()),
    );
    let reduce = format!(
        "{REDUCE} --toolchain slow --suite field --device emu --filter 'addresses[gfx942,vendor,O2]'"
    );

    let child = project.command(&reduce).spawn().unwrap();
    wait_for(|| done.exists().then_some(()));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Finished::from(child.wait_with_output().unwrap()).expect(130, &["si-fold-operands", "check:"]);
    assert!(!code(&project).contains("i32 100"));
    project.run(&format!("{CHECK} --device emu")).expect(1, &["mismatch"]);

    let late = project.run(&format!("{reduce} --time 2"));
    assert!(late.text.contains("--time allows more") && late.code != Some(130), "{}", late.text);
}
