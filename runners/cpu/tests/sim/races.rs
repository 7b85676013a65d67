//! Races, and the synchronisation that prevents each.

use device::Start;
use results::Cause::Race;

use crate::support::Job;

const NEIGHBOURS: &str = "KERNEL(int* out) {
      __shared__ int values[128];
      values[threadIdx.x] = threadIdx.x;
      FIRST;
      int seen = values[threadIdx.x ^ DISTANCE];
      SECOND;
      values[threadIdx.x] = 0;
      __syncthreads();
      out[threadIdx.x] = seen + values[0];
    }";

fn neighbours(distance: i32, first: &str, second: &str) -> String {
    NEIGHBOURS
        .replace("DISTANCE", &distance.to_string())
        .replace("FIRST", first)
        .replace("SECOND", second)
}

#[test]
fn missing_barriers_between_waves_in_any_order() {
    let (barrier, nothing) = ("__syncthreads()", "asm volatile(\"\" ::: \"memory\")");
    for seed in 0..2 {
        let job = Job::new(1, 128).with(|job| job.options.seed = seed).out(128);
        job.finds(
            &neighbours(64, nothing, barrier),
            Race,
            &[
                "values` at byte",
                "writes it at k.hip:3",
                "reads it at k.hip:5",
                "stores the value at k.hip:9",
            ],
        );
        job.finds(
            &neighbours(64, barrier, nothing),
            Race,
            &["writes it at k.hip:7", "reads it at k.hip:5"],
        );
        job.gives(&neighbours(64, barrier, barrier), (0..128).map(|t| t ^ 64));
    }
}

#[test]
fn a_wave_is_not_in_lockstep() {
    let (job, sync, nothing) =
        (Job::new(1, 128).out(128), "__syncwarp()", "asm volatile(\"\" ::: \"memory\")");
    job.finds(&neighbours(1, nothing, sync), Race, &["k.hip:3", "k.hip:5"]);
    job.finds(&neighbours(1, sync, nothing), Race, &["k.hip:5", "k.hip:7"]);
    job.finds(&neighbours(64, sync, sync), Race, &[]);
    job.gives(&neighbours(1, sync, sync), (0..128).map(|t| t ^ 1));
}

#[test]
fn part_of_a_wave_synchronises_only_itself() {
    let (job, octet) = (Job::new(1, 128).out(128), "__syncwarp(0xffu << (threadIdx.x & 24))");
    job.gives_on(&["sm_90"], &neighbours(7, octet, octet), (0..128).map(|t| t ^ 7));
    job.finds_on(&["sm_90"], &neighbours(8, octet, octet), Race, &[]);
    let both_sides = "if (threadIdx.x & 1) { __syncwarp(); asm volatile(\"// odd\"); } else { asm volatile(\"// even\"); __syncwarp(); }";
    job.gives_on(&["sm_90"], &neighbours(1, both_sides, both_sides), (0..128).map(|t| t ^ 1));
}

#[test]
fn an_amd_barrier_needs_a_fence() {
    let (job, bare) = (Job::new(1, 128).out(128), "__builtin_amdgcn_s_barrier()");
    job.finds_on(
        &["gfx942"],
        &neighbours(64, bare, "__syncthreads()"),
        Race,
        &["k.hip:3", "k.hip:5"],
    );
    job.gives_on(
        &["gfx942"],
        &neighbours(64, &format!("__builtin_amdgcn_s_waitcnt(0); {bare}"), bare),
        (0..128).map(|t| t ^ 64),
    );
}

#[test]
fn unordered_writes_race_unless_they_are_equal() {
    let source = "KERNEL(int* out) { if (threadIdx.x == 3)\n out[0] = blockIdx.x + 1; }";
    let phrases = [
        "`out` at byte 0 (element 0)",
        "thread 3 of workgroup 0 writes it at k.hip:2",
        "thread 3 of workgroup 1 writes",
    ];
    Job::new(2, 8).out(1).finds(source, Race, &phrases);
    Job::new(64, 8).out(1).with(|job| job.options.threads = 2).finds(source, Race, &["`out`"]);
    Job::new(64, 8).out(1).gives(&source.replace("blockIdx.x + ", ""), [1]);
}

#[test]
fn workgroups_race_in_place_but_launches_do_not() {
    let source = "KERNEL(int* data) { if (threadIdx.x == 0) data[blockIdx.x] = data[blockIdx.x + STEP] + 1; }";
    let job = Job::new(4, 2).given("data", 0..5);
    job.finds(
        &source.replace("STEP", "1"),
        Race,
        &["`data` at byte 4", "workgroup 0 reads", "workgroup 1 writes"],
    );
    job.with(|job| job.launches.push(job.launches[0].clone()))
        .gives(&source.replace("STEP", "0"), [2, 3, 4, 5, 4]);
}

