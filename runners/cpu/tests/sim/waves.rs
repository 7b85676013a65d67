//! Shuffles, votes and ballots, at both wave sizes.

use results::Cause::{Barrier, Uninitialized};

use crate::support::Job;

const WAVES: [(&str, i32); 3] = [("gfx942", 64), ("gfx1100", 32), ("sm_90", 32)];

/// An expression in the thread's index `t`, and its value given `t` and the wave size.
type Case = (&'static str, fn(i32, i32) -> i32);

fn check<const N: usize>(cases: [Case; N]) {
    let stores: String = cases
        .iter()
        .enumerate()
        .map(|(at, (value, _))| format!("out[{at} * 128 + t] = {value};\n"))
        .collect();
    let source = format!(
        "KERNEL(int* out) {{ const int t = threadIdx.x; const auto all = __activemask();\n{stores} }}"
    );
    for (name, size) in WAVES {
        let expected = cases.iter().flat_map(|(_, value)| (0..128).map(move |t| value(t, size)));
        Job::new(1, 128).out(128 * N).gives_on(&[name], &source, expected);
    }
}

#[test]
fn shuffles() {
    check([
        ("warpSize", |_, size| size),
        ("__shfl(t, 5)", |t, size| t / size * size + 5),
        ("__shfl_sync(all, t, t + 3, 8)", |t, _| t / 8 * 8 + (t + 3) % 8),
        ("__shfl_up(t, 2)", |t, size| if t % size < 2 { t } else { t - 2 }),
        ("__shfl_up_sync(all, (short)-t, 3, 16)", |t, _| if t % 16 < 3 { -t } else { 3 - t }),
        ("__shfl_down((float)t, 7)", |t, size| if t % size + 7 < size { t + 7 } else { t }),
        ("__shfl_down_sync(all, (char)t, 1, 4)", |t, _| if t % 4 == 3 { t } else { t + 1 }),
        ("__shfl_xor((long long)t << 30, 17) >> 30", |t, _| t ^ 17),
        ("__shfl_xor_sync(all, (double)t, 8, 8)", |t, _| t & !8),
    ]);
}

#[test]
fn votes() {
    check([
        ("__popcll(__ballot(t % 4 == 0))", |_, size| size / 4),
        ("__ffsll(__ballot_sync(all, t >= 70))", |t, size| {
            [0, 7, 1][((t / size * size - 64).signum() + 1) as usize]
        }),
        ("__any(t == 100)", |t, size| (t / size == 100 / size).into()),
        ("__all_sync(all, t != 3)", |t, size| (t >= size).into()),
        ("t % 3 ? -1 : __popcll(__activemask())", |t, size| {
            if t % 3 == 0 {
                (0..128).filter(|u| u / size == t / size && u % 3 == 0).count() as i32
            } else {
                -1
            }
        }),
        ("__syncthreads_count(t % 5 == 0)", |_, _| 26),
        ("2 * __syncthreads_and(t < 127) + __syncthreads_or(t == 127)", |_, _| 1),
        ("__clz(t) + __popc(__brev(t)) + __ffs(t)", |t, _| {
            (t.leading_zeros() + t.count_ones() + (t.trailing_zeros() + 1) % 33) as i32
        }),
    ]);
}

#[test]
fn lanes_reconverge_after_a_loop_that_they_leave_at_different_times() {
    let source = "KERNEL(int* out) {
          int sum = 0;
          for (int round = 0; round < threadIdx.x % 7; round++) {
            if ((round + threadIdx.x) % 2) continue;
            sum++;
          }
          for (int by = warpSize / 2; by > 0; by /= 2) sum += __shfl_xor(sum, by);
          out[threadIdx.x] = sum;
        }";
    for (name, size) in WAVES {
        let own = |t: i32| (0..t % 7).filter(|round| (round + t) % 2 == 0).count() as i32;
        Job::new(1, 64).out(64).gives_on(
            &[name],
            source,
            (0..64).map(|t| (0..size).map(|lane| own(t / size * size + lane)).sum()),
        );
    }
}

#[test]
fn nvidia_matches_and_reductions() {
    let source = "KERNEL(int* out) {
          unsigned t = threadIdx.x, half = 0xffffu << (t & 16);
          out[t] = __nvvm_match_any_sync_i32(~0u, t / 4);
          out[32 + t] = __nvvm_redux_sync_add(t, half) + __nvvm_redux_sync_min(-t, half) + __nvvm_vote_uni_sync(half, t < 20);
        }";
    let expected =
        (0..32).map(|t| 0xf << (t / 4 * 4)).chain([120 - 15 + 1; 16]).chain([376 - 31; 16]);
    Job::new(1, 32).out(64).gives_on(&["sm_90"], source, expected);
}

#[test]
fn amd_lane_reads_and_data_parallel_moves() {
    let source = "KERNEL(int* out) {
          int t = threadIdx.x;
          out[t] = __builtin_amdgcn_readlane(t, 9) + (t > 4 ? __builtin_amdgcn_readfirstlane(t) : 0);
          out[32 + t] = __builtin_amdgcn_update_dpp(-1, t, 0x112 /* row_shr:2 */, 0xf, 0x7, false);
          out[64 + t] = __builtin_amdgcn_ds_swizzle(t, 0x041f /* swap neighbours */);
        }";
    let moved = (0..32).map(|t| if (2..12).contains(&(t % 16)) { t - 2 } else { -1 });
    let expected =
        (0..32).map(|t| if t > 4 { 14 } else { 9 }).chain(moved).chain((0..32).map(|t| t ^ 1));
    Job::new(1, 32).out(96).gives_on(&["gfx942", "gfx1100"], source, expected);
}

#[test]
fn nvidia_masks_are_checked() {
    let (job, sm_90) = (Job::new(1, 32).out(32), ["sm_90"]);
    let absent = "KERNEL(int* out) { int t = threadIdx.x; out[t] = t < 16 ? __shfl_down_sync(0xffff, t, 1) : 0; }";
    job.finds_on(&sm_90, absent, Uninitialized, &["element 15", "a lane that took no part"]);
    job.finds_on(
        &sm_90,
        "KERNEL(int* out) { out[threadIdx.x] = __any_sync(0xff, 1); }",
        Barrier,
        &["thread 8 ", "leaves it out"],
    );
    let deadlock = "KERNEL(int* out) { if (threadIdx.x < 8) __syncwarp();\n __syncthreads(); out[threadIdx.x] = 0; }";
    job.finds_on(
        &sm_90,
        deadlock,
        Barrier,
        &["for lanes of its wave at k.hip:1", "at the barrier at k.hip:2"],
    );
}
