//! Races and undefined values in machine code, with and without the IR that it came from.

use lowering::{Artifact, Build, OptLevel, Source};
use results::Cause::{self, Race, Uninitialized};

use crate::support::{Job, assert_finding, compile, compile_file, optimised, run, vendor};

fn builds() -> [Build; 4] {
    let unoptimised = vendor("gfx1030".parse().unwrap(), OptLevel::O0);
    [optimised("gfx90a"), optimised("gfx942"), optimised("gfx1201"), unoptimised]
}

/// The code with its IR, and as if it came from another compiler.
fn both_ways(source: &str, build: &Build) -> [Artifact; 2] {
    let artifact = compile(source, build);
    [Artifact { bitcode: Vec::new(), ..artifact.clone() }, artifact]
}

#[track_caller]
fn passes(job: &Job, source: &str) {
    for build in builds() {
        for artifact in both_ways(source, &build) {
            let label = format!("{} with {} bytes of IR", build.target, artifact.bitcode.len());
            assert_eq!(run(job, &artifact).err(), None, "{label}");
        }
    }
}

#[track_caller]
fn fails(job: &Job, source: &str, cause: Cause, phrases: &[&str]) {
    for build in builds() {
        for artifact in both_ways(source, &build) {
            assert_finding(build.target.name(), run(job, &artifact), cause, phrases);
        }
    }
}

#[test]
fn a_missing_barrier_is_a_race_in_either_order_of_the_waves() {
    let source = "
        KERNEL(int* out) {
          __shared__ int cell;
          if (threadIdx.x == 0) cell = 7;
          asm volatile(\"\" ::: \"memory\");
          out[threadIdx.x] = 3 * cell;
        }";
    for seed in 0..3 {
        let job = Job::new(1, 128).out(128).with(|job| job.options.seed = seed);
        fails(
            &job,
            source,
            Race,
            &["race on LDS at byte 0", "thread 0 of workgroup 0 writes it", "stores the value"],
        );
    }
}

#[test]
fn workgroups_race_on_buffers_and_variables() {
    let job = Job::new(2, 1).out(1);
    fails(
        &job,
        "KERNEL(int* out) { *out = blockIdx.x; }",
        Race,
        &["`out` at byte 0", "workgroup 1"],
    );
    let source = "__device__ int total[4]; KERNEL(int* out) { if (++total[2] == 1) *out = 1; }";
    fails(&job, source, Race, &["`total` at byte 8"]);
}

#[test]
fn lanes_of_one_store_race_only_if_their_values_differ() {
    let job = Job::new(1, 8).out(4);
    fails(&job, "KERNEL(int* out) { out[threadIdx.x / 2] = threadIdx.x; }", Race, &["thread 1 of"]);
    passes(&job, "KERNEL(int* out) { out[threadIdx.x / 2] = threadIdx.x / 2; }");
}

#[test]
fn a_load_whose_value_is_masked_out_raises_nothing() {
    // Each thread reads a cell that is being written, and one that never is, and keeps neither.
    let source = |mask: &str| {
        format!(
            "KERNEL(int* zero, int* out) {{
              __shared__ int cells[256];
              cells[threadIdx.x] = threadIdx.x;
              asm volatile(\"\" ::: \"memory\");
              int racy = cells[threadIdx.x ^ 64], unset = cells[128 + threadIdx.x];
              asm volatile(\"\" : \"+v\"(racy), \"+v\"(unset));
              out[threadIdx.x] = ({mask} & *zero | racy * *zero) + (*zero & unset > 5 ? racy : 1);
            }}"
        )
    };
    let job = |zero| Job::new(1, 128).given("zero", [zero]).out(128);
    passes(&job(0), &source("unset"));
    fails(&job(2), &source("0"), Race, &["stores the value"]);
}

#[test]
fn undefined_memory_is_followed_to_a_branch_an_address_or_a_result() {
    let source = |statement: &str| {
        format!(
            "KERNEL(int* out) {{
              __shared__ struct {{ short set, unset; }} cells[64];
              cells[threadIdx.x].set = 1;
              __syncthreads();
              int word = ((volatile int*)cells)[threadIdx.x ^ 1];
              out[threadIdx.x] = 0;
              {statement};
            }}"
        )
    };
    let job = Job::new(1, 64).out(64);
    passes(&job, &source("if ((word & 0xffff) == 1) out[threadIdx.x] = word << 16"));
    for (statement, phrase) in [
        ("if (word == 0x12340001) __builtin_trap()", "branches on an undefined value"),
        ("out[threadIdx.x] = out[word >> 31 & 1]", "makes an address of an undefined value"),
        ("out[threadIdx.x] = word * 0.5f", "stored an undefined value"),
    ] {
        fails(&job, &source(statement), Uninitialized, &[phrase, "from LDS at byte"]);
    }
}

