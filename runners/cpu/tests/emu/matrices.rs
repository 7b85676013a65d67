//! MFMA and WMMA on `emu` and on `sim`, in kernels that place their elements as AMD's guides do.

use cpu_devices::sim;
use device::Code;
use results::Cause::Uninitialized;

use crate::support::{Job, assert_finding, compile, optimised, run};

/// Computes `A × B + C` of `SIDE × SIDE` with an inner dimension of `DEPTH`. Each lane's factors
/// are at `INNER(i)`, and its sums in the rows `ROW(i)`.
fn kernel(definitions: &str) -> String {
    format!(
        "{definitions}
        typedef FACTOR Factors __attribute__((ext_vector_type(FACTORS)));
        typedef SUM Sums __attribute__((ext_vector_type(SUMS)));
        #define AS(type, value) __builtin_bit_cast(type, value)
        KERNEL(int* out) {{
          int lane = threadIdx.x, line = lane % SIDE, group = lane / SIDE;
          Factors a, b;
          Sums c;
          for (int i = 0; i < FACTORS; i++) {{
            a[i] = NUMBER((3 * line + 5 * (INNER(i))) % 7 - 3);
            b[i] = NUMBER((line * (INNER(i)) + line) % 5 - 1);
          }}
          for (int i = 0; i < SUMS; i++) c[i] = (ROW(i)) - line;
          c = MULTIPLY;
          for (int i = 0; i < SUMS; i++) out[(ROW(i)) * SIDE + line] = c[i];
        }}"
    )
}

struct Case {
    target: &'static str,
    /// The side, the depth, and how many factors and sums a lane has.
    sizes: [i32; 4],
    types: [&'static str; 2],
    inner: &'static str,
    row: &'static str,
    multiply: &'static str,
}

#[rustfmt::skip]
const CASES: [Case; 10] = [
    Case { target: "gfx908", sizes: [32, 2, 1, 16], types: ["float", "float"], inner: "group", row: "i / 4 * 8 + group * 4 + i % 4", multiply: "mfma_f32_32x32x2f32(a[0], b[0], c, 0, 0, 0)" },
    Case { target: "gfx90a", sizes: [16, 16, 4, 4], types: ["_Float16", "float"], inner: "group * 4 + i", row: "group * 4 + i", multiply: "mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)" },
    Case { target: "gfx90a", sizes: [16, 4, 1, 4], types: ["double", "double"], inner: "group", row: "i * 4 + group", multiply: "mfma_f64_16x16x4f64(a[0], b[0], c, 0, 0, 0)" },
    Case { target: "gfx942", sizes: [16, 32, 8, 4], types: ["signed char", "int"], inner: "group * 8 + i", row: "group * 4 + i", multiply: "mfma_i32_16x16x32_i8(AS(long, a), AS(long, b), c, 0, 0, 0)" },
    Case { target: "gfx942", sizes: [32, 16, 8, 16], types: ["unsigned char", "float"], inner: "group * 8 + i", row: "i / 4 * 8 + group * 4 + i % 4", multiply: "mfma_f32_32x32x16_fp8_fp8(AS(long, a), AS(long, b), c, 0, 0, 0)" },
    Case { target: "gfx950", sizes: [16, 32, 8, 4], types: ["__bf16", "float"], inner: "group * 8 + i", row: "group * 4 + i", multiply: "mfma_f32_16x16x32_bf16(a, b, c, 0, 0, 0)" },
    Case { target: "gfx1100", sizes: [16, 16, 16, 8], types: ["_Float16", "float"], inner: "i", row: "2 * i + group", multiply: "wmma_f32_16x16x16_f16_w32(a, b, c)" },
    Case { target: "gfx1100", sizes: [16, 16, 16, 8], types: ["signed char", "int"], inner: "i", row: "2 * i + group", multiply: "wmma_i32_16x16x16_iu8_w32(1, AS(Four, a), 1, AS(Four, b), c, 0)" },
    Case { target: "gfx1201", sizes: [16, 16, 8, 8], types: ["_Float16", "_Float16"], inner: "group * 8 + i", row: "group * 8 + i", multiply: "wmma_f16_16x16x16_f16_w32_gfx12(a, b, c)" },
    Case { target: "gfx1201", sizes: [16, 16, 8, 8], types: ["unsigned char", "float"], inner: "group * 8 + i", row: "group * 8 + i", multiply: "wmma_f32_16x16x16_fp8_fp8_w32_gfx12(AS(Two, a), AS(Two, b), c)" },
];

impl Case {
    fn source(&self) -> String {
        let Self {
            sizes: [side, _, factors, sums],
            types: [factor, sum],
            inner,
            row,
            multiply,
            ..
        } = self;
        // The 8-bit floats from -3 to 3, whose bias is one more on gfx942.
        let number = match *factor {
            "unsigned char" => format!(
                "((x) == 0 ? 0 : ((x) < 0 ? 128 : 0) + \"\\0\\x38\\x40\\x44\"[(x) < 0 ? -(x) : (x)] + {})",
                8 * i32::from(self.target == "gfx942")
            ),
            _ => "(x)".to_owned(),
        };
        kernel(&format!(
            "typedef int Two __attribute__((ext_vector_type(2))), Four __attribute__((ext_vector_type(4)));
            #define SIDE {side}\n#define FACTORS {factors}\n#define SUMS {sums}
            #define FACTOR {factor}\n#define SUM {sum}\n#define NUMBER(x) {number}
            #define INNER(i) {inner}\n#define ROW(i) {row}\n#define MULTIPLY __builtin_amdgcn_{multiply}"
        ))
    }

