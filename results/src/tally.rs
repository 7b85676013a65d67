//! The counts that every view of a run starts with.

use itertools::Itertools;

use crate::{CaseResult, Comparison, Executed, NO_DEVICE, RaceCheck, Results, Status};

/// A header, then each device's count of each status. Hardware comes first. A case counts for its
/// device even if it ended before its launch, and a last column then says how many did.
pub(crate) fn counts_by_device(cases: &[CaseResult]) -> Vec<Vec<String>> {
    let unlaunched = cases.iter().any(|case| !case.launched).then_some("not launched");
    let words = Status::ALL.iter().map(|status| status.word()).chain(unlaunched);
    let header = ["device"].into_iter().chain(words).map(str::to_owned).collect();
    let place = |case: &&CaseResult| match &case.model {
        Some(_) => (0, case.place()),
        None if case.device == NO_DEVICE => (2, case.device.clone()),
        None => (1, format!("{} (CPU)", case.device)),
    };
    let by_place =
        cases.iter().into_group_map_by(place).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let rows = by_place.map(|((_, name), cases)| {
        let counts = Status::ALL
            .iter()
            .map(|&status| cases.iter().filter(|case| case.status == status).count());
        let unlaunched = unlaunched.map(|_| cases.iter().filter(|case| !case.launched).count());
        [name].into_iter().chain(counts.chain(unlaunched).map(|count| count.to_string())).collect()
    });
    [header].into_iter().chain(rows).collect()
}

/// What the run left unchecked, as lists under titles.
pub(crate) fn gaps(cases: &[CaseResult]) -> Vec<(&'static str, Vec<String>)> {
    let skipped = cases
        .iter()
        .filter(|case| case.status == Status::Skip)
        .filter_map(|case| case.message.as_deref());
    let reasons =
        skipped.counts().into_iter().sorted().map(|(reason, count)| format!("{reason} ({count})"));
    let all = [("Skipped", reasons.collect_vec())].into_iter().chain(reduced(cases));
    all.filter(|(_, items)| !items.is_empty()).collect()
}

/// The tests that were not checked in full, under a title for each way.
pub(crate) fn reduced(cases: &[CaseResult]) -> Vec<(&'static str, Vec<String>)> {
    let launched = cases.iter().filter(|case| case.launched && case.status != Status::Skip);
    let reduced = launched.flat_map(|case| reductions(case).map(move |why| (why, case)));
    let unchecked = reduced.into_group_map().into_iter().sorted_by_key(|&(why, _)| why);
    let unchecked = unchecked.map(|(why, cases)| {
        let tests = cases.iter().map(|case| format!("{}/{}", case.suite, case.test));
        (why, tests.unique().collect_vec())
    });
    unchecked.collect()
}

/// Each way in which a case was checked less than it could be.
pub(crate) fn reductions(case: &CaseResult) -> impl Iterator<Item = &'static str> {
    let races = case.race_check.and_then(|check| match check {
        RaceCheck::Whole => None,
        RaceCheck::Sampled => Some("Race-checked on a sample of the workgroups"),
        RaceCheck::Disabled => Some("Not race-checked, because of `sanitize: false`"),
        RaceCheck::Unavailable => {
            Some("Not race-checked, because no CPU device can run the kernel")
        }
    });
    let is_ir = case.executed == Some(Executed::Ir);
    races.into_iter().chain(is_ir.then_some("Run as IR, so the back end's output did not run"))
}

/// The run in two sentences. `paint` may decorate the count of each status.
pub(crate) fn totals(results: &Results, paint: impl Fn(Status, String) -> String) -> String {
    let cases = &results.cases;
    // Under `wavecheck exec`, the GPU that a driver finds is a CPU device, and its name says so.
    let is_hardware = |model: &String| !model.ends_with(" on the CPU");
    let (hardware, cpu): (Vec<_>, Vec<_>) = cases
        .iter()
        .filter(|case| case.launched)
        .partition(|case| case.model.as_ref().is_some_and(is_hardware));
    let counts = cases.iter().map(|case| case.status).counts().into_iter().sorted();
    let counts =
        counts.map(|(status, count)| paint(status, format!("{count} {status}"))).join(", ");
    format!(
        "{} in {:.1} s{}{counts}. {} ran on GPU hardware and {} on the CPU.",
        counted(cases.len(), "case"),
        results.run.seconds,
        if cases.is_empty() { "" } else { ": " },
        hardware.len(),
        cpu.len(),
    )
}

/// A warning, if some cases have no result.
pub(crate) fn cut_short(results: &Results) -> Option<String> {
    (results.missing() > 0).then(|| format!("Cut short: {} more did not run.", results.missing()))
}

/// Whether the run went well, in a few words. `changes` are those since the run before.
pub(crate) fn headline(results: &Results, changes: Option<&Comparison<'_>>) -> String {
    let regressions = changes.map(Comparison::regressions).filter(|&count| count > 0);
    let outcome = match results.cases.iter().filter(|case| case.status.fails_the_run()).count() {
        0 if results.missing() > 0 => Some("cut short".to_owned()),
        0 if results.none_ran() => Some("no case ran".to_owned()),
        0 => regressions.is_none().then(|| "every case went as expected".to_owned()),
        count => Some(format!("{} did not go as expected", counted(count, "case"))),
    };
    outcome.into_iter().chain(regressions.map(|count| counted(count, "regression"))).join(", ")
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
