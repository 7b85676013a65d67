//! Result files, their journals and their schema.

mod support;

use std::fs;

use expect_test::expect_file;
use results::Status::{Fail, Pass};
use results::{Cause, Journal, Results};
use support::{case, night};
use tempfile::TempDir;

/// Written by a run, and never to be changed: every later version has to read it.
const FORMAT_1: &str = include_str!("fixtures/format-1.json");

fn read(contents: impl AsRef<[u8]>) -> Result<Results, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, contents).unwrap();
    Results::read(file.path()).map_err(|why| why.to_string())
}

/// `UPDATE_EXPECT=1 cargo test -p results` writes the file anew.
#[test]
fn the_published_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Results)).unwrap();
    expect_file!["../../docs/schemas/results.schema.json"].assert_eq(&(schema + "\n"));
}

#[test]
fn a_format_1_file_is_read_and_loses_nothing() {
    let results = read(FORMAT_1).unwrap();
    assert!(results.cases.iter().any(|case| case.cause == Some(Cause::Mismatch)));
    let [before, after] = [FORMAT_1, &results.to_json()]
        .map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap());
    for pointer in ["/run", "/cases/0", "/cases/1", "/cases/2", "/cases/3"] {
        for (field, value) in before.pointer(pointer).unwrap().as_object().unwrap() {
            assert_eq!(&after.pointer(pointer).unwrap()[field], value, "{pointer}/{field}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let from_windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    assert_eq!(read(from_windows).unwrap(), read(FORMAT_1).unwrap());
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let twice = night(1, vec![case("a", Pass), case("a", Fail)]).to_json();
    let no_shard = r#"{"format":1, "run":{"shard":{"index":3,"count":2}}, "cases":[]}"#;
    for (contents, why) in [
        (r#"{"format":2, "run":{}, "cases":[]}"#, "it has format 2, and this wavecheck reads"),
        (r#"{"cases":"all different", "format":3}"#, "it has format 3"),
        (&FORMAT_1[..FORMAT_1.len() / 2], "it is not a result file: EOF"),
        ("", "it is not a result file"),
        (&twice, "two results for suite/a"),
        (no_shard, "there is no shard 3/2"),
    ] {
        let refusal = read(contents).unwrap_err();
        assert!(refusal.contains(why), "`{why}` is not in: {refusal}");
    }
}

#[test]
fn a_journal_torn_anywhere_keeps_every_whole_result() {
    let folder = TempDir::new().unwrap();
    let mut journal = Journal::of(&folder.path().join("results.json")).unwrap();
    let mut results = night(1, vec![case("resumed", Pass)]);
    for next in [case("a", Pass), case("é", Fail)] {
        journal.append(&results, &next).unwrap();
        results.cases.push(next);
    }
    let whole = fs::read(journal.path()).unwrap();
    let ends: Vec<_> = (0..whole.len()).filter(|&at| whole[at] == b'\n').collect();
    for length in ends[0]..=whole.len() {
        fs::write(journal.path(), &whole[..length]).unwrap();
        let lines = ends.iter().filter(|&&end| end <= length).count();
        assert_eq!(Results::read(journal.path()).unwrap().cases, results.cases[..lines]);
    }
}