    fn expected(&self) -> Vec<i32> {
        let [side, depth, ..] = self.sizes;
        let element = |(row, column)| {
            let product = |k| ((3 * row + 5 * k) % 7 - 3) * ((column * k + column) % 5 - 1);
            (0..depth).map(product).sum::<i32>() + row - column
        };
        itertools::iproduct!(0..side, 0..side).map(element).collect()
    }
}

fn on_both(job: &Job, target: &str, source: &str) -> [Result<Vec<i32>, results::Finding>; 2] {
    let artifact = compile(source, &optimised(target));
    let code =
        Code { target: artifact.target, ir: artifact.bitcode.clone(), binary: None, ptx: None };
    let on_sim = job.execute_on(sim::ENGINE, &code).map(|(buffers, _)| {
        buffers[0].bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)).collect()
    });
    [run(job, &artifact), on_sim]
}

#[test]
fn each_kind_of_instruction_gives_the_product() {
    for case in &CASES {
        let (threads, expected) =
            (if case.target.starts_with("gfx9") { 64 } else { 32 }, case.expected());
        for outcome in
            on_both(&Job::new(1, threads).out(expected.len()), case.target, &case.source())
        {
            assert_eq!(outcome.as_ref(), Ok(&expected), "{}: {}", case.target, case.multiply);
        }
    }
}

#[test]
fn an_undefined_factor_spoils_only_its_own_row() {
    let source = |stored: u32| {
        format!(
            "typedef float Sums __attribute__((ext_vector_type(4)));
            KERNEL(float* out) {{
              __shared__ float a[64];
              if (threadIdx.x != 16 + 2) a[threadIdx.x] = 1;
              __syncthreads();
              Sums c = __builtin_amdgcn_mfma_f32_16x16x4f32(a[threadIdx.x], 2, Sums(0), 0, 0, 0);
              out[threadIdx.x] = c[{stored}];
            }}"
        )
    };
    let job = Job::new(1, 64).out(64);
    for outcome in on_both(&job, "gfx942", &source(1)) {
        assert_eq!(outcome, Ok(vec![8f32.to_bits() as i32; 64]));
    }
    for outcome in on_both(&job, "gfx942", &source(2)) {
        assert_finding("gfx942", outcome, Uninitialized, &["at byte 72"]);
    }
}
