//! Correct kernels give the right numbers and no finding.

use device::{Argument, Buffer, Start};
use results::Cause;

use crate::support::Job;

#[test]
fn tree_reduction_in_a_called_function() {
    let source = "
        __device__ __attribute__((noinline)) int sum(int value) {
          __shared__ int partial[256];
          partial[threadIdx.x] = value;
          __syncthreads();
          for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
            if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
            __syncthreads();
          }
          return partial[0];
        }
        KERNEL(const int* in, int* out) {
          int total = sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
          if (threadIdx.x == 0) out[blockIdx.x] = total;
        }";
    let sums = || (0..6).map(|block| (256 * block..256 * (block + 1)).sum());
    let job = Job::new(6, 256).given("in", 0..6 * 256).out(6);
    job.gives_on(&["gfx942", "gfx1100", "sm_90"], source, sums());
    job.with(|job| job.options.threads = 3).gives(source, sums());
}

#[test]
fn three_dimensional_launch() {
    let source = "KERNEL(int* out) {
          unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
          unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          out[block * 105 + thread] = block * 1000 + thread + gridDim.z + blockDim.z;
        }";
    Job::shaped([2, 3, 4], [7, 5, 3])
        .out(24 * 105)
        .gives(source, (0..24 * 105).map(|i| i / 105 * 1000 + i % 105 + 7));
}

#[test]
fn divergent_loops_switches_and_recursion() {
    let source = "
        __device__ __attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        KERNEL(int* out) {
          int t = threadIdx.x, steps = 0;
          for (int n = t + 1; n != 1; steps++) {
            if (n % 2) { n = 3 * n + 1; continue; }
            n /= 2;
            if (steps == 40) break;
          }
          switch (t % 5) {
            case 0: steps += 1000;
            case 1: steps += fib(t % 11); break;
            case 3: out[t] = -steps; return;
            default: steps *= 3;
          }
          out[t] = steps;
        }";
    fn fib(n: i32) -> i32 {
        if n < 2 { n } else { fib(n - 1) + fib(n - 2) }
    }
    let expected = (0..100).map(|t| {
        let (mut n, mut steps) = (t + 1, 0);
        while n != 1 && (n % 2 == 1 || steps != 40) {
            (n, steps) = (if n % 2 == 1 { 3 * n + 1 } else { n / 2 }, steps + 1);
        }
        [steps + 1000 + fib(t % 11), steps + fib(t % 11), 3 * steps, -steps, 3 * steps]
            [t as usize % 5]
    });
    Job::new(1, 100).out(100).gives(source, expected);
}

