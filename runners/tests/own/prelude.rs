//! What the built-in prelude offers in place of an SDK.

use std::fmt::Write;

use itertools::Itertools;

use crate::support::Project;
use crate::verdicts::all_pass;

type Function = (&'static str, fn(f64) -> f64);

#[rustfmt::skip]
const MATHS: [Function; 24] = [
    ("exp(x)", f64::exp), ("exp2(x)", f64::exp2), ("expm1(x)", f64::exp_m1), ("log(x)", f64::ln),
    ("log2(x)", f64::log2), ("log10(x)", f64::log10), ("log1p(x)", f64::ln_1p), ("sin(x)", f64::sin),
    ("cos(x)", f64::cos), ("tan(x)", f64::tan), ("atan(x)", f64::atan), ("asin(x)", f64::asin),
    ("acos(x)", f64::acos), ("sinh(x)", f64::sinh), ("cosh(x)", f64::cosh), ("tanh(x)", f64::tanh),
    ("erf(x)", libm::erf), ("round(x)", f64::round), ("sqrt(x)", f64::sqrt), ("pow(x, 3)", |x| x.powf(3.0)),
    ("pow(x, T(0.25))", |x| x.powf(0.25)), ("atan2(T(1), x)", |x| 1f64.atan2(x)),
    ("fmod(x, T(0.75))", |x| x % 0.75), ("fmax(x, T(1))", |x| x.max(1.0)),
];

fn inputs() -> Vec<f64> {
    let special = [0.0, 1e-20, 1e-4, 0.5, 1.0, 80.0, 1000.0, f32::INFINITY, f32::NAN];
    let sizes = special.into_iter().chain((1..24).map(|step| (step * step) as f32 * 0.043));
    sizes.flat_map(|size| [size, -size]).map(f64::from).collect()
}

#[test]
fn maths_agrees_with_the_hosts() {
    let calls = MATHS
        .iter()
        .enumerate()
        .map(|(row, (call, _))| format!("out[{row} * 64 + threadIdx.x] = {call};"));
    let source = format!(
        "template <class T> __global__ void k(const T* in, T* out) {{ T x = in[threadIdx.x]; {} }}",
        calls.format("\n")
    );
    let project = Project::new(&[("k.hip", &source)]);
    let wanted =
        MATHS.iter().flat_map(|(_, function)| inputs().into_iter().map(function)).collect();
    for (name, values) in [("in", inputs()), ("out", wanted)] {
        project.write(
            &format!("{name}.double"),
            values.iter().flat_map(|x| x.to_le_bytes()).collect_vec(),
        );
        project.write(
            &format!("{name}.float"),
            values.iter().flat_map(|&x| (x as f32).to_le_bytes()).collect_vec(),
        );
    }
    let mut suite = "matrix: { target: [gfx942, sm_90] }\ntests:".to_owned();
    for (ty, ulp) in [("float", 1), ("double", 8)] {
        _ = write!(
            suite,
            "
  - name: {ty}
    source: k.hip
    kernel: k<{ty}>
    launch: {{ grid: 1, block: 64 }}
    args:
      - {{ type: {ty}, len: 64, init: {{ file: in.{ty} }} }}
      - {{ type: {ty}, len: 24 * 64, expect: {{ file: out.{ty} }}, tolerance: {{ ulp: {ulp} }} }}"
        );
    }
    project.write("suite.yaml", suite);
    all_pass(&project, "", 4);
}

#[test]
fn halves_vectors_and_groups_work_under_either_vendors_header() {
    let source = r#"
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <hip/hip_runtime.h>
namespace cg = cooperative_groups;
static_assert(sizeof(float3) == 12 && alignof(float4) == 16 && alignof(short2) == 4, "");

__global__ void __launch_bounds__(64) k(half* h, nv_bfloat16* b, int4* v, unsigned* sums, half step) {
  const cg::thread_block block = cg::this_thread_block();
  const unsigned i = block.thread_rank();
  h[i] = __hfma(h[i], step, __float2half(1)) - step;
  b[i] *= __float2bfloat16(1.5f);
  v[i] = 2 * v[i] + make_int4(1, 1, 1, 1);
  const auto tile = cg::tiled_partition<8>(block);
  unsigned sum = i;
  for (int by = 4; by; by /= 2) sum += tile.shfl_xor(sum, by);
  sums[i] = sum;
  atomicInc(&sums[64], 9);
}"#;
    let suite = "
sdk: false
matrix: { target: [gfx942, gfx1100, sm_90], opt: [O0, O2] }
tests:
  - name: k
    source: k.cu
    kernel: k
    launch: { grid: 1, block: 64 }
    args:
      - { type: f16, len: 64, init: i, expect: i * 0.5 + 0.5 }
      - { type: bf16, len: 64, init: 5 * i % 256, expect: 5 * i % 256 * 1.5 }
      - { type: i32, len: 256, init: i, expect: 2 * i + 1 }
      - { type: u32, len: 65, init: 0, expect: 'i < 64 ? i / 8 * 64 + 28 : 4' }
      - { type: f16, value: 0.5 }";
    all_pass(&Project::new(&[("k.cu", source), ("suite.yaml", suite)]), "", 6);
}

#[test]
fn edge_cases_and_lds_are_as_the_sdks_have_them() {
    let source = r#"
#include <hip/hip_runtime.h>
#include <cuda_fp16.h>
__global__ void edges(const float* in, float* out) {
  const float nan = in[0], one = in[1];
  out[0] = max(nan, one), out[1] = min(one, nan), out[2] = min(nan, 1.0), out[3] = max(1u, -(int)one) > 1;
  out[4] = __float2int_rn(nan) == 0, out[5] = __float2int_rn(one * 1e20f) == 0x7fffffff;
  out[6] = (float)__half(one + 0x1p-11 + 0x1p-40) > 1;
}
__global__ void __launch_bounds__(256, 2) vote(int* out) { out[threadIdx.x] = __syncthreads_count(threadIdx.x % 3); }"#;
    let suite = "
sdk: false
matrix: { target: [gfx942, gfx1100, sm_90], opt: [O0, O2] }
tests:
  - name: edges
    source: k.hip
    kernel: edges
    launch: { grid: 1, block: 1 }
    args: [{ type: f32, len: 2, init: 'i ? 1 : sqrt(-1.0)' }, { type: f32, len: 7, expect: 1 }]
  - name: vote
    source: k.hip
    kernel: vote
    launch: { grid: 1, block: 150 }
    args: { type: i32, len: 150, expect: 100 }
    lds: { when: { target: 'gfx*' }, equals: 256 }";
    all_pass(&Project::new(&[("k.hip", source), ("suite.yaml", suite)]), "", 12);
}
