//! Bounds, barriers, traps, limits and what `sim` refuses.

use std::time::Instant;

use device::{Buffer, Start};
use lowering::OptLevel;
use results::Cause::{Barrier, Fault, OutOfBounds, Timeout, Unsupported};

use crate::support::{Job, assert_finding, compile, load, target};

#[test]
fn overrun_into_a_neighbouring_lds_array() {
    let source = "KERNEL(int* out) {
          __shared__ int first[64], second[64];
          first[threadIdx.x] = second[threadIdx.x] = threadIdx.x;
          __syncthreads();
          out[threadIdx.x] = first[threadIdx.x + STEP] + second[63 - threadIdx.x];
        }";
    let job = Job::new(1, 64).out(64);
    job.finds(
        &source.replace("STEP", "1"),
        OutOfBounds,
        &[
            "thread 63 of workgroup 0",
            "k.hip:5",
            "first` at byte 256 (element 64)",
            "has 256 bytes",
        ],
    );
    job.finds(&source.replace("+ STEP", "- 1"), OutOfBounds, &["thread 0 ", "first`"]);
    // Variables are a megabyte apart.
    job.finds(&source.replace("STEP", "(blockDim.x << 12)"), OutOfBounds, &["far outside"]);
    job.gives(&source.replace("STEP", "0"), [63; 64]);
}

#[test]
fn overrun_of_a_buffer_a_stack_slot_and_dynamic_lds() {
    let buffer = "KERNEL(int* out) { out[blockIdx.x * 32 + threadIdx.x] = 1; }";
    Job::new(2, 32).out(63).finds(
        buffer,
        OutOfBounds,
        &["thread 31 of workgroup 1 writes 4 bytes", "`out` at byte 252 (element 63)"],
    );
    let stack = "KERNEL(const int* in, int* out) {
          volatile int values[40], neighbour[40];
          for (int at = 0; at < 40; at++) values[at] = neighbour[at] = at;
          out[0] = values[in[0]] + neighbour[in[0] / 2];
        }";
    Job::new(1, 1).given("in", [40]).out(1).finds(
        stack,
        OutOfBounds,
        &["local variable", "at byte 160", "k.hip:4"],
    );
    Job::new(1, 1).given("in", [39]).out(1).gives(stack, [58]);
    let dynamic = "KERNEL(int* out) { extern __shared__ volatile int all[]; all[threadIdx.x] = 2; out[threadIdx.x] = all[threadIdx.x]; }";
    let job = |bytes| Job::new(1, 8).out(8).with(|job| job.launches[0].dynamic_lds = bytes);
    job(28).finds(dynamic, OutOfBounds, &["thread 7 ", "`all` at byte 28"]);
    job(1 << 20).finds(dynamic, Fault, &["1048576 dynamic bytes"]);
    job(32).gives(dynamic, [2; 8]);
}

#[test]
fn misaligned_and_null_accesses() {
    let source =
        "KERNEL(const int* in, int* out) { out[0] = *(const int*)((const char*)in + in[0]); }";
    Job::new(1, 1).given("in", [2, 9]).out(1).finds(
        source,
        OutOfBounds,
        &["misaligned", "`in` at byte 2", "multiple of 4"],
    );
    Job::new(1, 1).given("in", [4, 9]).out(1).gives(source, [9]);
    let packed = "struct __attribute__((packed)) P { char c; int i; }; KERNEL(const P* in, int* out) { out[0] = in->i; }";
    Job::new(1, 1).given("in", [0x0403_0201, 5]).out(1).gives(packed, [0x0504_0302]);
    Job::new(1, 1).given("in", [0, 0]).finds(
        "KERNEL(int** in) { in[0][3] = 1; }",
        OutOfBounds,
        &["null pointer, at byte 12"],
    );
}

#[test]
fn lanes_that_skip_a_barrier_without_exiting() {
    let source = "KERNEL(int* out) {
          if (threadIdx.x < LIMIT) __syncthreads();
          out[threadIdx.x] = 1;
        }";
    for name in ["gfx942", "sm_90"] {
        let run = |limit| {
            Job::new(1, 128).out(128).run(
                &compile(&source.replace("LIMIT", limit), target(name), OptLevel::O0),
                target(name),
            )
        };
        assert_finding(
            name,
            run("16"),
            Barrier,
            &["thread 0 of workgroup 0 waits at the barrier at k.hip:2", "thread 16 ", "k.hip:3"],
        );
        assert_eq!(run("64"), Ok(vec![1; 128]), "whole waves may skip it");
    }
}

#[test]
fn lanes_at_two_barriers() {
    let source = "
        template <int N> __device__ __attribute__((noinline)) int wait() { __syncthreads(); return N; }
        __device__ int (*ways[2])() = {wait<1>, wait<2>};
        KERNEL(int* out) { out[threadIdx.x] = ways[threadIdx.x / SPAN % 2](); }";
    let job = Job::new(1, 128).out(128);
    job.finds(&source.replace("SPAN", "8"), Barrier, &["k.hip:2, called at k.hip:4"]);
    job.gives(&source.replace("SPAN", "64"), (0..128).map(|t| 1 + t / 64));
}

