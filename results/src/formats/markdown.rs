//! A summary in GitHub's Markdown, short enough for a job's page.

use std::fmt::Write;

use console::truncate_str;
use itertools::Itertools;

use super::Format;
use crate::printed::last_lines;
use crate::tally::{counts_by_device, cut_short, gaps, headline, totals};
use crate::{CaseResult, Change, Comparison, History};

pub(super) const FORMAT: Format =
    Format { name: "markdown", help: "Write a Markdown job summary to this file", render };

// GitHub drops a summary that is larger than 1 MiB.
const MOST_LISTED: usize = 20;
const WIDEST_LINE: usize = 500;
const MOST_LINES: usize = 20;

fn render(history: &History) -> String {
    let (results, changes) = (&history.latest, history.changes());
    let mut text = format!("## wavecheck: {}\n\n", headline(results, changes.as_ref()));
    _ = writeln!(text, "{}\n", totals(results, |_, count| count));
    text.extend(cut_short(results).map(|warning| format!("**{warning}**\n\n")));
    for (number, row) in counts_by_device(&results.cases).iter().enumerate() {
        _ = writeln!(text, "| {} |", row.iter().map(|cell| plain(cell)).join(" | "));
        if number == 0 {
            _ = writeln!(text, "| --- |{}", " ---: |".repeat(row.len() - 1));
        }
    }

    let timeline = history.timeline();
    let failed = results.cases.iter().filter(|case| case.status.fails_the_run()).collect_vec();
    list(&mut text, "Not as expected", &failed, |case| failure(case, timeline.since(case)));
    if let Some(changes) = changes {
        _ = write!(text, "\n{}", changes_section(&changes));
    }
    for (title, items) in gaps(&results.cases) {
        list(&mut text, title, &items, |item| plain(item));
    }
    let versions = results.run.versions().into_iter().collect_vec();
    list(&mut text, "Versions", &versions, |(name, version)| plain(&format!("{name}: {version}")));
    text
}

/// A comparison as a section of a job summary.
pub fn comparison_markdown(comparison: &Comparison<'_>) -> String {
    let mut text = changes_section(comparison);
    for (title, tests) in &comparison.reduced {
        list(&mut text, title, tests, |test| plain(test));
    }
    text
}

fn changes_section(comparison: &Comparison<'_>) -> String {
    let mut text = format!("## Changes\n\n{}\n", comparison.verdict());
    list(&mut text, "Versions that changed", &comparison.versions, |change| plain(change));
    for (kind, changes) in &comparison.changes {
        list(&mut text, kind.title(), changes, |Change { case, detail }| {
            format!("{}: {}", name(case), plain(detail))
        });
    }
    text
}

fn failure(case: &CaseResult, since: Option<String>) -> String {
    let mut text = format!("{}: **{}**", name(case), case.verdict());
    text.extend(since.map(|since| format!(". {}", plain(&since))));
    text.extend(case.artifacts.as_ref().map(|folder| format!("\n\n  Files: {}", code(folder))));
    let message = case.explanation().unwrap_or_default().lines().take(MOST_LINES);
    text += &block(&message.map(shortened).join("\n"));
    if !case.printed.is_empty() {
        let printed = last_lines(&case.printed, MOST_LINES);
        text +=
            &block(&printed.iter().map(|line| format!("printed: {}", shortened(line))).join("\n"));
    }
    text + &block(&case.rerun)
}

fn list<T>(text: &mut String, title: &str, items: &[T], show: impl Fn(&T) -> String) {
    if !items.is_empty() {
        _ = writeln!(text, "\n### {title} ({})\n", items.len());
    }
    for item in items.iter().take(MOST_LISTED) {
        _ = writeln!(text, "- {}", show(item));
    }
    if items.len() > MOST_LISTED {
        _ = writeln!(text, "- and {} more", items.len() - MOST_LISTED);
    }
}

fn name(case: &CaseResult) -> String {
    format!("{} on {}", code(&case.id), plain(&case.place()))
}

fn shortened(line: &str) -> String {
    truncate_str(&line.replace(|c: char| c.is_control() && c != '\t', " "), WIDEST_LINE, "…")
        .into_owned()
}

/// Text that holds no markup, at the start of a line or inside one.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    let mut may_start_a_list = true;
    for c in shortened(text).trim().chars() {
        if "\\`*_[]<>&|~#$".contains(c) || (may_start_a_list && "-+.)".contains(c)) {
            escaped.push('\\');
        }
        may_start_a_list &= c.is_ascii_digit();
        escaped.push(c);
    }
    escaped
}

fn code(text: &str) -> String {
    let (text, fence) = (shortened(text), fence(text, 1));
    let padding = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A code block inside a list item; nothing for no text.
fn block(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let fence = fence(text, 3);
    format!("\n  {fence}\n  {}\n  {fence}", text.split(['\n', '\r']).join("\n  "))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
