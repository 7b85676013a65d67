//! Undefined values are a finding where they matter, and nowhere else.

use lowering::OptLevel;
use results::Cause::Uninitialized;

use crate::support::{BOTH, Job, assert_finding, compile, load, target};

#[test]
fn lds_that_reaches_a_result_a_branch_or_an_address() {
    let source = |statement: &str| {
        format!(
            "KERNEL(int* out) {{
              __shared__ int values[64];
              if (threadIdx.x != 40) values[threadIdx.x] = 0;
              __syncthreads();
              int value = values[63 - threadIdx.x];
              {statement};
            }}"
        )
    };
    let (job, read) = (
        Job::new(1, 64).given("out", [7; 64]),
        "read at k.hip:5 from `k::values` at byte 160 (element 40)",
    );
    job.finds(
        &source("out[threadIdx.x] = value + 1"),
        Uninitialized,
        &["`out` at byte 92 (element 23)", "thread 23 ", "k.hip:6", read],
    );
    job.finds(
        &source("if (value) out[0] = 1"),
        Uninitialized,
        &["thread 23 of workgroup 0 branches on", "k.hip:6", read],
    );
    job.finds(
        &source("out[threadIdx.x + value] = 1"),
        Uninitialized,
        &["computes an address", read],
    );
    job.gives(&source("out[threadIdx.x] = threadIdx.x == 23 ? 0 : value"), [0; 64]);
    job.gives(&source("out[threadIdx.x] = value & (threadIdx.x == 23 ? 0 : ~0)"), [0; 64]);
}

#[test]
fn lds_does_not_carry_over_between_workgroups() {
    let source = "KERNEL(int* out) { __shared__ volatile int kept; if (blockIdx.x == 0) kept = 5; out[blockIdx.x] = kept; }";
    Job::new(2, 1).out(2).finds(source, Uninitialized, &["element 1", "kept`"]);
}

#[test]
fn output_that_is_not_written_or_is_added_to() {
    Job::new(1, 9).out(10).finds(
        "KERNEL(int* out) { out[threadIdx.x] = 0; }",
        Uninitialized,
        &["`out` at byte 36 (element 9)", "no thread stored"],
    );
    Job::new(1, 9).out(1).finds(
        "KERNEL(int* out) { atomicAdd(out, 1); }",
        Uninitialized,
        &["`out` at byte 0"],
    );
    Job::new(1, 9).out(1).gives("KERNEL(int* out) { atomicExch(out, 1); }", [1]);
}

#[test]
fn local_variables_and_arrays() {
    let source = "KERNEL(const int* in, int* out) {
          int scalar, array[8];
          if (in[0]) scalar = 1;
          for (int at = 0; at < in[1]; at++) array[at] = at;
          out[0] = scalar + array[5];
        }";
    for name in BOTH {
        let module = compile(source, target(name), OptLevel::O0);
        let run =
            |words: [i32; 2]| Job::new(1, 1).given("in", words).out(1).run(&module, target(name));
        assert_finding(name, run([0, 8]), Uninitialized, &["`scalar` of `k`, which was never set"]);
        assert_finding(name, run([1, 5]), Uninitialized, &["`array` of `k` at byte 20", "k.hip:5"]);
        assert_eq!(run([1, 6]), Ok(vec![6]));
    }
}

#[test]
fn bit_fields_and_padding_are_not_reported() {
    let source = "
        struct Padded { char tag; int value; };
        struct Flags { unsigned low : 3, unset : 9; int high : 5; };
        __device__ __attribute__((noinline)) Padded make(int t) { Padded made; made.tag = 1; made.value = t; return made; }
        KERNEL(int* out) {
          __shared__ Padded padded[32];
          __shared__ Flags flags[32];
          int t = threadIdx.x;
          padded[t] = make(t);
          flags[t].low = 5;
          flags[t].high = -3;
          __syncthreads();
          Padded copy = padded[31 - t];
          Flags read = flags[31 - t];
          out[t] = 0;
          if (read.low == 5 && read.high < 0 && copy.tag) out[t] = copy.value + read.FIELD;
        }";
    Job::new(1, 32).out(32).gives(&source.replace("FIELD", "high"), (0..32).map(|t| 28 - t));
    Job::new(1, 32).out(32).finds(&source.replace("FIELD", "unset"), Uninitialized, &["flags`"]);
}

#[test]
fn literal_poison_counts_until_it_is_frozen_or_dropped() {
    let run = |body: &str| {
        let ir = format!(
            "define ptx_kernel void @k(ptr %out) {{\n{body}\nstore i32 %v, ptr %out\nret void\n}}"
        );
        Job::new(1, 1).out(1).run(&load(ir.as_bytes(), target("sm_90")), target("sm_90"))
    };
    let pair = "%pair = insertelement <2 x i32> poison, i32 9, i32 0\n%wide = bitcast <2 x i32> %pair to i64\n";
    assert_eq!(run(&format!("{pair}%v = trunc i64 %wide to i32")), Ok(vec![9]));
    let high = format!("{pair}%top = lshr i64 %wide, 32\n%high = trunc i64 %top to i32\n");
    assert_finding(
        "sm_90",
        run(&format!("{high}%v = add i32 %high, 1")),
        Uninitialized,
        &["`poison` in `k`"],
    );
    assert_eq!(
        run(&format!("{high}%some = freeze i32 %high\n%v = sub i32 %some, %some")),
        Ok(vec![0])
    );
}

#[test]
fn signed_overflow_and_oversized_shifts_are_undefined() {
    let source = |result: &str| format!("KERNEL(int* in, int* out) {{\n *out = {result}; }}");
    let job = Job::new(1, 1).given("in", [i32::MAX, 32, 0, -5]).out(1);
    for overflow in ["in[0] + in[1]", "in[3] - in[0]", "in[0] * in[1]"] {
        let divided = source(&format!("({{ int result = {overflow}; result / in[3]; }})"));
        job.finds(&divided, Uninitialized, &["a signed overflow at k.hip:2"]);
    }
    job.finds(&source("(1u << in[1]) - 1"), Uninitialized, &["a shift by"]);
    job.gives(&source("in[0] * in[1]"), [-32]);
    job.gives(&source("unsigned(in[0]) << in[2] | unsigned(in[0]) >> (32 - in[2])"), [i32::MAX]);
    let unchecked = job.with(|job| job.options.check_races = false);
    unchecked.gives(&source("in[0] * in[1] / in[3]"), [6]);
}
