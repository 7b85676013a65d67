//! What AMD's waits and tagged fences complete before a bare barrier.

use lowering::OptLevel;
use results::Cause;

use crate::support::{Job, compile, target};

/// Whether `sync` orders LDS, and whether it orders global memory.
fn orders(name: &str, sync: &str) -> [bool; 2] {
    let source = format!(
        "KERNEL(int* global, int* is_global, int* out) {{
          __shared__ int lds[128];
          int* data = *is_global ? global : lds;
          data[threadIdx.x] = threadIdx.x;
          {sync};
          __builtin_amdgcn_s_barrier();
          out[threadIdx.x] = data[127 - threadIdx.x];
        }}"
    );
    let module = compile(&source, target(name), OptLevel::O0);
    [0, 1].map(|is_global| {
        let job = Job::new(1, 128).given("global", [0; 128]).given("is_global", [is_global]);
        let outcome = job.out(128).run(&module, target(name));
        outcome.inspect_err(|finding| assert_eq!(finding.cause, Cause::Race, "{finding}")).is_ok()
    })
}

#[test]
fn each_completes_only_its_own_space() {
    let fence = |tags| format!("__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\", {tags})");
    let wait = |count: u32| format!("__builtin_amdgcn_s_waitcnt({count})");
    let assembly = |text| format!("asm volatile(\"{text}\" :: \"n\"(0) : \"memory\")");
    for (name, sync, expected) in [
        ("gfx942", fence("\"local\""), [true, false]),
        ("gfx942", fence("\"global\""), [false, true]),
        ("gfx942", fence("\"global\", \"local\""), [true, true]),
        ("gfx942", wait(0xc07f), [true, false]),
        ("gfx942", wait(0x0f70), [false, true]),
        ("gfx942", assembly("s_waitcnt vmcnt(0) & lgkmcnt(%0) ; both"), [true, true]),
        ("gfx942", assembly("s_waitcnt lgkmcnt(1)\\n s_nop 0"), [false, false]),
        ("gfx1030", wait(0), [true, false]),
        ("gfx1100", wait(0xfc07), [true, false]),
        ("gfx1100", wait(0xfff7), [false, false]),
        ("gfx1100", assembly("s_waitcnt_vscnt null, 0x0"), [false, true]),
        ("gfx1200", assembly("s_wait_dscnt 0"), [true, false]),
    ] {
        assert_eq!(orders(name, &sync), expected, "{sync} on {name}");
    }
}

#[test]
fn dot_products() {
    let source = "typedef _Float16 Halves __attribute__((ext_vector_type(2)));
        typedef short Shorts __attribute__((ext_vector_type(2)));
        KERNEL(int* in, int* out) {
          out[0] = __builtin_amdgcn_sdot4(in[0], in[1], 100, false);
          out[1] = __builtin_amdgcn_udot4(in[0], in[1], 100, false);
          out[2] = __builtin_amdgcn_sdot8(in[0], in[1], 0, false);
          out[3] = __builtin_amdgcn_sdot2(*(Shorts*)&in[1], *(Shorts*)&in[1], 0x7fffff00, true);
          out[4] = __builtin_amdgcn_fdot2(Halves{2, 3}, Halves{_Float16(in[1] & 7), 5}, 1, false);
        }";
    let job = Job::new(1, 1).given("in", [0x0001_02ff, 0x0102_0304]).out(5);
    job.gives_on(&["gfx942"], source, [104, 1128, 4, i32::MAX, 24]);
}
