//! A program's launches and expected output, in the form of a suite file.

use itertools::Itertools;

use super::Program;
use super::syntax::{GRID, Storage};

pub(super) fn tests(
    Program { module, outputs }: &Program,
    file: &str,
    extra: impl Fn(&str) -> Option<String>,
) -> String {
    let ([width, height], len) = (module.block, GRID * module.threads());
    let has_dynamic = module.variables.iter().any(|variable| variable.storage == Storage::Dynamic);
    let dynamic_lds = if has_dynamic { 4 * module.threads() } else { 0 };
    let tests = module.kernels().zip(outputs).map(|((kernel, n), output)| {
        let name = format!("k{kernel}");
        let extra = extra(&name).map(|keys| format!("    {keys}\n")).unwrap_or_default();
        let expected = output.chunks(7).map(|row| row.iter().join(", ")).join(",\n          ");
        format!(
            "  - name: {name}
    source: {file}
    kernel: {name}
    launch: {{ grid: {GRID}, block: [{width}, {height}, 1], dynamic_lds: {dynamic_lds} }}
{extra}    args:
      - {{ type: u32, value: {n} }}
      - {{ name: data, type: u32, len: {len}, init: i }}
      - data
      - null
      - name: out
        type: u32
        len: {len}
        expect: [
          {expected}]
"
        )
    });
    format!("tests:\n{}", tests.format(""))
}