#[test]
fn virtual_calls_tables_and_structs_by_value() {
    let source = "
        struct Shape { __device__ virtual int area() const = 0; };
        struct Square : Shape { int side; __device__ Square(int s) : side(s) {} __device__ int area() const override { return side * side; } };
        struct Bar : Shape { int len; __device__ Bar(int l) : len(l) {} __device__ int area() const override { return 2 * len; } };
        struct Big { char tag; long long values[40]; };
        __device__ __attribute__((noinline)) Big bump(Big big, int at) { big.values[at] += big.tag; return big; }
        __device__ int negate(int x) { return -x; }
        __device__ int same(int x) { return x; }
        __device__ int (*table[2])(int) = {same, negate};
        struct Settings { short scale; int offsets[3]; };
        KERNEL(int* out, Settings settings) {
          int t = threadIdx.x;
          Square square(t); Bar bar(t);
          const Shape* shape = t % 3 ? (Shape*)&square : &bar;
          Big big = {7, {}};
          Big bumped = bump(big, t % 40);
          asm volatile(\"\" ::: \"memory\");
          out[t] = table[t % 2](shape->area()) * settings.scale + settings.offsets[t % 3] + bumped.values[t % 40] + big.values[t % 40];
        }";
    let settings = Argument {
        bytes: [5, 10, 20, 30].into_iter().flat_map(i32::to_le_bytes).collect(),
        pointers: Vec::new(),
    };
    let expected = (0..70).map(|t| {
        (if t % 3 == 0 { 2 * t } else { t * t }) * (1 - t % 2 * 2) * 5 + 10 * (t % 3 + 1) + 7
    });
    Job::new(1, 70)
        .out(70)
        .with(|job| job.launches[0].arguments.push(settings))
        .gives(source, expected);
}

#[test]
fn dynamic_lds_atomics_and_module_variables_across_launches() {
    let source = "
        __device__ int totals[4] = {100, 200, 300, 400};
        __constant__ int weights[4] = {1, 2, 3, 4};
        KERNEL() {
          extern __shared__ int bins[];
          extern __shared__ unsigned same_bins[];
          if (threadIdx.x < 4) bins[threadIdx.x] = 0;
          __syncthreads();
          atomicAdd(&bins[threadIdx.x % 4], weights[threadIdx.x % 4]);
          __syncthreads();
          if (threadIdx.x < 4) atomicAdd(&totals[threadIdx.x], same_bins[threadIdx.x]);
        }";
    let symbol = Some("totals".to_owned());
    let totals = Buffer {
        name: "totals".to_owned(),
        symbol,
        bytes: vec![0; 12],
        element_size: 4,
        start: Start::Initializer,
        read_back: Some(0..12),
        padding: Vec::new(),
    };
    let job = Job::new(5, 128).with(|job| {
        job.buffers.push(totals);
        job.launches[0].dynamic_lds = 16;
        job.launches.push(job.launches[0].clone());
        job.options.threads = 2;
    });
    job.gives(source, [420, 840, 1260]);
}

#[test]
fn block_copies_of_any_length_and_overlap() {
    let source = "KERNEL(int* out) {
          int t = threadIdx.x;
          char text[48];
          __builtin_memset(text, 1, sizeof text - t);
          for (int at = 0; at < t; at++) text[at] = at;
          __builtin_memmove(text + 3, text, t);
          __builtin_memmove(text, text + 1, t);
          int sum = 0;
          for (int at = 0; at < 24; at++) sum += text[at] * at;
          out[t] = sum;
        }";
    let expected = (0..20).map(|t| {
        let mut text: Vec<i32> = (0..24).map(|at| if at < t { at as i32 } else { 1 }).collect();
        text.copy_within(..t, 3);
        text.copy_within(1..=t, 0);
        text.iter().zip(0..).map(|(value, at)| value * at).sum()
    });
    Job::new(1, 20).out(20).gives(source, expected);
}

/// Whole waves run such a loop together, and have to part for whatever `STEP` does.
#[test]
fn waves_share_a_long_loop_until_they_differ() {
    let source = "KERNEL(int* table, int* out) {
          unsigned long long wide = threadIdx.x;
          int sum = 0;
          for (int i = 0; i < 700; i++) {
            wide = wide * 3 + table[i % 8];
            sum += wide >> 59;
            STEP;
          }
          out[threadIdx.x] = sum;
        }";
    let job = Job::new(1, 330).given("table", 0..8).out(330);
    let sum = |thread: u64, rounds: u64| {
        let round = |(wide, sum): (u64, i32), i: u64| {
            let wide = wide.wrapping_mul(3).wrapping_add(i % 8);
            (wide, sum + (wide >> 59) as i32)
        };
        (0..rounds).fold((thread, 0), round).1
    };
    let leaves = source.replace("STEP", "if (i == 300 + threadIdx.x / 3) break");
    job.gives(&leaves, (0..330).map(|thread| sum(thread, 301 + thread / 3)));
    let shifts_too_far =
        source.replace("STEP", "sum += table[4] << table[i == 500 & threadIdx.x == 99] + 31");
    job.finds(&shifts_too_far, Cause::Uninitialized, &["element 99", "a shift by"]);
    let overruns = source.replace("STEP", "sum += table[i / 80]");
    job.finds(&overruns, Cause::OutOfBounds, &["`table` at byte 32"]);
}
