//! Results as text for a person. Colours follow the `console` crate's switch for standard output.

use std::fmt::Write;

use console::{StyledObject, style};
use itertools::Itertools;

use crate::compare::ChangeKind;
use crate::printed::last_lines;
use crate::tally::{counts_by_device, cut_short, gaps, totals};
use crate::{CaseResult, Comparison, Results, Status};

/// Longer lists in the summary end with a count.
const MOST_LISTED: usize = 20;

/// One line for the case, then for a failure its message and the command that reruns it.
pub fn case(case: &CaseResult) -> String {
    let mut text = format!(
        "{} {} on {}",
        painted(case.status, format!("{:>5}", case.status.word().to_uppercase())),
        case.id,
        case.place()
    );
    text.extend(case.cause.map(|cause| format!(": {cause}")));
    text.extend(
        case.lds
            .reported
            .filter(|_| case.status == Status::Pass)
            .map(|bytes| format!(", {bytes} bytes of LDS")),
    );
    text + &details(case)
}

fn details(case: &CaseResult) -> String {
    let mut text = String::new();
    for line in case.explanation().unwrap_or_default().lines() {
        _ = write!(text, "\n      {line}");
    }
    for line in last_lines(&case.printed, MOST_LISTED) {
        _ = write!(text, "\n      {} {line}", style("printed:").dim());
    }
    if let Some(folder) = &case.artifacts {
        _ = write!(text, "\n      {} {folder}", style("files:").dim());
    }
    if case.status.fails_the_run() {
        _ = write!(text, "\n      {} {}\n", style("rerun:").dim(), case.rerun);
    }
    text
}

/// The counts for each device, what was left unchecked, and the verdict.
pub fn summary(results: &Results) -> String {
    let cases = &results.cases;
    let mut text = table(&counts_by_device(cases), &[0]);

    for (title, items) in gaps(cases) {
        list(&mut text, title, items);
    }
    let unexpected = cases.iter().filter(|case| case.status.fails_the_run());
    list(
        &mut text,
        "Not as expected",
        unexpected
            .map(|case| format!("{} {}", painted(case.status, case.status.to_string()), case.id))
            .collect(),
    );
    let cut = cut_short(results).map(|line| format!("\n{}", style(line).red().bold()));
    let totals = totals(results, |status, text| painted(status, text).to_string());
    format!("{text}\n{totals}{}", cut.unwrap_or_default())
}

/// What changed, the regressions last so that they stay on the screen.
pub fn comparison(comparison: &Comparison<'_>, verbose: bool) -> String {
    let mut text = String::new();
    list(&mut text, "Versions that changed", comparison.versions.clone());
    comparison.reduced.iter().for_each(|(title, tests)| list(&mut text, title, tests.clone()));
    for (kind, changes) in comparison.changes.iter().rev() {
        let title = style(format!("{} ({})", kind.title(), changes.len()));
        let title = if kind.is_regression() { title.red().bold() } else { title };
        _ = writeln!(text, "\n{title}:");
        let most = if verbose { changes.len() } else { MOST_LISTED };
        for change in changes.iter().take(most) {
            _ = writeln!(text, "  {change}");
            if *kind == ChangeKind::NewFailure {
                _ = writeln!(text, "{}", details(change.case).trim_matches('\n'));
            }
        }
        if changes.len() > most {
            _ = writeln!(text, "  and {} more, which --verbose lists", changes.len() - most);
        }
    }
    format!("{text}\n{}", comparison.verdict()).trim_start().to_owned()
}

/// A [`plain_table`] whose first row, the header, is bold.
pub fn table(rows: &[Vec<String>], flush_left: &[usize]) -> String {
    let plain = plain_table(rows, flush_left);
    let (header, body) = plain.split_once('\n').unwrap_or_default();
    format!("{}\n{body}", style(header).bold())
}

/// Aligns rows of cells. Columns are flush right unless they are in `flush_left`.
pub fn plain_table(rows: &[Vec<String>], flush_left: &[usize]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| console::measure_text_width(cell))
            .max()
    };
    let widths = (0..columns).map(|column| width(column).unwrap_or(0)).collect_vec();
    let line = |row: &Vec<String>| {
        let side = |column| {
            if flush_left.contains(&column) {
                console::Alignment::Left
            } else {
                console::Alignment::Right
            }
        };
        let mut cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| console::pad_str(cell, widths[column], side(column), None));
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(|row| line(row) + "\n").collect()
}

fn list(text: &mut String, title: &str, items: Vec<String>) {
    if !items.is_empty() {
        _ = writeln!(text, "\n{title}:\n  {}", items.iter().take(MOST_LISTED).join("\n  "));
    }
    if items.len() > MOST_LISTED {
        _ = writeln!(text, "  and {} more", items.len() - MOST_LISTED);
    }
}

fn painted(status: Status, text: String) -> StyledObject<String> {
    match status {
        Status::Pass => style(text).green(),
        Status::Skip | Status::Xfail => style(text).yellow(),
        Status::Fail | Status::Xpass | Status::Flaky => style(text).red().bold(),
    }
}
