//! Code that races and is right all the same, each beside a wrong look-alike.

use results::Cause::Race;

use crate::support::Job;

#[test]
fn a_read_may_seed_a_compare_and_swap() {
    let source = "KERNEL(int* most) {
          int mine = blockIdx.x * 64 + threadIdx.x, seen = most[SEED], assumed;
          do {
            assumed = seen;
            seen = atomicCAS(most, assumed, mine > assumed ? mine : assumed);
          } while (seen != assumed);
          atomicMax(most + 1, seen > 127);
        }";
    let job = Job::new(2, 64).given("most", [0, 0]);
    job.gives(&source.replace("SEED", "0"), [127, 0]);
    job.finds(&source.replace("SEED", "1"), Race, &["`most` at byte 4"]);
    let lost_update = "KERNEL(int* most) { atomicExch(most, *most + 1); }";
    job.finds(lost_update, Race, &["stores the value"]);
}

#[test]
fn a_read_may_guard_an_atomic_of_its_location() {
    let source = "KERNEL(int* out) {
          __shared__ int most, owner;
          if (threadIdx.x == 0) most = 0, owner = 999;
          __syncthreads();
          int mine = threadIdx.x % 50;
          if (mine > most) atomicMax(&most, mine);
          SYNC;
          if (mine == most) atomicMin(&owner, threadIdx.x);
          __syncthreads();
          if (threadIdx.x == 0) *out = owner;
        }";
    let job = Job::new(1, 128).out(1);
    job.gives(&source.replace("SYNC", "__syncthreads()"), [49]);
    job.finds(&source.replace("SYNC", ""), Race, &["most`", "reads it at k.hip:8", "branches on"]);
}

#[test]
fn a_guard_need_not_fire_in_every_copy_of_an_unrolled_loop() {
    let source = "KERNEL(int* most) {
          #pragma unroll
          for (int i = 0; i < 4; i++)
            if (int(threadIdx.x) - 1000 * i > *most) atomicMax(most, threadIdx.x);
        }";
    Job::new(2, 64).given("most", [0]).gives(source, [63]);
}

#[test]
fn a_read_before_an_atomic_that_it_does_not_guard_races() {
    let source = "KERNEL(int* count, int* first) {
          if (*count == 0) first[threadIdx.x] = 1;
          atomicAdd(count, 1);
        }";
    let job = Job::new(1, 128).given("count", [0]).given("first", [0; 128]);
    job.finds(source, Race, &["`count`", "k.hip:2"]);
}

#[test]
fn a_histogram_may_not_be_read_before_its_barrier() {
    let source = "KERNEL(int* out) {
          __shared__ int bins[2];
          if (threadIdx.x < 2) bins[threadIdx.x] = 0;
          __syncthreads();
          atomicAdd(&bins[threadIdx.x % 2], 1);
          if (threadIdx.x < 2) { USE; }
        }";
    let uses = [
        "out[threadIdx.x] = bins[threadIdx.x]",
        "if (bins[threadIdx.x] > 9) atomicAdd(out, 1)",
        "out[threadIdx.x] = bins[threadIdx.x] > 9 ? threadIdx.x : blockDim.x",
    ];
    for used in uses {
        Job::new(1, 128).given("out", [0, 0]).finds(&source.replace("USE", used), Race, &["bins`"]);
    }
}

#[test]
fn a_hash_table_may_look_before_it_claims_a_slot() {
    let source = "KERNEL(int* keys, int* size) {
          int key = 1 + threadIdx.x % 40;
          for (int slot = key * 7 % 16;; slot = (slot + 1) % 64) {
            int found = keys[slot];
            if (found == 0 && (found = atomicCAS(&keys[slot], 0, key)) == 0) atomicAdd(size, 1);
            if (found == 0 || found == key) break;
          }
        }";
    Job::new(3, 128).given("keys", [0; 64]).given("size", [0]).gives(source, [40]);
}

