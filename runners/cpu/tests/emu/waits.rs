//! Missing waits, in assembly and in what LLVM compiles.

use results::Cause::Race;
use results::Finding;

use crate::support::{Job, assert_finding, compile, finds, gives, optimised, run};

/// Runs assembly in two waves. `%1` is each thread's address in LDS, `%2` that of a thread in the
/// other wave, `%3` and `%4` are the same in global memory, and `%5` is the buffer.
fn outcome(target: &str, assembly: &str) -> Result<Vec<i32>, Finding> {
    let source = format!(
        "KERNEL(int* data) {{
          __shared__ int cells[2 * warpSize];
          int result = 0, own = threadIdx.x, other = own ^ warpSize;
          cells[own] = data[own];
          __syncthreads();
          asm volatile(R\"({assembly})\" : \"+&v\"(result)
            : \"v\"((int)(long)(cells + own)), \"v\"((int)(long)(cells + other)), \"v\"(data + own),
              \"v\"(data + other), \"s\"(data), \"v\"(cells + own)
            : \"v20\", \"v21\", \"v22\", \"s20\", \"s21\", \"memory\");
          data[128 + own] = result;
        }}"
    );
    let threads = if target.starts_with("gfx9") { 128 } else { 64 };
    let source = source.replace("warpSize", &(threads / 2).to_string());
    run(&Job::new(1, threads).given("data", 0..256), &compile(&source, &optimised(target)))
}

/// Each case is right as it stands, and lacks the wait that is given once what is between `<` and
/// `>` is left out.
fn check(cases: &[(&str, &str, &str)]) {
    for &(target, assembly, wait) in cases {
        let assembly = assembly.replace("; ", "\n");
        let whole = outcome(target, &assembly.replace(['<', '>'], "\n"));
        assert_eq!(whole.err(), None, "{target}: {assembly}");
        let (before, rest) = assembly.split_once('<').unwrap();
        let cut = format!("{before}\n{}", rest.split_once('>').unwrap().1);
        assert_finding(&cut, outcome(target, &cut), Race, &[&format!("`{wait}`")]);
    }
}

#[test]
fn a_register_cannot_be_used_until_its_load_has_been_waited_for() {
    check(&[
        ("gfx942", "global_load_dword %0, %3, off <s_waitcnt vmcnt(0)>", "s_waitcnt vmcnt(0)"),
        (
            "gfx1100",
            "ds_load_b32 v20, %1 <s_waitcnt lgkmcnt(0)> v_mov_b32 v20, 1",
            "s_waitcnt lgkmcnt(0)",
        ),
        ("gfx1201", "s_load_b32 s20, %5, 0 <s_wait_kmcnt 0> v_mov_b32 %0, s20", "s_wait_kmcnt 0"),
        ("gfx1201", "ds_load_b32 %0, %1 <s_wait_loadcnt_dscnt 0x100>", "s_wait_dscnt 0"),
        ("gfx90a", "ds_bpermute_b32 %0, %1, %1 <s_waitcnt lgkmcnt(0)>", "s_waitcnt lgkmcnt(0)"),
        (
            "gfx90a",
            "s_memtime s[20:21] <s_waitcnt lgkmcnt(0)> v_mov_b32 %0, s21",
            "s_waitcnt lgkmcnt(0)",
        ),
        (
            "gfx1030",
            "global_atomic_add %0, %3, %1, off glc <s_waitcnt vmcnt(0)>",
            "s_waitcnt vmcnt(0)",
        ),
        (
            "gfx1100",
            "flat_load_b32 %0, %6; s_waitcnt vmcnt(0) <s_waitcnt lgkmcnt(0)>",
            "s_waitcnt lgkmcnt(0)",
        ),
    ]);
}

#[test]
fn a_count_completes_only_what_is_known_to_be_in_order() {
    let many = "ds_read_b32 v20, %1; ".repeat(14);
    check(&[
        (
            "gfx942",
            "ds_read_b32 %0, %1; ds_read_b32 v20, %1; s_waitcnt lgkmcnt(2) <s_waitcnt lgkmcnt(1)> v_not_b32 %0, %0",
            "s_waitcnt lgkmcnt(1)",
        ),
        (
            "gfx942",
            "ds_read_b32 %0, %1; s_load_dword s20, %5, 0; s_waitcnt lgkmcnt(1) <s_waitcnt lgkmcnt(0)> v_not_b32 %0, %0",
            "s_waitcnt lgkmcnt(0)",
        ),
        // Stores share the counter of loads on gfx9, and not later.
        (
            "gfx942",
            "global_load_dword %0, %3, off <global_store_dword %3, %1, off> s_waitcnt vmcnt(1); v_not_b32 %0, %0",
            "s_waitcnt vmcnt(0)",
        ),
        (
            "gfx1100",
            "global_load_b32 %0, %3, off; global_store_b32 %3, %1, off; s_waitcnt vmcnt(1) <s_waitcnt vmcnt(0)> v_not_b32 %0, %0",
            "s_waitcnt vmcnt(0)",
        ),
        // A counter that is full lets nothing start until the oldest operation is complete.
        (
            "gfx942",
            &format!("ds_read_b32 %0, %1; {many} <ds_read_b32 v20, %1> v_not_b32 %0, %0"),
            "s_waitcnt lgkmcnt(14)",
        ),
        // gfx12's loads may reach one register in either order.
        (
            "gfx1201",
            "global_load_b32 v20, %3, off <s_wait_loadcnt 0> global_load_b32 v20, %4, off; s_wait_loadcnt 0",
            "s_wait_loadcnt 0",
        ),
    ]);
}

