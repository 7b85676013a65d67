//! The built-in suites go as expected, on their own targets and on every other.

mod support;

use std::collections::BTreeSet;

use itertools::Itertools;
use lowering::Target;
use rayon::prelude::*;
use results::Status;
use support::Project;

/// The options for every built-in suite. `perf` is sized for a large GPU, so it is a smaller copy.
/// `programs` is left out, since each target would take seconds to compile its host code.
fn suites(project: &Project) -> String {
    let perf = kernels::unpack("perf", &project.path("")).unwrap();
    let text = std::fs::read_to_string(&perf).unwrap();
    let is_size = |line: &str| line.trim_start().starts_with("params: { N:");
    let mut lines =
        text.lines().map(|line| if is_size(line) { "    params: { N: 1024 }" } else { line });
    std::fs::write(&perf, lines.join("\n")).unwrap();
    let names = kernels::names().filter(|&name| name != "programs");
    let names = names.map(|name| if name == "perf" { perf.to_str().unwrap() } else { name });
    names.map(|name| format!("--suite {name}")).join(" ")
}

/// `lds/sum`, and `vendor,O2`, of `lds/sum[gfx942,vendor,O2,BLOCK=64]`.
fn test_and_build(id: &str) -> (&str, String) {
    let (test, axes) = id.trim_end_matches(']').split_once('[').unwrap();
    (test, axes.split(',').skip(1).take(2).join(","))
}

#[test]
fn every_built_in_suite_goes_as_expected() {
    let project = Project::new(&[]);
    for name in kernels::names().filter(|&name| name != "perf") {
        let (finished, cases) = project.results(&format!("--suite {name} --timeout 600"));
        finished.expect(0, &[]);
        assert!(cases.iter().any(|case| case.launched && case.status == Status::Pass), "{name}");
        assert!(!finished.text.contains("sim cannot run"), "{}", finished.text);
    }
}

/// The whole product is some 50,000 cases. So each target takes the next lowering and level in
/// turn, the same for tests that share a source, and also each of `field`'s `vendor` cases, since
/// those expect faults of one back end or another.
#[test]
fn every_test_goes_as_expected_on_every_target() {
    Target::all().collect_vec().into_par_iter().enumerate().for_each(|(turn, target)| {
        let project = Project::new(&[]);
        let options = format!("{} --target {target}", suites(&project));
        let listed = project.run(&format!("list {options}"));
        let ids = listed.expect(0, &[]).text.lines().filter(|line| line.ends_with(']'));
        let tests = ids.into_group_map_by(|id| test_and_build(id).0);
        let mut chosen = BTreeSet::new();
        for ids in tests.values() {
            let builds = ids.iter().map(|id| test_and_build(id).1).unique().collect_vec();
            let alike = ids.iter().filter(|id| test_and_build(id).1 == builds[turn % builds.len()]);
            chosen.extend(alike.cycle().nth(turn / builds.len()));
            chosen.extend(
                ids.iter().filter(|id| id.starts_with("field/") && id.contains(",vendor,")),
            );
        }
        let filters = chosen.iter().map(|id: &&&str| format!("--filter '{id}'")).join(" ");
        let (finished, cases) =
            project.results(&format!("{options} {filters} --jobs 1 --timeout 600"));
        finished.expect(0, &[]);
        let launched = cases.iter().filter(|case| case.launched).count();
        assert!(cases.len() == chosen.len() && launched > tests.len() / 2, "{}", finished.text);
    });
}
