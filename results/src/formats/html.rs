//! One page that needs no server and no network.
//!
//! The results go in as data, and `page/page.js` draws only the rows that are on show, so the page
//! opens quickly whatever the size of the run. It puts users' text only into text nodes.

use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;

use super::Format;
use crate::history::Timeline;
use crate::model::BASELINE;
use crate::tally::{counts_by_device, cut_short, gaps, headline, totals};
use crate::{CaseResult, Cause, Comparison, History, Key, Status, Timing};

pub(super) const FORMAT: Format =
    Format { name: "html", help: "Write a self-contained HTML page to this file", render };

/// What `page/page.js` calls `Page`. The same goes for the types below.
#[derive(Serialize)]
struct Page<'a> {
    headline: String,
    good: bool,
    totals: String,
    warning: Option<String>,
    counts: Vec<Vec<String>>,
    versions: BTreeMap<String, String>,
    /// Each run's start, the latest last.
    runs: Vec<&'a str>,
    lists: Vec<List>,
    baseline: &'static str,
    lowerings: Vec<&'a str>,
    /// Each different layout, as the name, offset and size of its variables.
    layouts: Vec<Layout<'a>>,
    rows: Vec<Row<'a>>,
}

type Layout<'a> = Vec<(&'a str, u64, u64)>;

#[derive(Serialize)]
struct List {
    title: &'static str,
    grave: bool,
    items: Vec<String>,
}

/// The cases that differ only in their lowering.
#[derive(Serialize)]
struct Row<'a> {
    name: String,
    suite: &'a str,
    target: &'a str,
    device: String,
    cells: Vec<Cell<'a>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Cell<'a> {
    id: &'a str,
    lowering: &'a str,
    status: Status,
    cause: Option<Cause>,
    message: Option<&'a str>,
    printed: Option<&'a str>,
    reason: Option<&'a str>,
    since: Option<String>,
    rerun: Option<&'a str>,
    artifacts: Option<&'a str>,
    lds: Option<u64>,
    occupancy: Option<u64>,
    layout: usize,
    timing: Option<Timing>,
    regressions: Option<Vec<String>>,
    /// For each run, the status, the LDS bytes and the median time.
    history: Option<Vec<Option<Moment>>>,
}

type Moment = (Status, Option<u64>, Option<f64>);

fn render(history: &History) -> String {
    let data = serde_json::to_string(&page(history)).expect("the page has only string keys");
    format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = include_str!("page/page.js"),
        // Nothing in the data may look like the end of its element.
        data = data.replace('<', "\\u003c"),
    )
}

fn page(history: &History) -> Page<'_> {
    let (results, timeline, changes) = (&history.latest, history.timeline(), history.changes());
    let mut regressions = changes.as_ref().map(regressions).unwrap_or_default();
    let (mut rows, mut layouts) = (IndexMap::new(), IndexSet::<Layout<'_>>::new());
    for case in &results.cases {
        let variables = case.lds.layout.iter().map(|each| (&*each.name, each.offset, each.size));
        let cell = Cell {
            layout: layouts.insert_full(variables.collect()).0,
            regressions: regressions.remove(&case.key()),
            history: (!history.earlier.is_empty()).then(|| moments(case, &timeline)),
            id: &case.id,
            lowering: &case.lowering,
            status: case.status,
            cause: case.cause,
            message: case.message.as_deref(),
            printed: Some(&*case.printed).filter(|text| !text.is_empty()),
            reason: case.xfail_reason.as_deref(),
            since: timeline.since(case),
            // The commands of cases that passed would be most of the page.
            rerun: Some(&*case.rerun).filter(|_| case.status != Status::Pass),
            artifacts: case.artifacts.as_deref(),
            lds: case.lds.bytes(),
            occupancy: case.lds.occupancy,
            timing: case.timing,
        };
        let row = rows.entry(case.peers()).or_insert_with_key(|(name, device)| Row {
            name: name.clone(),
            suite: &case.suite,
            target: &case.target,
            device: device.clone(),
            cells: Vec::new(),
        });
        row.cells.push(cell);
    }

    let gaps = gaps(&results.cases).into_iter();
    let gaps = gaps.map(|(title, items)| List { title, grave: false, items });
    let lowerings = results.cases.iter().map(|case| &*case.lowering).unique();
    Page {
        headline: headline(results),
        good: results.all_expected() && results.missing() == 0 && !results.none_ran(),
        totals: totals(results, |_, count| count),
        warning: cut_short(results),
        counts: counts_by_device(&results.cases),
        versions: results.run.versions(),
        runs: history.runs().map(|results| &*results.run.started).collect(),
        lists: changes.iter().flat_map(change_lists).chain(gaps).collect(),
        baseline: BASELINE,
        lowerings: lowerings.sorted_by_key(|&name| (name != BASELINE, name)).collect(),
        layouts: layouts.into_iter().collect(),
        rows: rows.into_values().collect(),
    }
}

fn moments<'a>(case: &'a CaseResult, timeline: &Timeline<'a>) -> Vec<Option<Moment>> {
    let moment = |then: &CaseResult| {
        (then.status, then.lds.bytes(), then.timing.map(|timing| timing.median_us))
    };
    timeline.of(case).map(|(_, then)| then.map(moment)).collect()
}

fn regressions<'a>(comparison: &Comparison<'a>) -> HashMap<Key<'a>, Vec<String>> {
    let grave = comparison.changes.iter().filter(|(kind, _)| kind.is_regression());
    let changes = grave.flat_map(|(_, changes)| changes);
    changes.map(|change| (change.case.key(), change.detail.clone())).into_group_map()
}

fn change_lists(comparison: &Comparison<'_>) -> Vec<List> {
    let versions =
        List { title: "Versions that changed", grave: false, items: comparison.versions.clone() };
    let changes = comparison.changes.iter().map(|(&kind, changes)| List {
        title: kind.title(),
        grave: kind.is_regression(),
        items: changes.iter().map(ToString::to_string).collect(),
    });
    changes.chain([versions]).filter(|list| !list.items.is_empty()).collect()
}
