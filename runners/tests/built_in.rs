//! The built-in suites pass.

mod support;

use results::Status;
use support::Project;

#[test]
fn every_built_in_suite_goes_as_expected() {
    let project = Project::new(&[]);
    // `perf` is sized for a large GPU, so here it is only listed.
    for name in kernels::names().filter(|name| *name != "perf") {
        let (finished, cases) = project.results(&format!("--suite {name} --timeout 600"));
        finished.expect(0, &[]);
        assert!(cases.iter().any(|case| case.launched && case.status == Status::Pass), "{name}");
        assert!(!finished.text.contains("sim cannot run"), "{}", finished.text);
    }
}
