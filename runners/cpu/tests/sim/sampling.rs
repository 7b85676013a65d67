//! A sample still finds faults, and never blames a kernel for the workgroups that it left out.

use lowering::OptLevel;
use results::Cause;

use crate::support::{BOTH, Job, compile, target};

const WHOLE: bool = false;
const SAMPLED: bool = true;

fn sampled(job: Job) -> Job {
    job.with(|job| job.options.sample_above = Some(128))
}

fn assert_clean(job: &Job, source: &str, is_sampled: bool) {
    for name in BOTH {
        let outcome = job.execute(&compile(source, target(name), OptLevel::O0), target(name));
        assert_eq!(outcome.map(|(_, observed)| observed.sampled), Ok(is_sampled), "{name}");
    }
}

#[test]
fn the_first_and_last_workgroups_run() {
    let source = "KERNEL(int* out) { out[blockIdx.x * 32 + threadIdx.x] = 1; }";
    assert_clean(&sampled(Job::new(4, 32).out(128)), source, WHOLE);
    assert_clean(&sampled(Job::new(100, 32).out(3200)), source, SAMPLED);
    sampled(Job::new(100, 32).out(3199)).finds(source, Cause::OutOfBounds, &["workgroup 99"]);
}

#[test]
fn a_later_launch_does_not_trust_what_the_sample_left() {
    let source = "
        KERNEL(int* index, int* out) { index[blockIdx.x * 32 + threadIdx.x] = threadIdx.x; }
        extern \"C\" __global__ void gather(int* index, int* out) { out[index[1600 + threadIdx.x]] = 1; }";
    let job = Job::new(100, 32).given("index", [1 << 20; 3200]).out(32).with(|job| {
        job.launches.push(job.launches[0].clone());
        (job.launches[1].kernel, job.launches[1].grid) = ("gather".to_owned(), [1; 3]);
    });
    assert_clean(&job, source, WHOLE);
    assert_clean(&sampled(job), source, SAMPLED);
}

#[test]
fn a_wait_for_the_whole_grid_ends() {
    let source = "KERNEL(int* arrived) {
          if (threadIdx.x == 0) { atomicAdd(arrived, 1); while (atomicAdd(arrived, 0) < gridDim.x) {} }
          __syncthreads();
        }";
    let job = Job::new(100, 32).given("arrived", [0]);
    job.gives(source, [100]);
    assert_clean(&sampled(job), source, SAMPLED);
}
