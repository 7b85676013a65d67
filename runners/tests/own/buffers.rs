//! The ways to fill and check a buffer, each shown to pass and to fail.

use itertools::Itertools;
use results::Cause;

use crate::support::Project;
use crate::verdicts::{PASS, all_pass, fail, verdicts};

const SOURCE: &str = r#"
template <class T> __global__ void put(T* out, T value) { out[threadIdx.x] = value; }
struct Particle { double mass; short charge; };
__global__ void weigh(const Particle* in, double* out) { out[threadIdx.x] = in[threadIdx.x].mass * in[threadIdx.x].charge; }
__global__ void flip(const float* in, float* out) { out[threadIdx.x] = in ? in[3 - threadIdx.x] : -1; }
"#;

fn project(tests: &str) -> Project {
    Project::new(&[
        ("k.hip", SOURCE),
        ("suite.yaml", &format!("matrix: {{ target: sm_90 }}\ntests:{tests}")),
    ])
}

fn test(name: usize, kernel: &str, args: &str) -> String {
    format!(
        "\n- {{ name: t{name}, source: k.hip, kernel: '{kernel}', launch: {{ grid: 1, block: 4 }}, args: [{args}] }}"
    )
}

#[test]
fn every_scalar_type_keeps_its_extreme_value() {
    #[rustfmt::skip]
    let types = [
        ("bool", "bool", "1"), ("i8", "signed char", "-128"), ("u8", "unsigned char", "255"),
        ("i16", "short", "-32768"), ("u16", "unsigned short", "65535"), ("i32", "int", "-2147483648"),
        ("u32", "unsigned", "4294967295"), ("i64", "long", "-9223372036854775808"),
        ("u64", "unsigned long", "18446744073709551615"), ("f16", "half", "65504"),
        ("bf16", "__hip_bfloat16", "3e38"), ("f32", "float", "1e-45"), ("f64", "double", "1.7e308"),
    ];
    let tests = types.iter().enumerate().map(|(number, (ty, in_source, value))| {
        let args =
            format!("{{ type: {ty}, len: 4, expect: {value} }}, {{ type: {ty}, value: {value} }}");
        test(number, &format!("put<{in_source}>"), &args)
    });
    all_pass(&project(&tests.format("").to_string()), "--target gfx942", types.len());
}

#[test]
fn each_way_to_check_tells_right_from_wrong() {
    let ramp = "{ type: f32, len: 4, init: i }, { type: f32";
    // Each has the arguments, then a part of them and what makes it wrong.
    #[rustfmt::skip]
    let checks = [
        ("flip", "null, { type: f32, len: 4, expect: -1 }".to_owned(), "null", "{ type: f32, len: 4, init: 0 }"),
        ("flip", "{ type: f32, len: 9, init: i, offset: 5 }, { type: f32, len: 4, expect: 8 - i }".to_owned(), "offset: 5", "offset: 4"),
        ("flip", format!("{ramp}, len: 4, expect: i, order: any }}"), "any", "exact"),
        ("flip", format!("{ramp}, len: 8, expect: 3 - i, range: [1, 4] }}"), "3 - i", "2 - i"),
        ("flip", "{ type: f32, len: 4, init: sqrt(i) / 3 }, { type: f32, len: 4, expect: sqrt(3 - i) / 3 }".to_owned(), "/ 3", "/ 3.0001"),
        ("flip", "{ type: f32, len: 4, init: { random: [7, 9] } }, { type: f32, len: 4, expect: 8, tolerance: { abs: 1 } }".to_owned(), "[7, 9]", "[10, 12]"),
        ("weigh", "{ type: u8, len: 64, init: { file: particles.bin } }, { type: f64, len: 4, expect: -1.5 * i }".to_owned(), "-1.5", "1.5"),
    ];
    let pairs = checks.iter().enumerate().map(|(number, (kernel, args, right, wrong))| {
        test(2 * number, kernel, args)
            + &test(2 * number + 1, kernel, &args.replacen(right, wrong, 1))
    });
    let project = project(&pairs.format("").to_string());
    let particles = (0..4).flat_map(|i| [1.5f64.to_le_bytes(), i64::to_le_bytes(-i)]).flatten();
    project.write("particles.bin", particles.collect_vec());
    assert_eq!(verdicts(&project, ""), [PASS, fail(Cause::Mismatch)].repeat(checks.len()));
}

#[test]
fn an_unwritten_element_inside_the_range_is_still_found() {
    let project =
        project(&test(0, "flip", "null, { type: f32, len: 8, expect: -1, range: [1, 5] }"));
    assert_eq!(verdicts(&project, ""), [fail(Cause::Uninitialized)]);
}

#[test]
fn exclude_leaves_cases_out() {
    let project = project(
        "
  - name: t
    source: k.hip
    params: { N: [1, 2] }
    matrix: { opt: [O0, O2], exclude: [{ opt: O0, N: 2 }, { opt: O2, N: 1 }] }
    lds: { max: 0 }",
    );
    let listed = project.run("list --suite suite.yaml").text;
    assert_eq!(listed, "suite/t[sm_90,vendor,O0,N=1]\nsuite/t[sm_90,vendor,O2,N=2]\n");
}
