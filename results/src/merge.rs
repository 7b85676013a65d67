//! From a heap of result files to whole runs in order.
//!
//! Shards of one selection make a run, and all of them must be there. Runs that share no result,
//! such as an AMD and an NVIDIA machine's, are one night's. Runs that do are different nights'.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::compare::changed_versions;
use crate::model::alternatives;
use crate::{CaseResult, FORMAT, History, Results, Run, Shard};

/// A list of missing shards ends here.
const MOST_NAMED: usize = 10;

/// Why files do not add up to whole runs.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MergeError(String);

/// The shards of one run so far, by their index, each with its file's name.
type ShardSet = BTreeMap<u64, (String, Results)>;

/// Merges result files, each given with its name. The order matters only between equal start times.
pub fn merge(mut files: Vec<(String, Results)>) -> Result<History, MergeError> {
    files.sort_by(|a, b| a.1.run.started.cmp(&b.1.run.started));
    for same_start in files.chunk_by(|a, b| a.1.run.started == b.1.run.started) {
        if let Some((a, b)) = same_start.iter().tuple_combinations().find(|(a, b)| a.1 == b.1) {
            return Err(MergeError(format!("{} and {} hold the same results", a.0, b.0)));
        }
    }

    let (mut runs, mut sets) = (Vec::new(), IndexMap::<_, Vec<ShardSet>>::new());
    for (name, results) in files {
        let Some(Shard { index, count }) = results.run.shard else {
            runs.push(results);
            continue;
        };
        let alike = sets.entry((count, results.run.selection.clone())).or_default();
        match alike.last_mut().filter(|set| !set.contains_key(&index)) {
            Some(set) => _ = set.insert(index, (name, results)),
            None => alike.push([(index, (name, results))].into()),
        }
    }
    let has_several_selections = sets.len() > 1;
    for ((count, _), alike) in sets {
        for set in alike {
            check_complete(&set, count, has_several_selections)?;
            check_consistent(&set)?;
            runs.push(join(set.into_values().map(|(_, results)| results).collect()));
        }
    }
    runs.sort_by(|a, b| a.run.started.cmp(&b.run.started));
    let mut earlier = nights(runs);
    let latest = earlier.pop().ok_or_else(|| MergeError("there is no result file".to_owned()))?;
    Ok(History { earlier, latest })
}

fn check_complete(set: &ShardSet, count: u64, has_rivals: bool) -> Result<(), MergeError> {
    let absent = (1..=count).filter(|index| !set.contains_key(index));
    let named = absent.take(MOST_NAMED).map(|index| Shard { index, count }).join(", ");
    let missing = match count.saturating_sub(set.len() as u64) {
        0 => return Ok(()),
        1 => format!("shard {named} is"),
        few if few <= MOST_NAMED as u64 => format!("shards {named} are"),
        many => format!("shards {named} and {} more are", many - MOST_NAMED as u64),
    };
    let present = set.values().map(|(name, _)| name).join(", ");
    let advice = if has_rivals {
        "; shards belong together only if they selected the same cases, --device and N"
    } else {
        ""
    };
    Err(MergeError(format!("{missing} missing from the run of {present}{advice}")))
}

fn check_consistent(set: &ShardSet) -> Result<(), MergeError> {
    if let Some((name, results)) = set.values().find(|(_, results)| results.missing() > 0) {
        return Err(MergeError(format!(
            "{name} was cut short, with {} of its {} results: finish it with --resume",
            results.cases.len(),
            results.run.selected
        )));
    }
    for ((a, first), (b, second)) in set.values().tuple_windows() {
        if let Some(difference) = first.run.difference(&second.run) {
            return Err(MergeError(format!("{a} and {b} are not of one run: {difference}")));
        }
    }
    let cases = set.values().flat_map(|(_, results)| &results.cases);
    cases.map(CaseResult::key).duplicates().next().map_or(Ok(()), |(id, device)| {
        Err(MergeError(format!("two shards have a result for {id} on {device}")))
    })
}

impl Run {
    /// A setting that keeps this run's results and `other`'s from being counted as one run's.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self.seed != other.seed {
            return Some(format!("--seed {} -> {}", self.seed, other.seed));
        }
        if let Some((own, others)) = self.repeat.zip(other.repeat).filter(|(a, b)| a != b) {
            return Some(format!("--repeat {own} -> {others}"));
        }
        changed_versions(&self.toolchain, &other.toolchain).into_iter().next()
    }
}

/// Groups runs from the newest back, so that the latest night has the newest result of every case.
fn nights(mut runs: Vec<Results>) -> Vec<Results> {
    let mut nights = Vec::new();
    while !runs.is_empty() {
        let mut seen = HashSet::new();
        let first = runs
            .iter()
            .rposition(|run| !run.cases.iter().all(|case| seen.insert(case.key())))
            .map_or(0, |overlapping| (overlapping + 1).min(runs.len() - 1));
        nights.push(join(runs.split_off(first)));
    }
    nights.reverse();
    nights
}

/// Parts that share no result, as one run. They ran side by side, so it took as long as the longest.
fn join(parts: Vec<Results>) -> Results {
    let runs = || parts.iter().map(|part| &part.run);
    let tools = runs().flat_map(|run| &run.toolchain);
    let tools = tools.map(|(name, version)| (name.clone(), version.as_str())).into_group_map();
    let run = Run {
        started: runs().map(|run| &run.started).min().cloned().unwrap_or_default(),
        seconds: runs().map(|run| run.seconds).fold(0.0, f64::max),
        seed: runs().next().map_or(0, |run| run.seed),
        repeat: runs().map(|run| run.repeat).all_equal_value().ok().flatten(),
        toolchain: tools.into_iter().map(|(name, all)| (name, alternatives(all))).collect(),
        devices: runs().flat_map(|run| &run.devices).unique().cloned().collect(),
        shard: None,
        selection: runs().map(|run| run.selection.clone()).all_equal_value().ok().flatten(),
        selected: parts
            .iter()
            .map(|part| part.run.selected.max(part.cases.len()))
            .fold(0, usize::saturating_add),
    };
    let mut cases = parts.into_iter().flat_map(|part| part.cases).collect_vec();
    // The same file, however the cases were sharded.
    cases.sort_unstable_by(|a, b| a.key().cmp(&b.key()));
    Results { format: FORMAT, run, cases }
}