#[test]
fn a_volatile_flag_may_be_waited_for() {
    let source = "KERNEL(volatile int* flag, int* data) {
          if (blockIdx.x == 1) { data[0] = 42; FENCE; *flag = 1; }
          if (blockIdx.x == 0) { WAIT; __threadfence(); data[1] = data[0]; }
        }";
    let job = Job::new(2, 1).given("flag", [0]).given("data", [0, 0]);
    let fenced = source.replace("FENCE", "__threadfence()");
    job.gives(&fenced.replace("WAIT", "for (int n = 0; !*flag && n >= 0;) {}"), [42, 42]);
    job.finds(&fenced.replace("WAIT", "if (*flag)"), Race, &[]);
    let unfenced = source.replace("FENCE", "").replace("WAIT", "while (!*flag) {}");
    job.finds(&unfenced, Race, &["`data`"]);
}

#[test]
fn a_look_back_may_take_its_value_from_the_flag() {
    let source = "KERNEL(volatile int* sums) {
          int before = blockIdx.x ? sums[blockIdx.x - 1] : 1;
          while (before == 0) before = sums[blockIdx.x - 1];
          sums[blockIdx.x] = before + 1;
        }";
    Job::new(5, 1).given("sums", [0; 5]).gives(source, 2..7);
}

#[test]
fn the_last_lane_of_a_wave_sees_what_the_others_released() {
    let source = "KERNEL(int* done, int* parts, int* out) {
          parts[threadIdx.x] = threadIdx.x;
          __threadfence();
          if (atomicAdd(done, 1) != blockDim.x - 1) return;
          __threadfence();
          for (int i = 0; i < blockDim.x; i++) *out += parts[i];
        }";
    let job = Job::new(1, 32).given("done", [0]).given("parts", [0; 32]).given("out", [0]);
    job.gives(source, [31 * 16]);
}

#[test]
fn a_lock_is_tried_with_either_wave_first() {
    let source = "KERNEL(int* lock, int* total) {
          if (threadIdx.x % 64) return;
          while (atomicCAS(lock, 0, 1)) {}
          if (threadIdx.x != CARELESS) __threadfence();
          *total += 1;
          __threadfence();
          atomicExch(lock, 0);
        }";
    let job = Job::new(1, 128).given("lock", [0]).given("total", [0]);
    job.gives(&source.replace("CARELESS", "1"), [2]);
    for careless in ["0", "64"] {
        job.finds(&source.replace("CARELESS", careless), Race, &["`total`"]);
    }
}

#[test]
fn only_the_last_to_count_may_reset_the_counter() {
    let source = "KERNEL(int* count) {
          __shared__ bool resets;
          if (threadIdx.x == 0) { int before = atomicAdd(count, 1); resets = LAST == 4; }
          __syncthreads();
          if (resets && threadIdx.x == 70) *count = 0;
        }";
    let job = Job::new(5, 128).given("count", [0]);
    job.gives(&source.replace("LAST", "before"), [0]);
    job.finds(&source.replace("LAST", "blockIdx.x"), Race, &["`count`"]);
}

#[test]
fn a_wait_may_poll_many_flags_in_turn() {
    let source = "KERNEL(volatile int* flags) {
          flags[blockIdx.x] = 1;
          for (int i = 0, seen = 0; seen < 9; i = (i + 1) % 9)
            if (flags[i] == 1) seen++; else seen = 0;
        }";
    let job = Job::new(9, 1).given("flags", [0; 9]).with(|job| job.options.check_races = false);
    job.gives(source, [1; 9]);
}

#[test]
fn on_nvidia_one_fence_serves_both_sides_of_a_count() {
    let source = "KERNEL(int* done, int* parts, int* out) {
          parts[blockIdx.x] = blockIdx.x;
          __threadfence();
          if (atomicAdd(done, 1) == 3) *out = parts[0] + parts[1] + parts[2] + parts[3];
        }";
    let job = Job::new(4, 1).given("done", [0]).given("parts", [0; 4]).out(1);
    job.gives_on(&["sm_90"], source, [6]);
    job.finds_on(&["gfx942"], source, Race, &["`parts`"]);
}
