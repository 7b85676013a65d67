//! What counts as a change, and which changes are regressions.

mod support;

use results::ChangeKind::{self, *};
use results::Status::{Fail, Flaky, Pass, Skip, Xfail, Xpass};
use results::{CaseResult, Comparison, DeviceRecord, Lds, Timing};
use support::{case, night, with_llvm};

/// The kinds of change from one result to another, and how many are regressions.
fn changes(old: Option<CaseResult>, new: Option<CaseResult>) -> (Vec<ChangeKind>, usize) {
    let (old, new) = (night(1, Vec::from_iter(old)), night(2, Vec::from_iter(new)));
    let comparison = Comparison::of(&old, &new, 5.0);
    (comparison.changes.keys().copied().collect(), comparison.regressions())
}

fn on_gpu(model: &str) -> CaseResult {
    CaseResult { device: "hip".to_owned(), model: Some(model.to_owned()), ..case("a", Pass) }
}

#[test]
fn each_change_of_status_has_its_kind() {
    for (old, new, kind, regressions) in [
        (Some(Pass), Some(Pass), None, 0),
        (Some(Xfail), Some(Xfail), None, 0),
        (Some(Skip), None, None, 0),
        (Some(Pass), Some(Fail), Some(NewFailure), 1),
        (Some(Pass), Some(Flaky), Some(NewFailure), 1),
        (Some(Xfail), Some(Xpass), Some(NewFailure), 1),
        (Some(Xpass), Some(Fail), Some(NewFailure), 1),
        (None, Some(Fail), Some(NewFailure), 1),
        (Some(Pass), None, Some(Vanished), 1),
        (Some(Fail), Some(Skip), Some(Vanished), 1),
        (Some(Flaky), Some(Fail), Some(StillFailing), 0),
        (Some(Fail), Some(Xfail), Some(NowExcused), 0),
        (Some(Fail), Some(Pass), Some(Fix), 0),
        (None, Some(Pass), Some(Added), 0),
    ] {
        let found = changes(old.map(|old| case("a", old)), new.map(|new| case("a", new)));
        assert_eq!(found, (Vec::from_iter(kind), regressions), "{old:?} to {new:?}");
    }
}

#[test]
fn lds_is_compared_like_with_like() {
    let with = |planned, reported| {
        Some(CaseResult { lds: Lds { planned, reported, ..Lds::default() }, ..case("a", Pass) })
    };
    assert_eq!(changes(with(None, Some(0)), with(None, Some(u64::MAX))), (vec![LdsGrowth], 1));
    assert_eq!(changes(with(None, Some(8)), with(None, Some(4))), (vec![LdsSaving], 0));
    assert_eq!(changes(with(Some(8), None), with(Some(8), Some(16))), (vec![], 0));
    assert_eq!(changes(with(Some(8), None), with(Some(12), Some(4))), (vec![LdsGrowth], 1));
}

#[test]
fn a_slowdown_must_exceed_the_noise_and_the_threshold_on_one_model() {
    let timed = |model, median_us, spread_us, samples| {
        Some(CaseResult { timing: Some(Timing { median_us, spread_us, samples }), ..on_gpu(model) })
    };
    let from_100 = |new| changes(timed("MI300X", 100.0, 1.0, 20), new);
    assert_eq!(from_100(timed("MI300X", 110.0, 1.0, 20)), (vec![Slowdown], 1));
    assert_eq!(from_100(timed("MI300X", 90.0, 1.0, 20)), (vec![Speedup], 0));
    for unremarkable in [
        timed("MI300X", 110.0, 9.5, 20),
        timed("MI300X", 104.0, 0.0, 20),
        timed("MI300X", 200.0, 0.0, 1),
        timed("MI300A", 200.0, 1.0, 20),
    ] {
        assert_eq!(from_100(unremarkable), (vec![], 0));
    }
    assert_eq!(changes(timed("MI300X", 2.0, 0.0, 20), timed("MI300X", 2.5, 0.0, 20)), (vec![], 0));
}

#[test]
fn a_cpu_run_is_not_compared_with_a_hardware_one() {
    let smaller =
        CaseResult { lds: Lds { reported: Some(4), ..Lds::default() }, ..case("a", Pass) };
    assert_eq!(changes(Some(on_gpu("MI300X")), Some(smaller)), (vec![Vanished, Added], 1));
}

#[test]
fn two_toolchains_of_one_run_are_set_side_by_side() {
    let built_by = |name: &str, status| CaseResult {
        id: format!("suite/a[gfx942,vendor,O2,toolchain={name},N=1]"),
        toolchain: Some(name.to_owned()),
        ..case("a", status)
    };
    let mut both = night(1, vec![built_by("llvm", Pass), built_by("llvm-next", Fail)]);
    let tools = [("clang", "22"), ("llvm-next/clang", "23"), ("other/clang", "19")];
    both.run.toolchain.extend(tools.map(|(tool, version)| (tool.to_owned(), version.to_owned())));
    let (old, new) = (both.clone().of_toolchain("llvm"), both.of_toolchain("llvm-next"));
    let comparison = Comparison::of(&old, &new, 5.0);
    assert_eq!(comparison.versions, ["clang: 22 -> 23"]);
    assert_eq!(
        comparison.changes.values().flatten().map(ToString::to_string).collect::<Vec<_>>(),
        ["suite/a[gfx942,vendor,O2,N=1] on sim: pass -> fail (mismatch)"]
    );
}

#[test]
fn changed_tools_and_drivers_are_named() {
    let (mut old, mut new) = (night(1, vec![]), with_llvm("22.1.3", night(2, vec![])));
    for (results, driver) in [(&mut old, "6.2"), (&mut new, "6.4")] {
        let (model, driver) = (Some("MI300X".to_owned()), Some(driver.to_owned()));
        results.run.devices.push(DeviceRecord { device: "hip".to_owned(), model, driver });
        results.run.toolchain.insert("clang".to_owned(), "22".to_owned());
    }
    assert_eq!(
        Comparison::of(&old, &new, 5.0).versions,
        ["hip driver (MI300X): 6.2 -> 6.4", "llvm: 22.1.0 -> 22.1.3"]
    );
}