#[test]
fn flags_and_locks_order_data_though_their_accesses_look_plain() {
    let flag = |declaration: &str, scope: &str, sender: &str| {
        format!(
            "__device__ int global[2];
            KERNEL(int* out) {{
              {declaration}
              if ({sender}) {{
                cells[0] = 7;
                __hip_atomic_store(cells + 1, 1, __ATOMIC_RELEASE, {scope});
              }} else if (threadIdx.x == 0) {{
                while (!__hip_atomic_load(cells + 1, __ATOMIC_ACQUIRE, {scope})) {{}}
                *out = cells[0];
              }}
            }}"
        )
    };
    let in_lds = "__shared__ int cells[2]; if (!threadIdx.x) cells[1] = 0; __syncthreads();";
    passes(
        &Job::new(1, 128).out(1),
        &flag(in_lds, "__HIP_MEMORY_SCOPE_WORKGROUP", "threadIdx.x == 64"),
    );
    passes(
        &Job::new(2, 1).out(1),
        &flag("int* cells = global;", "__HIP_MEMORY_SCOPE_AGENT", "blockIdx.x"),
    );
    let lock = "
        KERNEL(int* lock, int* total) {
          while (atomicCAS(lock, 0, 1)) {}
          __threadfence();
          ++*total;
          __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
        }";
    let job = Job::new(4, 1).given("lock", [0]).given("total", [0]);
    passes(&job, lock);
    fails(
        &job,
        &lock.replace("__threadfence();", "asm volatile(\"\" ::: \"memory\");"),
        Race,
        &["`total`"],
    );
}

#[test]
fn atomics_that_the_back_end_builds_from_loops_do_not_race() {
    let source = "
        KERNEL(unsigned char* bytes, float* most) {
          __atomic_fetch_add(bytes, 1, __ATOMIC_RELAXED);
          __atomic_fetch_nand((int*)most + 1, 5, __ATOMIC_RELAXED);
          if (blockIdx.x == 1 && threadIdx.x == 0) bytes[1] = 9;
        }";
    passes(&Job::new(2, 128).given("bytes", [0]).given("most", [0, 0]), source);
}

#[test]
fn without_race_checks_only_missing_waits_are_left() {
    let job = Job::new(2, 1).out(1).with(|job| job.options.check_races = false);
    let racy = compile("KERNEL(int* out) { *out = blockIdx.x; }", &optimised("gfx942"));
    assert_eq!(run(&job, &racy), Ok(vec![1]));
    let hasty =
        r#"KERNEL(int* out) { asm("global_load_dword %0, %1, off" : "=v"(*out) : "v"(out)); }"#;
    assert_finding("gfx942", run(&job, &compile(hasty, &optimised("gfx942"))), Race, &["vmcnt(0)"]);
}

#[test]
fn guards_and_volatile_flags_pass_as_they_do_on_sim() {
    let guard = "KERNEL(int* most) {
        int own = blockIdx.x * 200 + threadIdx.x;
        if (own > *most) atomicMax(most, own);
    }";
    let job = Job::new(3, 128).given("most", [0]);
    passes(&job, guard);
    let unguarded = "KERNEL(int* count, int* out) {
        if (blockIdx.x) atomicAdd(count, 1); else if (*count < 999) out[threadIdx.x] = 1;
    }";
    fails(&job.given("out", [0; 128]), unguarded, Race, &["branches on the value"]);
    let flag = "KERNEL(volatile int* flag, int* out) {
        if (blockIdx.x) *flag = 1; else { while (!*flag) {} *out = 1; }
    }";
    passes(&Job::new(2, 1).given("flag", [0]).out(1), flag);
}

#[test]
fn line_tables_give_a_finding_its_source_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lines.hip");
    let text = "extern \"C\" __global__ void k(int* out) {\n  if (blockIdx.x) atomicAdd(out, 1);\n  else *out = 2;\n}";
    std::fs::write(&path, text).unwrap();
    let artifact =
        compile_file(&Source { line_tables: true, ..Source::new(path) }, &optimised("gfx942"));
    let outcome = run(&Job::new(2, 1).given("out", [0]), &artifact);
    assert_finding("gfx942", outcome, Race, &["lines.hip:2", "lines.hip:3"]);
}
