//! What a kernel is given, and how its workgroups get on together.

use device::{Argument, Start};
use itertools::iproduct;
use lowering::Build;
use results::Cause::Fault;

use crate::support::{Job, builds, finds, gives, optimised, targets};

fn optimised_builds() -> impl Iterator<Item = Build> {
    targets().map(|target| optimised(target.name()))
}

#[test]
fn every_thread_knows_its_place_under_each_code_object_version() {
    let source = "
        __device__ __attribute__((noinline)) void put(int* out) {
          int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
          int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
          out[block * blockDim.x * blockDim.y * blockDim.z + thread] = 1000 * block + thread + gridDim.z;
        }
        KERNEL(int* out) { put(out); }";
    let versions = optimised_builds().flat_map(|build| {
        [4, 5, 6].map(|version| Build { code_object: Some(version), ..build.clone() })
    });
    let expected = iproduct!(0..24, 0..105).map(|(block, thread)| 1000 * block + thread + 4);
    gives(&Job::shaped([2, 3, 4], [7, 5, 3]).out(24 * 105), versions, source, expected);
}

#[test]
fn arguments_of_mixed_sizes_arrive_at_their_offsets() {
    let source = "
        struct Pair { short low; long long high; };
        KERNEL(int* out, char small, Pair pair, short last) {
          out[0] = small, out[1] = pair.low, out[2] = pair.high >> 32, out[3] = last;
        }";
    let pair = [5, 0, 9, 9, 9, 9, 9, 9, 0, 0, 0, 0, 6, 0, 0, 0];
    let values = [&[0xfe][..], &pair, &[0xfd, 0xff]]
        .map(|bytes| Argument { bytes: bytes.to_vec(), pointers: Vec::new() });
    let job = Job::new(1, 1).out(4).with(|job| job.launches[0].arguments.extend(values));
    gives(&job, builds(), source, [-2, 5, 6, -3]);
    finds(
        &Job::new(1, 1).out(4),
        [optimised("gfx942")],
        source,
        Fault,
        &["do not fit the parameters of `k`"],
    );
}

#[test]
fn variables_are_relocated_and_keep_their_values_between_launches() {
    let source = "
        __device__ int total[2] = {10, 20};
        __device__ int launches;
        __device__ int* second = total + 1;
        KERNEL() { *second += ++launches; }";
    let job = |start| {
        Job::new(1, 1).given("total", [1, 2]).with(|job| {
            (job.buffers[0].symbol, job.buffers[0].start) = (Some("total".to_owned()), start);
            job.launches[0].arguments.clear();
            job.launches = vec![job.launches[0].clone(); 3];
        })
    };
    gives(&job(Start::Initializer), optimised_builds(), source, [10, 26]);
    gives(&job(Start::Given), [optimised("gfx1100")], source, [1, 8]);
}

#[test]
fn a_launch_beyond_the_kernels_bounds_is_refused() {
    let source = "extern \"C\" __global__ __launch_bounds__(64) void k(int* out) {}";
    finds(&Job::new(1, 65).out(1), [optimised("gfx942")], source, Fault, &["allows 64 threads"]);
}

#[test]
fn workgroups_can_wait_for_later_ones() {
    let source = "
        KERNEL(int* arrived, int* out) {
          if (threadIdx.x == 0) {
            atomicAdd(arrived, 1);
            while (__atomic_load_n(arrived, __ATOMIC_ACQUIRE) < gridDim.x) {}
            out[blockIdx.x] = *arrived;
          }
          __syncthreads();
        }";
    for threads in [1, 3] {
        let job = Job::new(20, 128)
            .given("arrived", [0])
            .out(20)
            .with(|job| job.options.threads = threads);
        gives(&job, optimised_builds(), source, [20; 20]);
    }
}

#[test]
fn atomics_are_atomic_between_cpu_threads() {
    let source =
        "KERNEL(int* out) { for (int i = 0; i < 50; i++) atomicAdd(out + (threadIdx.x & 1), 1); }";
    let job = Job::new(400, 64).given("out", [0, 0]).with(|job| job.options.threads = 4);
    gives(&job, [optimised("gfx942")], source, [400 * 32 * 50; 2]);
}

#[test]
fn the_descriptor_decides_whether_denormals_are_flushed() {
    let source = |mode| {
        format!(
            "
        define amdgpu_kernel void @k(ptr addrspace(1) %out) \"denormal-fp-math-f32\"=\"{mode}\" {{
          %in = load <2 x float>, ptr addrspace(1) %out
          %tiny = extractelement <2 x float> %in, i32 0
          %three = extractelement <2 x float> %in, i32 1
          %product = fmul float %tiny, %three
          %third = fdiv float 1.0, %three
          %first = insertelement <2 x float> poison, float %product, i32 0
          %both = insertelement <2 x float> %first, float %third, i32 1
          store <2 x float> %both, ptr addrspace(1) %out
          ret void
        }}"
        )
    };
    let bits = |value: f32| value.to_bits() as i32;
    let job = Job::new(1, 1).given("out", [5, bits(3.0)]);
    gives(&job, optimised_builds(), &source("ieee"), [15, bits(1.0 / 3.0)]);
    gives(&job, optimised_builds(), &source("preserve-sign"), [0, bits(1.0 / 3.0)]);
}
