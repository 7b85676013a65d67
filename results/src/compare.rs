//! What changed between two runs.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use itertools::Itertools;

use crate::tally::{counted, reduced};
use crate::{CaseResult, RaceCheck, Results, Status, Timing};

/// A smaller change of time is not reported, however steady the samples.
pub const DEFAULT_SLOWDOWN_PERCENT: f64 = 5.0;
/// Device events resolve about this much, so a shorter difference means nothing.
const RESOLUTION_US: f64 = 1.0;
/// Fewer samples have no quartiles to tell the noise by.
const FEWEST_SAMPLES: usize = 5;

/// A way in which a case can differ, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum ChangeKind {
    NewFailure,
    LdsGrowth,
    MoreSpills,
    LowerOccupancy,
    Slowdown,
    LessChecked,
    Vanished,
    StillFailing,
    NowExcused,
    Fix,
    LdsSaving,
    OtherResources,
    Speedup,
    MoreChecked,
    Added,
}

impl ChangeKind {
    /// Whether it makes `compare` exit with 1. A case that no longer runs could hide any of the rest.
    pub fn is_regression(self) -> bool {
        self <= Self::Vanished
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::NewFailure => "New failures",
            Self::LdsGrowth => "LDS growth",
            Self::MoreSpills => "New spills",
            Self::LowerOccupancy => "Lower occupancy",
            Self::OtherResources => "Other changes of resources",
            Self::Slowdown => "Slowdowns",
            Self::LessChecked => "Checked less",
            Self::MoreChecked => "Checked more",
            Self::Vanished => "Vanished",
            Self::StillFailing => "Still failing",
            Self::NowExcused => "Now expected to fail",
            Self::Fix => "Fixed",
            Self::LdsSaving => "LDS savings",
            Self::Speedup => "Speed-ups",
            Self::Added => "New cases",
        }
    }
}

/// One difference in one case.
#[derive(Debug)]
pub struct Change<'a> {
    /// The newer result, or the older if there is no other.
    pub case: &'a CaseResult,
    /// Such as `256 -> 512 bytes (+256)`.
    pub detail: String,
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} on {}: {}", self.case.id, self.case.place(), self.detail)
    }
}

/// The differences between two runs.
#[derive(Debug)]
pub struct Comparison<'a> {
    /// The tools and drivers whose versions differ.
    pub versions: Vec<String>,
    /// The changes of each kind that has any.
    pub changes: BTreeMap<ChangeKind, Vec<Change<'a>>>,
    /// What the newer run did not check in full, as tests under titles.
    pub reduced: Vec<(&'static str, Vec<String>)>,
    /// How many results both runs have.
    pub compared: usize,
}

impl<'a> Comparison<'a> {
    /// Compares results with the same id and device.
    pub fn of(old: &'a Results, new: &'a Results, slowdown_percent: f64) -> Self {
        let versions = changed_versions(&old.run.versions(), &new.run.versions());
        let reduced = reduced(&new.cases);
        let mut comparison = Self { versions, reduced, changes: BTreeMap::new(), compared: 0 };
        let mut unmatched = old.by_key();
        for case in &new.cases {
            let before = unmatched.remove(&case.key());
            comparison.compared += usize::from(before.is_some());
            comparison.add(case, status_change(before, case));
            if let Some(before) = before {
                comparison.add(case, lds_change(before, case));
                comparison.add(case, resource_change(before, case));
                comparison.add(case, check_change(before, case));
                comparison.add(case, time_change(before, case, slowdown_percent));
            }
        }

        let devices: HashMap<_, _> = new.cases.iter().map(CaseResult::key).collect();
        let gone = old.cases.iter().filter(|case| unmatched.contains_key(&case.key()));
        for case in gone.filter(|case| case.status != Status::Skip) {
            let now = devices.get(case.id.as_str()).map_or_else(
                || "no result".to_owned(),
                |device| format!("a result only on {device}, which is not compared"),
            );
            let detail = format!("{} -> {now}", case.verdict());
            comparison.add(case, Some((ChangeKind::Vanished, detail)));
        }
        comparison
    }

    /// How many changes are regressions.
    pub fn regressions(&self) -> usize {
        let grave = self.changes.iter().filter(|(kind, _)| kind.is_regression());
        grave.map(|(_, changes)| changes.len()).sum()
    }

    pub(crate) fn verdict(&self) -> String {
        let found = match self.regressions() {
            0 => "no regression".to_owned(),
            count => counted(count, "regression"),
        };
        format!("{} compared: {found}.", counted(self.compared, "result"))
    }

    fn add(&mut self, case: &'a CaseResult, change: Option<(ChangeKind, String)>) {
        if let Some((kind, detail)) = change {
            self.changes.entry(kind).or_default().push(Change { case, detail });
        }
    }
}

impl Results {
    /// One named toolchain's results, with ids that do not name it and so match another's.
    pub fn of_toolchain(mut self, name: &str) -> Self {
        let axis = format!(",toolchain={name}");
        self.cases.retain(|case| case.toolchain.as_deref() == Some(name));
        for case in &mut self.cases {
            if let Some((test, axes)) = case.id.split_once('[') {
                case.id = format!("{test}[{}", axes.replacen(&axis, "", 1));
            }
        }
        // A named toolchain's tools are recorded as `name/tool`, and replace the run's own.
        let (named, common): (Vec<_>, Vec<_>) =
            self.run.toolchain.into_iter().partition(|(tool, _)| tool.contains('/'));
        let own = named.into_iter().filter_map(|(tool, version)| {
            Some((tool.strip_prefix(name)?.strip_prefix('/')?.to_owned(), version))
        });
        self.run.toolchain = common.into_iter().chain(own).collect();
        self
    }
}

