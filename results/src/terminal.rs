//! Results as text for a person. Colours follow the `console` crate's switch for standard output.

use std::fmt::Write;

use console::{StyledObject, style};
use itertools::Itertools;

use crate::{CaseResult, RaceCheck, Results, Status};

/// Longer lists in the summary end with a count.
const MOST_LISTED: usize = 20;

/// One line for the case, then for a failure its message and the command that reruns it.
pub fn case(case: &CaseResult) -> String {
    let mut text = format!(
        "{} {} on {}",
        painted(case.status, format!("{:>5}", case.status.word().to_uppercase())),
        case.id,
        device(case)
    );
    text.extend(case.cause.map(|cause| format!(": {cause}")));
    text.extend(
        case.lds
            .reported
            .filter(|_| case.status == Status::Pass)
            .map(|bytes| format!(", {bytes} bytes of LDS")),
    );
    let detail = if case.status == Status::Xfail { &case.xfail_reason } else { &case.message };
    for line in detail.iter().flat_map(|detail| detail.lines()) {
        _ = write!(text, "\n      {line}");
    }
    if case.status.fails_the_run() {
        _ = write!(text, "\n      {} {}\n", style("rerun:").dim(), case.rerun);
    }
    text
}

/// The counts for each device, what was left unchecked, and the verdict.
pub fn summary(results: &Results) -> String {
    let cases = &results.cases;
    let header = ["device"]
        .into_iter()
        .chain(Status::ALL.iter().map(|status| status.word()))
        .map(str::to_owned)
        .collect();
    let place = |case: &CaseResult| match (case.launched, &case.model) {
        (false, _) => (2, "not launched".to_owned()),
        (true, Some(_)) => (0, device(case)),
        (true, None) => (1, format!("{} (CPU)", case.device)),
    };
    let by_place = cases
        .iter()
        .into_group_map_by(|case| place(case))
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0));
    let rows = by_place.map(|((_, name), cases)| {
        let counts = Status::ALL
            .iter()
            .map(|&status| cases.iter().filter(|case| case.status == status).count().to_string());
        [name].into_iter().chain(counts).collect()
    });
    let mut text = table(&[header].into_iter().chain(rows).collect_vec(), &[0]);

    let skipped = cases
        .iter()
        .filter(|case| case.status == Status::Skip)
        .filter_map(|case| case.message.as_deref());
    let reasons =
        skipped.counts().into_iter().sorted().map(|(reason, count)| format!("{reason} ({count})"));
    list(&mut text, "Skipped", reasons.collect());
    for (coverage, title) in [
        (RaceCheck::Sampled, "Race-checked on a sample of the workgroups"),
        (RaceCheck::Disabled, "Not race-checked, because of `sanitize: false`"),
        (RaceCheck::Unavailable, "Not race-checked, because sim cannot run the unoptimised kernel"),
    ] {
        let affected =
            cases.iter().filter(|case| case.launched && case.race_check == Some(coverage));
        list(
            &mut text,
            title,
            affected.map(|case| format!("{}/{}", case.suite, case.test)).unique().collect(),
        );
    }
    let unexpected = cases.iter().filter(|case| case.status.fails_the_run());
    list(
        &mut text,
        "Not as expected",
        unexpected
            .map(|case| format!("{} {}", painted(case.status, case.status.to_string()), case.id))
            .collect(),
    );
    text + "\n" + &verdict(results)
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

fn verdict(results: &Results) -> String {
    let cases = &results.cases;
    let count = |wanted: fn(&CaseResult) -> bool| cases.iter().filter(|case| wanted(case)).count();
    let counts = cases.iter().map(|case| case.status).counts().into_iter().sorted();
    let mut line = format!(
        "{} in {:.1} s: {}. {} ran on GPU hardware and {} on the CPU.",
        if cases.len() == 1 { "1 case".to_owned() } else { format!("{} cases", cases.len()) },
        results.run.seconds,
        counts.map(|(status, count)| painted(status, format!("{count} {status}"))).join(", "),
        count(|case| case.launched && case.model.is_some()),
        count(|case| case.launched && case.model.is_none()),
    );
    if cases.len() < results.run.selected {
        _ = write!(
            line,
            "\n{} {} more did not run.",
            style("Cut short:").red().bold(),
            results.run.selected - cases.len()
        );
    }
    line
}

fn list(text: &mut String, title: &str, items: Vec<String>) {
    if !items.is_empty() {
        _ = writeln!(text, "\n{title}:\n  {}", items.iter().take(MOST_LISTED).join("\n  "));
    }
    if items.len() > MOST_LISTED {
        _ = writeln!(text, "  and {} more", items.len() - MOST_LISTED);
    }
}

fn device(case: &CaseResult) -> String {
    case.model
        .as_ref()
        .map_or_else(|| case.device.clone(), |model| format!("{} ({model})", case.device))
}

fn painted(status: Status, text: String) -> StyledObject<String> {
    match status {
        Status::Pass => style(text).green(),
        Status::Skip | Status::Xfail => style(text).yellow(),
        Status::Fail | Status::Xpass | Status::Flaky => style(text).red().bold(),
    }
}