#[test]
fn threads_that_exit_have_arrived() {
    let source = "KERNEL(int* out) {
          __shared__ int values[100];
          for (int round = 0; round < 3; round++) {
            if (threadIdx.x >= 90 - 20 * round) { out[threadIdx.x] = round; return; }
            if (round == 0) values[threadIdx.x] = threadIdx.x;
            __syncthreads();
          }
          out[threadIdx.x] = values[89 - threadIdx.x];
        }";
    Job::new(1, 100)
        .out(100)
        .gives(source, (0..100).map(|t| if t < 50 { 89 - t } else { (109 - t) / 20 }));
}

#[test]
fn traps_and_division_by_zero() {
    let job = |word| Job::new(1, 4).given("in", [1, 1, word, 1]).out(4);
    let trap = "KERNEL(const int* in, int* out) { if (in[threadIdx.x] == 0) __trap();\n out[threadIdx.x] = 3; }";
    job(0).finds(trap, Fault, &["thread 2 of workgroup 0 traps"]);
    job(1).gives(trap, [3; 4]);
    let divide = "KERNEL(const int* in, int* out) { out[threadIdx.x] = 12 / in[threadIdx.x]; }";
    job(0).finds(divide, Fault, &["thread 2 ", "divides by zero at k.hip:1"]);
    job(-4).gives(divide, [12, 12, -3, 12]);
}

#[test]
fn recursion_past_the_stack() {
    let source = "
        __device__ __attribute__((noinline)) int depth(int n) { volatile int kept = n; return n ? depth(n - 1) + kept : 0; }
        KERNEL(const int* in, int* out) { out[0] = depth(in[0]); }";
    Job::new(1, 1).given("in", [-1]).out(1).finds(
        source,
        Fault,
        &["overflows its stack of 4096 bytes"],
    );
    Job::new(1, 1).given("in", [20]).out(1).gives(source, [210]);
}

#[test]
fn a_kernel_that_never_ends_says_where_it_is() {
    let source = "KERNEL(int* flag) {
          if (threadIdx.x < 64) while (atomicAdd(flag, 0) == 0) {}
          __syncthreads();
        }";
    let (target, mut job) = (target("gfx942"), Job::new(1, 128).given("flag", [0]));
    let module = compile(source, target, OptLevel::O0);
    job.options.deadline = Some(Instant::now());
    assert_finding(
        "gfx942",
        job.run(&module, target),
        Timeout,
        &["workgroup 0", "wave 0 running at k.hip:2", "wave 1 waiting at the barrier at k.hip:3"],
    );
}

#[test]
fn launches_that_a_gpu_refuses() {
    let source = "extern \"C\" __global__ void __launch_bounds__(64) k(int* out) { out[0] = 1; }";
    Job::new(1, 65).out(1).finds(source, Fault, &["launch bound of 64"]);
    let (target, job) = (target("sm_90"), Job::new(1, 1).out(1));
    let module = compile(source, target, OptLevel::O2);
    let refusal = |change: fn(&mut Job), kind, phrase| {
        assert_finding("sm_90", job.clone().with(change).run(&module, target), kind, &[phrase])
    };
    refusal(|job| job.launches[0].block = [1, 0, 1], Fault, "1 to 1024 threads");
    refusal(|job| job.launches[0].grid = [u32::MAX; 3], Fault, "cannot be launched");
    refusal(
        |job| job.launches[0].grid = [u32::MAX, u32::MAX, 1],
        Unsupported,
        "more than can be checked",
    );
    refusal(|job| job.launches[0].kernel.push('2'), Fault, "no kernel `k2`");
    refusal(|job| job.launches[0].arguments.clear(), Fault, "do not fit");
    refusal(
        |job| {
            job.buffers[0] = Buffer {
                symbol: Some("gone".to_owned()),
                start: Start::Initializer,
                ..job.buffers[0].clone()
            }
        },
        Fault,
        "`gone`",
    );
}

#[test]
fn only_reaching_something_unsupported_is_a_finding() {
    let source = "extern \"C\" __device__ int elsewhere();
        KERNEL(const int* in, int* out) {
          if (in[0] == 1) asm volatile(\"mystery 1;\");
          out[0] = in[0] == 2 ? elsewhere() : 5;
        }";
    let job = |word| Job::new(1, 1).given("in", [word]).out(1);
    job(0).gives(source, [5]);
    job(1).finds(source, Unsupported, &["`mystery", "k.hip:3"]);
    job(2).finds(source, Unsupported, &["`elsewhere`"]);
}

#[test]
fn lds_that_needs_a_loader_is_unsupported() {
    let run = |globals: &str, body: &str| {
        let ir = format!(
            "{globals}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %out) {{\n{body}\nstore i32 %v, ptr addrspace(1) %out\nret void\n}}"
        );
        Job::new(1, 1).out(1).run(&load(ir.as_bytes(), target("gfx942")), target("gfx942"))
    };
    let initialised =
        run("@tally = addrspace(3) global i32 0", "%v = load i32, ptr addrspace(3) @tally");
    assert_finding("initialised", initialised, Unsupported, &["`tally`"]);
    let table = "@cell = addrspace(3) global i32 poison\n@table = addrspace(4) constant ptr addrspace(3) @cell";
    assert_finding(
        "table",
        run(table, "%v = load i32, ptr addrspace(4) @table"),
        Unsupported,
        &["`table`", "`cell`"],
    );
    assert_eq!(run(table, "%v = add i32 2, 3"), Ok(vec![5]));
}
