//! What a run has done and found so far.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use results::CaseResult;

use super::failure::Signature;

/// Longer lists of programs end with a count.
const MOST_LISTED: usize = 8;

#[derive(Default)]
pub(super) struct Tally {
    pub programs: u64,
    pub failed: u64,
    /// The programs in which some lowering let variables share bytes.
    overlaid: u64,
    /// The programs and the cases that each device has launched.
    launched: BTreeMap<String, (u64, u64)>,
    groups: Vec<Group>,
    /// The programs that met each known bug.
    known: BTreeMap<&'static str, BTreeSet<u64>>,
}

/// The programs that have shown one bug.
struct Group {
    signature: Signature,
    headline: String,
    programs: BTreeSet<u64>,
}

impl Tally {
    pub(super) fn count(&mut self, cases: &[CaseResult], has_failed: bool) {
        self.programs += 1;
        self.failed += u64::from(has_failed);
        self.overlaid += u64::from(cases.iter().any(has_overlay));
        let devices = cases.iter().filter(|case| case.launched).counts_by(|case| {
            format!("{} ({})", case.device, case.model.as_deref().unwrap_or("CPU"))
        });
        for (device, launched) in devices {
            let (programs, cases) = self.launched.entry(device).or_default();
            (*programs, *cases) = (*programs + 1, *cases + launched as u64);
        }
    }

    pub(super) fn excuse(&mut self, name: &'static str, number: u64) {
        self.known.entry(name).or_default().insert(number);
    }

    /// Files a program under its bug, and says whether it is the first there.
    pub(super) fn group(&mut self, signature: Signature, headline: String, number: u64) -> bool {
        let Some(group) = self.groups.iter_mut().find(|group| group.signature == signature) else {
            self.groups.push(Group { signature, headline, programs: [number].into() });
            return true;
        };
        group.programs.insert(number);
        false
    }
}

fn has_overlay(case: &CaseResult) -> bool {
    let mut pairs =
        case.lds.layout.iter().filter(|variable| variable.size > 0).tuple_combinations();
    pairs.any(|(a, b)| a.offset < b.offset + b.size && b.offset < a.offset + a.size)
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = self.known.iter().map(|(&name, all)| (format!("known bug {name}"), all));
        let new = self.groups.iter().map(|group| (group.headline.clone(), &group.programs));
        for (headline, programs) in known.chain(new) {
            write!(out, "{headline}: program {}", programs.iter().take(MOST_LISTED).join(", "))?;
            match programs.len().saturating_sub(MOST_LISTED) {
                0 => writeln!(out)?,
                more => writeln!(out, " and {more} more")?,
            }
        }
        for (device, (programs, cases)) in &self.launched {
            writeln!(out, "{device}: {programs} programs, {cases} cases")?;
        }
        writeln!(out, "variables shared bytes in {} programs", self.overlaid)?;
        write!(out, "{} programs, {} failed", self.programs, self.failed)
    }
}
