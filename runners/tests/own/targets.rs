//! Target ids, and what is believed of `ptxas`.

use lowering::{Build, Lowering, OptLevel, Source, Tool, Toolchain};
use results::Cause;

use crate::support::Project;
use crate::toolchains::script;
use crate::verdicts::{PASS, SKIP, all_pass, fail, verdicts};

const SOURCE: &str = "
__global__ void k(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}";

fn project(heading: &str) -> Project {
    let test = "tests: { name: k, source: k.hip, kernel: k, launch: { grid: 1, block: 64 },
                         args: { type: i32, len: 64, expect: 63 - i } }";
    Project::new(&[("k.hip", SOURCE), ("suite.yaml", &format!("{heading}\n{test}"))])
}

/// Makes `changed` a toolchain whose `ptxas` is `body`, in which `$real` is the real one.
fn change_ptxas(project: &Project, body: &str) {
    let real = Toolchain::find(None).path(Tool::Ptxas).unwrap().display().to_string();
    script(project, "changed/ptxas", &format!("real={real}\n{body}"));
}

#[test]
fn a_target_ids_modes_reach_the_code_object() {
    let project = project(
        "matrix: { target: ['gfx90a:xnack+', 'gfx90a:xnack-:sramecc+'], exclude: { target: gfx90a, opt: O0 } }",
    );
    let cases = all_pass(&project, "--opt O0,O2", 2);
    assert_eq!(cases[1].id, "suite/k[gfx90a:sramecc+:xnack-,vendor,O2]");

    // IR that was written for no mode in particular.
    let (toolchain, source) = (Toolchain::find(None), Source::new(project.path("k.hip")));
    let ir = toolchain.front_end(&source, "gfx90a".parse().unwrap(), OptLevel::O2, None).unwrap();
    // Two bits each for xnack and sramecc in `e_flags`: 1 is either, 2 is off and 3 is on.
    for (id, modes) in
        [("gfx90a", 0b0101), ("gfx90a:xnack+", 0b0111), ("gfx90a:sramecc+:xnack-", 0b1110)]
    {
        let build = Build::new(id.parse().unwrap(), Lowering::default());
        assert_eq!(
            toolchain.build(&ir, "k.hip", &build).unwrap().binary.unwrap()[49],
            modes,
            "{id}"
        );
    }
}

#[test]
fn a_figure_that_ptxas_does_not_give_is_not_zero() {
    let project = project("matrix: { target: [sm_80, sm_90] }");
    for edit in ["s/bytes smem/bytes of shared/", "/Used/d"] {
        change_ptxas(&project, &format!("$real \"$@\" 2>&1 | sed '{edit}' >&2"));
        assert_eq!(verdicts(&project, "--toolchain changed"), [fail(Cause::Crash); 2], "{edit}");
    }
}

#[test]
fn zero_bytes_do_not_agree_with_a_plan_for_more() {
    let project = project("matrix: { target: sm_90, lowering: full }");
    change_ptxas(&project, "$real \"$@\" 2>&1 | sed 's/256 bytes smem/0 bytes smem/' >&2");
    assert_eq!(verdicts(&project, "--toolchain changed"), [fail(Cause::Lds)]);
}

#[test]
fn a_target_that_ptxas_has_dropped_runs_and_one_that_is_too_new_is_skipped() {
    let project = project("matrix: { target: [sm_70, sm_120] }");
    assert_eq!(all_pass(&project, "", 2)[0].lds.reported, Some(256));
    change_ptxas(&project, "exec $real $(echo \"$@\" | sed s/sm_120/sm_999/)");
    assert_eq!(verdicts(&project, "--toolchain changed"), [PASS, SKIP]);
}

#[test]
fn the_nvcc_baseline_leaves_ptxas_at_its_own_level() {
    let project =
        project("toolchains: { nvcc: { compiler: nvcc } }\nmatrix: { target: sm_90, opt: O0 }");
    change_ptxas(
        &project,
        &format!("echo \"$@\" >>{}\nexec $real \"$@\"", project.path("calls").display()),
    );
    verdicts(&project, "--toolchain changed");
    let calls = project.read("calls");
    assert!(calls.contains("-O3") && !calls.contains("-O0"), "{calls}");
}
