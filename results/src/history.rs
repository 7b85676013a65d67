//! A run, with the runs that came before it.

use std::collections::HashMap;

use crate::compare::changed_versions;
use crate::{CaseResult, Comparison, DEFAULT_SLOWDOWN_PERCENT, Key, Results, Status};

/// What a report is made from.
#[derive(Debug)]
pub struct History {
    /// The runs before the latest, the oldest first.
    pub earlier: Vec<Results>,
    /// The run that the report is about.
    pub latest: Results,
}

impl From<Results> for History {
    fn from(latest: Results) -> Self {
        Self { earlier: Vec::new(), latest }
    }
}

impl History {
    /// What changed since the run before the latest.
    pub fn changes(&self) -> Option<Comparison<'_>> {
        Some(Comparison::of(self.earlier.last()?, &self.latest, DEFAULT_SLOWDOWN_PERCENT))
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &Results> {
        self.earlier.iter().chain([&self.latest])
    }

    pub(crate) fn timeline(&self) -> Timeline<'_> {
        Timeline(self.runs().map(|results| (results, results.by_key())).collect())
    }
}

/// Every run, indexed to follow a case through them.
pub(crate) struct Timeline<'a>(Vec<(&'a Results, HashMap<Key<'a>, &'a CaseResult>)>);

impl<'a> Timeline<'a> {
    /// Each run from the oldest on, with its result for the same case and device.
    pub(crate) fn of(
        &self,
        case: &'a CaseResult,
    ) -> impl DoubleEndedIterator<Item = (&'a Results, Option<&'a CaseResult>)> {
        self.0.iter().map(|(results, cases)| (*results, cases.get(&case.key()).copied()))
    }

    /// Since when `case` has failed, and the versions that changed then. A run that lacks the case,
    /// or skipped it, says nothing either way.
    pub(crate) fn since(&self, case: &'a CaseResult) -> Option<String> {
        if self.0.len() < 2 || !case.status.fails_the_run() {
            return None;
        }
        let mut first_bad = None;
        for (results, result) in self.of(case).rev() {
            match result.map(|result| result.status) {
                None | Some(Status::Skip) => {}
                Some(status) if status.fails_the_run() => first_bad = Some(&results.run),
                Some(_) => {
                    let (good, bad) = (&results.run, first_bad?);
                    let changed = changed_versions(&good.versions(), &bad.versions());
                    let changed = match changed.as_slice() {
                        [] => "No version changed".to_owned(),
                        _ => format!("Changed in between: {}", changed.join("; ")),
                    };
                    return Some(format!(
                        "Failing since {}, last as expected {}. {changed}.",
                        bad.started, good.started
                    ));
                }
            }
        }
        Some(format!("Failing since {}, the first run here that has it.", first_bad?.started))
    }
}