fn status_change(old: Option<&CaseResult>, new: &CaseResult) -> Option<(ChangeKind, String)> {
    use Status::{Fail, Flaky, Pass, Skip, Xfail, Xpass};
    let kind = match (old.map(|old| old.status), new.status) {
        (None | Some(Skip), Skip) | (Some(Pass), Pass) | (Some(Xfail), Xfail) => return None,
        (Some(Fail | Flaky), Fail | Flaky) | (Some(Xpass), Xpass) => ChangeKind::StillFailing,
        (_, Fail | Flaky | Xpass) => ChangeKind::NewFailure,
        (None | Some(Skip), Pass | Xfail) => ChangeKind::Added,
        (Some(_), Skip) => ChangeKind::Vanished,
        (Some(_), Xfail) => ChangeKind::NowExcused,
        (Some(_), Pass) => ChangeKind::Fix,
    };
    let before = old.map_or_else(|| "no result".to_owned(), CaseResult::verdict);
    let why = new.message.as_ref().filter(|_| new.status == Skip).map(|why| format!(": {why}"));
    Some((kind, format!("{before} -> {}{}", new.verdict(), why.unwrap_or_default())))
}

/// A case that is checked less could hide a new failure. One that fails the run hides nothing.
fn check_change(old: &CaseResult, new: &CaseResult) -> Option<(ChangeKind, String)> {
    let (before, after) = old.race_check.zip(new.race_check)?;
    // Both of the last two stand for no check at all.
    let kind = match after.min(RaceCheck::Disabled).cmp(&before.min(RaceCheck::Disabled)) {
        _ if new.status.fails_the_run() => return None,
        Ordering::Greater => ChangeKind::LessChecked,
        Ordering::Less => ChangeKind::MoreChecked,
        Ordering::Equal => return None,
    };
    Some((kind, format!("race check {before} -> {after}")))
}

/// Only a figure that both have is compared: a plan leaves out what the back end adds.
fn lds_change(old: &CaseResult, new: &CaseResult) -> Option<(ChangeKind, String)> {
    let mut figures = old.lds.figures().into_iter().zip(new.lds.figures());
    let (before, after) = figures.find_map(|(old, new)| old.zip(new)).filter(|(a, b)| a != b)?;
    let kind = if after > before { ChangeKind::LdsGrowth } else { ChangeKind::LdsSaving };
    let difference = i128::from(after) - i128::from(before);
    Some((kind, format!("{before} -> {after} bytes ({difference:+})")))
}

fn resource_change(old: &CaseResult, new: &CaseResult) -> Option<(ChangeKind, String)> {
    let both = |figure: fn(&CaseResult) -> Option<u64>| {
        figure(old).zip(figure(new)).filter(|(a, b)| a != b)
    };
    let spills = both(|case| Some(case.resources?.spills));
    // Without `resources`, occupancy counts only LDS, so the two kinds cannot be compared.
    let is_alike = old.resources.is_some() == new.resources.is_some();
    let occupancy = both(|case| case.lds.occupancy).filter(|_| is_alike);
    let figures = [
        ("spills", spills),
        ("workgroups per compute unit", occupancy),
        ("registers", both(|case| Some(case.resources?.registers))),
        ("scalar registers", both(|case| case.resources?.scalar_registers)),
        ("bytes of stack", both(|case| Some(case.resources?.stack))),
    ];
    let changed =
        figures.iter().filter_map(|&(name, both)| both.map(|(a, b)| format!("{a} -> {b} {name}")));
    let kind = match (spills, occupancy) {
        (Some((before, after)), _) if after > before => ChangeKind::MoreSpills,
        (_, Some((before, after))) if after < before => ChangeKind::LowerOccupancy,
        _ => ChangeKind::OtherResources,
    };
    Some((kind, changed.collect_vec().join(", "))).filter(|(_, detail)| !detail.is_empty())
}

/// Times count only between GPUs of one model, and only beyond both runs' spreads together.
fn time_change(old: &CaseResult, new: &CaseResult, percent: f64) -> Option<(ChangeKind, String)> {
    let steady = |timing: &Timing| timing.samples >= FEWEST_SAMPLES && old.model == new.model;
    let (before, after) = (old.timing.filter(steady)?, new.timing.filter(steady)?);
    let noise = (before.spread_us + after.spread_us).max(RESOLUTION_US);
    let difference = after.median_us - before.median_us;
    let kind = if difference > 0.0 { ChangeKind::Slowdown } else { ChangeKind::Speedup };
    (difference.abs() > noise.max(before.median_us * percent / 100.0)).then(|| {
        let detail = format!(
            "{:.1} -> {:.1} us ({:+.0}%, noise {noise:.1} us)",
            before.median_us,
            after.median_us,
            100.0 * difference / before.median_us
        );
        (kind, detail)
    })
}

/// Such as `llvm: 22.1.0 -> 22.1.1`, for each name whose version differs.
pub(crate) fn changed_versions(
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<String> {
    let names = old.keys().merge(new.keys()).dedup();
    let changed = names.filter(|&name| old.get(name) != new.get(name)).map(|name| {
        let [before, after] = [old, new].map(|all| all.get(name).map_or("none", String::as_str));
        format!("{name}: {before} -> {after}")
    });
    changed.collect()
}
