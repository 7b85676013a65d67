//! One page that needs no server and no network.
//!
//! The results go in as data, and the scripts in `page` draw only the rows that are on show, so the page
//! opens quickly whatever the size of the run. They put users' text only into text nodes.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;

use super::Format;
use crate::history::Timeline;
use crate::model::BASELINE;
use crate::tally::{counts_by_device, cut_short, gaps, headline, reductions, totals};
use crate::{CaseResult, Cause, Change, Comparison, History, Resources, Status, Timing};

pub(super) const FORMAT: Format =
    Format { name: "html", help: "Write a self-contained HTML page to this file", render };

/// What `page/data.js` calls `Page`. The same goes for the types below.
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
    items: Vec<Item>,
}

/// An entry of a list, with the case or the search that it leads to.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
struct Item {
    text: String,
    case: Option<(String, String)>,
    search: Option<String>,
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
    /// A status, or `vanished`.
    status: &'static str,
    cause: Option<Cause>,
    message: Option<&'a str>,
    printed: Option<&'a str>,
    reason: Option<&'a str>,
    since: Option<String>,
    rerun: Option<&'a str>,
    artifacts: Option<&'a str>,
    lds: Option<u64>,
    occupancy: Option<u64>,
    resources: Option<Resources>,
    layout: usize,
    timing: Option<Timing>,
    accesses: Option<Vec<Access<'a>>>,
    /// Each way in which it was checked less than it could be.
    reduced: Option<Vec<&'static str>>,
    regressions: Option<Vec<&'a str>>,
    /// The other differences from the run before.
    changes: Option<Vec<&'a str>>,
    /// For each run, the status, the LDS bytes, the median time and the registers.
    history: Option<Vec<Option<Moment>>>,
}

type Moment = (Status, Option<u64>, Option<f64>, Option<u64>);

/// What a thread does and where, and the text of that line.
type Access<'a> = (String, Option<&'a str>);

/// Each after those that it imports.
const SCRIPTS: [&str; 9] = [
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/address.js"),
    include_str!("page/summary.js"),
    include_str!("page/filters.js"),
    include_str!("page/matrix.js"),
    include_str!("page/layout.js"),
    include_str!("page/detail.js"),
    include_str!("page/main.js"),
];

fn render(history: &History) -> String {
    // The scripts become one module, which has no need of their imports.
    let bodies = SCRIPTS.map(|script| script.rsplit(".js\";\n").next().unwrap_or(script));
    let changes = history.changes();
    let data = serde_json::to_string(&page(history, changes.as_ref()))
        .expect("the page has only string keys");
    format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = bodies.concat(),
        // Nothing in the data may look like the end of its element.
        data = data.replace('<', "\\u003c"),
    )
}

fn page<'a>(history: &'a History, changes: Option<&'a Comparison<'a>>) -> Page<'a> {
    let (results, timeline) = (&history.latest, history.timeline());
    let all_changes = changes.into_iter().flat_map(|comparison| &comparison.changes);
    let all_changes =
        all_changes.flat_map(|(kind, changes)| changes.iter().map(move |it| (kind, it)));
    let details =
        all_changes.clone().map(|(kind, it)| ((it.case.key(), kind.is_regression()), &*it.detail));
    let (mut details, latest) = (details.into_group_map(), results.by_key());
    let vanished = all_changes.map(|(_, it)| it.case).filter(|it| !latest.contains_key(&it.key()));
    let cases = results.cases.iter().map(|case| (case, case.status.word()));
    let cases = cases.chain(vanished.map(|case| (case, "vanished"))).collect_vec();

    let (mut rows, mut layouts) = (IndexMap::new(), IndexSet::<Layout<'_>>::new());
    for &(case, status) in &cases {
        let variables = case.lds.layout.iter().map(|each| (&*each.name, each.offset, each.size));
        let regressions = details.remove(&(case.key(), true));
        let cell = Cell {
            layout: layouts.insert_full(variables.collect()).0,
            history: (!history.earlier.is_empty()).then(|| moments(case, &timeline)),
            id: &case.id,
            lowering: &case.lowering,
            status,
            cause: case.cause,
            message: case.message.as_deref(),
            printed: Some(&*case.printed).filter(|text| !text.is_empty()),
            reason: case.xfail_reason.as_deref(),
            since: timeline.since(case),
            // The commands of cases that need no attention would be most of the page.
            rerun: Some(&*case.rerun)
                .filter(|_| case.status != Status::Pass || regressions.is_some()),
            artifacts: case.artifacts.as_deref(),
            lds: case.lds.bytes(),
            occupancy: case.lds.occupancy,
            resources: case.resources,
            timing: case.timing,
            accesses: unless_empty(case.findings.iter().flat_map(|it| &it.accesses).map(access)),
            reduced: unless_empty(reductions(case).filter(|_| case.launched)),
            changes: details.remove(&(case.key(), false)),
            regressions,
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

    let lowerings = cases.iter().map(|(case, _)| &*case.lowering).unique();
    let is_complete = results.missing() == 0 && !results.none_ran();
    Page {
        headline: headline(results, changes),
        good: is_complete
            && results.all_expected()
            && changes.is_none_or(|it| it.regressions() == 0),
        totals: totals(results, |_, count| count),
        warning: cut_short(results),
        counts: counts_by_device(&results.cases),
        versions: results.run.versions(),
        runs: history.runs().map(|results| &*results.run.started).collect(),
        lists: changes
            .into_iter()
            .flat_map(change_lists)
            .chain(gap_lists(&results.cases))
            .collect(),
        baseline: BASELINE,
        lowerings: lowerings.sorted_by_key(|&name| (name != BASELINE, name)).collect(),
        layouts: layouts.into_iter().collect(),
        rows: rows.into_values().collect(),
    }
}

fn unless_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect_vec()).filter(|items| !items.is_empty())
}

fn access(crate::Access { kind, thread, place }: &crate::Access) -> Access<'_> {
    (format!("{thread} {} {place}", kind.verb()), place.text.as_deref())
}

fn moments<'a>(case: &'a CaseResult, timeline: &Timeline<'a>) -> Vec<Option<Moment>> {
    let moment = |then: &CaseResult| {
        let (time, registers) =
            (then.timing.map(|it| it.median_us), then.resources.map(|it| it.registers));
        (then.status, then.lds.bytes(), time, registers)
    };
    timeline.of(case).map(|(_, then)| then.map(moment)).collect()
}

fn change_lists(comparison: &Comparison<'_>) -> Vec<List> {
    let versions =
        comparison.versions.iter().map(|text| Item { text: text.clone(), ..Item::default() });
    let versions = List { title: "Versions that changed", grave: false, items: versions.collect() };
    let item = |change: &Change<'_>| {
        let case = Some((change.case.id.clone(), change.case.place()));
        Item { text: change.to_string(), case, search: None }
    };
    let changes = comparison.changes.iter().map(|(&kind, changes)| List {
        title: kind.title(),
        grave: kind.is_regression(),
        items: changes.iter().map(item).collect(),
    });
    changes.chain([versions]).filter(|list| !list.items.is_empty()).collect()
}

fn gap_lists(cases: &[CaseResult]) -> impl Iterator<Item = List> {
    gaps(cases).into_iter().map(|(title, texts)| {
        // A skip's reason ends in its count, and the others are tests, which an id continues with `[`.
        let search = |text: &str| {
            text.rsplit_once(" (").map_or_else(|| format!("{text}["), |(why, _)| why.to_owned())
        };
        let items =
            texts.into_iter().map(|text| Item { search: Some(search(&text)), text, case: None });
        List { title, grave: false, items: items.collect() }
    })
}
