//! Registers, spills, stack and occupancy.

use results::Cause;

use crate::support::Project;
use crate::verdicts::{all_pass, edit, fail, verdicts};

/// It keeps `LIVE` values in registers at once, and has room for only 64 of them.
const SOURCE: &str = r#"
__global__ void __launch_bounds__(1024) k(volatile float* data) {
  float live[LIVE];
  _Pragma("unroll") for (int i = 0; i < LIVE; i++) live[i] = data[threadIdx.x + i];
  _Pragma("unroll") for (int i = 0; i < LIVE; i++) data[threadIdx.x + i] = live[LIVE - 1 - i];
}"#;

const SUITE: &str = "matrix: { target: [gfx906, sm_90] }
tests:
  - name: k
    source: k.hip
    defines: { LIVE: 4 }
    resources: { registers: { max: 32 }, spills: { equals: 0 }, stack: { max: 0 }, occupancy: { min: 8 } }";

#[test]
fn resources_are_reported_bounded_and_compared() {
    let project = Project::new(&[("suite.yaml", SUITE), ("k.hip", SOURCE)]);
    let cases = all_pass(&project, "", 2);
    let [amd, nvidia] = [0, 1].map(|at| cases[at].resources.unwrap());
    assert!(amd.registers >= 4 && nvidia.registers >= 4);
    assert_eq!((amd.scalar_registers.is_some(), nvidia.scalar_registers), (true, None));
    assert_eq!([cases[0].lds.occupancy, cases[1].lds.occupancy], [Some(10), Some(8)]);
    project.write("small.json", project.read("results.json"));

    edit(&project, "suite.yaml", "LIVE: 4", "LIVE: 48");
    assert_eq!(verdicts(&project, ""), [fail(Cause::Resources); 2]);
    project.run("compare small.json results.json").expect(1, &["Lower occupancy (2)"]);

    edit(&project, "suite.yaml", "LIVE: 48", "LIVE: 200");
    for case in project.results("--suite suite.yaml").1 {
        for part in ["registers, and", "spills, and", "bytes of stack, and", "workgroups in"] {
            assert!(case.message.as_ref().unwrap().contains(part), "{:?}", case.message);
        }
    }
    project.run("compare small.json results.json").expect(1, &["New spills (2)"]);
}
