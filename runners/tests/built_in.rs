//! The built-in suites pass.

mod support;

use results::Status;
use support::Project;

#[test]
fn every_built_in_suite_goes_as_expected() {
    let project = Project::new(&[]);
    for name in kernels::names() {
        // `perf` is sized for a large GPU, and names no other target.
        let only = if name == "perf" { "--target sm_90 --lowering full" } else { "" };
        let (finished, cases) = project.results(&format!("--suite {name} {only} --timeout 600"));
        finished.expect(0, &[]);
        assert!(cases.iter().any(|case| case.launched && case.status == Status::Pass), "{name}");
        assert!(!finished.text.contains("sim cannot run"), "{}", finished.text);
    }
}