#[test]
fn a_racy_read_counts_only_if_its_value_is_used() {
    let source = "KERNEL(int* out) {
          __shared__ volatile int values[128];
          values[threadIdx.x] = 1;
          __syncthreads();
          int ahead = values[0];
          if (threadIdx.x == 127) values[0] = 2;
          out[threadIdx.x] = threadIdx.x == USER ? ahead : 1;
        }";
    let job = Job::new(1, 128).out(128);
    job.finds(
        &source.replace("USER", "77"),
        Race,
        &["thread 77 of workgroup 0 reads", "thread 127 of workgroup 0 writes"],
    );
    job.gives(&source.replace("USER", "127"), [1; 128]);
}

#[test]
fn neighbouring_bytes_do_not_race() {
    let source =
        "KERNEL(unsigned char* out) { out[threadIdx.x / SHARERS] = 1 + threadIdx.x % SHARERS; }";
    let job = Job::new(1, 64).bytes("out", vec![0; 64], Start::Given);
    job.gives(&source.replace("SHARERS", "1"), [0x0101_0101; 16]);
    job.finds(&source.replace("SHARERS", "2"), Race, &["thread 0 ", "thread 1 "]);
}

#[test]
fn atomics_race_with_plain_accesses_only() {
    let source = "KERNEL(int* count) { atomicAdd(count, 1); SYNC;\n if (threadIdx.x == 0) count[1] = count[0]; }";
    let job = Job::new(1, 128).given("count", [0, 0]);
    job.finds(
        &source.replace("SYNC", ""),
        Race,
        &["atomically writes it at k.hip:1", "reads it at k.hip:2"],
    );
    job.gives(&source.replace("SYNC", "__syncthreads()"), [128, 128]);
}

#[test]
fn a_message_needs_a_fence_of_wide_enough_scope_on_both_sides() {
    let source = |release: &str, acquire: &str| {
        format!(
            "KERNEL(int* flag, int* data) {{
              if (blockIdx.x == 2) {{ data[0] = 42; {release}; atomicExch(flag, 1); }}
              if (blockIdx.x == 0) {{ while (!atomicAdd(flag, 0)) {{}} {acquire}; data[1] = data[0]; }}
            }}"
        )
    };
    let job = Job::new(3, 1).given("flag", [0]).given("data", [0, 0]);
    job.gives(&source("__threadfence()", "__threadfence()"), [42, 42]);
    job.finds(&source("", "__threadfence()"), Race, &["`data`", "k.hip:2", "k.hip:3"]);
    job.finds(&source("__threadfence()", "__threadfence_block()"), Race, &["`data`"]);
    job.finds(&source("__threadfence(); data[0]++", "__threadfence()"), Race, &["`data`"]);
}

#[test]
fn the_last_workgroup_sums_the_others() {
    let source = "KERNEL(int* done, volatile int* partial, int* out) {
          __shared__ bool is_last;
          if (threadIdx.x == 0) {
            partial[blockIdx.x] = blockIdx.x;
            FENCE;
            is_last = atomicAdd(done, 1) == gridDim.x - 1;
          }
          __syncthreads();
          if (is_last) atomicAdd(out, partial[threadIdx.x]);
        }";
    let job = Job::new(96, 96)
        .given("done", [0])
        .given("partial", [0; 96])
        .given("out", [0])
        .with(|job| job.options.threads = 2);
    job.gives(&source.replace("FENCE", "__threadfence()"), [95 * 48]);
    job.finds(&source.replace("FENCE", ""), Race, &["`partial`"]);
}

#[test]
fn a_spin_lock_within_a_wave_orders_its_holders() {
    let source = "KERNEL(int* lock, int* total) {
          int expected = 0;
          while (!__atomic_compare_exchange_n(lock, &expected, 1, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) expected = 0;
          total[0] += threadIdx.x;
          __atomic_store_n(lock, 0, ORDER);
        }";
    let job = Job::new(3, 64).given("lock", [0]).given("total", [0]);
    job.gives_on(&["sm_90"], &source.replace("ORDER", "__ATOMIC_RELEASE"), [3 * 63 * 32]);
    job.finds_on(&["sm_90"], &source.replace("ORDER", "__ATOMIC_RELAXED"), Race, &["`total`"]);
}
