//! Faults that only machine code has, and AMD's machine code as a source.

use lowering::Tool;
use results::Cause;

use crate::support::Project;
use crate::toolchains::{LLVM_19, our, script};
use crate::verdicts::swap_suite;

#[test]
fn a_miscompilation_shows_on_every_generation() {
    let suite = "
matrix: { target: [gfx906, gfx908, gfx942, gfx1030, gfx1101, gfx1102, gfx1151, gfx1200, sm_80, sm_90] }
tests:
  - name: add
    source: add.hip
    kernel: add
    launch: { grid: 1, block: 1 }
    args: [{ name: out, type: i32, len: 1, expect: 12 }, { type: i32, value: 7 }, { type: i32, value: 5 }]";
    let source = "__global__ void add(int* out, int a, int b) { *out = a + b; }";
    let project = Project::new(&[("s.yaml", suite), ("add.hip", source)]);
    let (opt, llc) = (our(Tool::Opt), our(Tool::Llc));
    let body = format!(
        "for file; do case $file in *.ll|*.bc)
           {opt:?} -S $file | sed -E 's/= add( nuw)?( nsw)? i32/= sub i32/' > changed && mv changed $file
         esac; done
         exec {llc:?} \"$@\""
    );
    script(&project, "broken/llc", &body);
    let (finished, cases) = project.results("--suite s.yaml --toolchain broken");
    finished.expect(1, &["10 fail"]);
    assert!(cases.iter().all(|case| case.cause == Some(Cause::Mismatch)), "{}", finished.text);
}

#[test]
fn llvm_19_folds_an_offset_that_takes_a_flat_address_out_of_its_aperture() {
    let suite = format!(
        "
toolchains: {{ old: {{ folder: {LLVM_19} }} }}
matrix: {{ target: gfx1100, toolchain: [default, old] }}
tests:
  - name: reverse
    source: reverse.hip
    kernel: reverse
    launch: {{ grid: 1, block: 4 }}
    args:
      - {{ name: in, type: f32, len: 4, init: i + 1 }}
      - {{ name: out, type: f32, len: 4, expect: [8, 6, 4, 2] }}
      - {{ type: i32, value: 1 }}
    xfail: [{{ when: {{ toolchain: old }}, cause: out-of-bounds, message: aperture, reason: folded }}]"
    );
    let source = "
        __device__ __attribute__((noinline)) float mirrored(const float* p, int k) { return p[3 - k]; }
        __global__ void reverse(const float* in, float* out, int is_shared) {
          __shared__ float four[4];
          four[threadIdx.x] = 2 * in[threadIdx.x];
          __syncthreads();
          out[threadIdx.x] = mirrored(is_shared ? four : in, threadIdx.x);
        }";
    let project = Project::new(&[("s.yaml", &suite), ("reverse.hip", source)]);
    project.run("--suite s.yaml").expect(0, &["1 pass, 1 xfail"]);
}

const SWAP: &str = "
    __global__ void swap(int* data) {
      __shared__ int cells[128];
      cells[threadIdx.x] = data[threadIdx.x];
      BARRIER;
      data[threadIdx.x] = cells[127 - threadIdx.x];
    }";

#[test]
fn assembly_fails_without_any_one_of_its_waits() {
    let source = SWAP.replace("BARRIER", "__syncthreads()");
    let project =
        Project::new(&[("s.yaml", &swap_suite("gfx942", "swap.s")), ("swap.hip", &source)]);
    project.run("lower swap.hip --target gfx942 --emit asm -o swap.s").expect(0, &[]);
    project.run("--suite s.yaml").expect(0, &["1 pass"]);
    let assembly = project.read("swap.s");
    let waits: Vec<_> = assembly.match_indices("s_waitcnt").map(|(at, _)| at).collect();
    assert_eq!(waits.len(), 4, "{assembly}");
    for at in waits {
        project.write("swap.s", format!("{};{}", &assembly[..at], &assembly[at..]));
        let wait = assembly[at..].lines().next().unwrap();
        project.run("--suite s.yaml").expect(1, &["race", &format!("`{wait}`")]);
    }
}

#[test]
fn emu_is_the_race_check_of_assembly_that_sim_cannot_run() {
    let project = Project::new(&[("s.yaml", &swap_suite("gfx942", "swap.hip"))]);
    for (barrier, code, verdict) in [("s_barrier", 0, "1 pass"), ("s_nop 0", 1, "race on LDS")] {
        let assembly = format!(
            r#"asm volatile("v_swap_b32 v9, v9\ns_waitcnt 0\n{barrier}" ::: "v9", "memory")"#
        );
        project.write("swap.hip", SWAP.replace("BARRIER", &assembly));
        project.run("--suite s.yaml").expect(code, &[verdict]);
    }
}