#[test]
fn other_lanes_and_the_other_half_of_a_register_are_free() {
    for assembly in [
        "s_mov_b32 exec_lo, 1; ds_load_b32 %0, %1; s_mov_b32 exec_lo, -2; v_not_b32 %0, %0; s_mov_b32 exec_lo, -1",
        "ds_load_u16_d16_hi %0, %1; global_load_d16_b16 %0, %3, off",
        "global_load_b32 %0, %3, off; global_load_b32 %0, %4, off",
    ] {
        let assembly = format!("{}\ns_waitcnt 0", assembly.replace("; ", "\n"));
        assert_eq!(outcome("gfx1100", &assembly).err(), None, "{assembly}");
    }
}

#[test]
fn a_barrier_orders_only_the_stores_that_were_waited_for() {
    check(&[
        (
            "gfx942",
            "ds_write_b32 %1, %2 <s_waitcnt lgkmcnt(0)> s_barrier; ds_read_b32 %0, %2; s_waitcnt lgkmcnt(0)",
            "s_waitcnt lgkmcnt(0)",
        ),
        (
            "gfx1100",
            "global_store_b32 %3, %2, off <s_waitcnt_vscnt null, 0> s_barrier; global_load_b32 %0, %4, off; s_waitcnt vmcnt(0)",
            "s_waitcnt_vscnt null, 0",
        ),
        // A wait between the halves of a barrier is too late.
        (
            "gfx1201",
            "ds_store_b32 %1, %2 <s_wait_dscnt 0> s_barrier_signal -1; s_wait_dscnt 0; s_barrier_wait -1; ds_load_b32 %0, %2; s_wait_dscnt 0",
            "s_wait_dscnt 0",
        ),
    ]);
    // The waves of a workgroup on gfx9 share one cache, which keeps their accesses in order.
    let unwaited =
        "global_store_dword %3, %2, off\ns_barrier\nglobal_load_dword %0, %4, off\ns_waitcnt 0";
    assert_eq!(outcome("gfx942", unwaited).err(), None);
}

#[test]
fn a_load_to_lds_has_to_be_waited_for_even_by_its_own_wave() {
    let source = |count: u32| {
        format!(
            "typedef __attribute__((address_space(3))) void* Lds;
            KERNEL(int* in, int* out) {{
              __shared__ int rows[2][64];
              __builtin_amdgcn_global_load_lds(in + threadIdx.x, (Lds)rows[0], 4, 0, 0);
              __builtin_amdgcn_global_load_lds(in + 64 + threadIdx.x, (Lds)rows[1], 4, 0, 0);
              asm volatile(\"s_waitcnt vmcnt({count})\\nds_read_b32 %0, %1\\ns_waitcnt lgkmcnt(0)\"
                : \"=v\"(out[threadIdx.x]) : \"v\"((int)(long)&rows[0][63 - threadIdx.x]));
            }}"
        )
    };
    let job = Job::new(1, 64).given("in", 0..128).out(64);
    gives(&job, [optimised("gfx90a"), optimised("gfx942")], &source(1), (0..64).rev());
    finds(
        &job,
        [optimised("gfx942")],
        &source(2),
        Race,
        &["global_load_lds", "`s_waitcnt vmcnt(1)`"],
    );
}

#[test]
fn an_atomic_passes_on_only_the_stores_that_were_waited_for() {
    let source = |wait: &str| {
        format!(
            "KERNEL(int* flag, int* out) {{
              if (blockIdx.x == 0) {{
                out[0] = 7;
                asm volatile(\"{wait}\" ::: \"memory\");
                atomicAdd(flag, 1);
              }} else {{
                while (!__atomic_load_n(flag, __ATOMIC_ACQUIRE)) {{}}
                out[1] = out[0];
              }}
            }}"
        )
    };
    let job = Job::new(2, 1).given("flag", [0]).out(2);
    for (target, wait) in [("gfx90a", "s_waitcnt vmcnt(0)"), ("gfx1201", "s_wait_storecnt 0")] {
        gives(&job, [optimised(target)], &source(wait), [7, 7]);
        finds(&job, [optimised(target)], &source(""), Race, &[wait, "global_atomic_add"]);
    }
}
