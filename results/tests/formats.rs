//! Each report, read back by a parser of its language.

mod support;

use itertools::Itertools;
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser};
use results::Status::{self, Fail, Pass, Skip};
use results::{CaseResult, History, terminal};
use support::{case, night, render, seeded, with_llvm};

/// Every status tonight. `fail` broke on the second night, and the third night lacks it.
fn four_nights() -> History {
    let mut tonight = Status::ALL.iter().map(|&status| case(status.word(), status)).collect_vec();
    tonight[0].lds.reported = Some(512);
    tonight[1].artifacts = Some("failed/sim/fail".to_owned());
    let later = |day, cases| with_llvm("22.1.3", night(day, cases));
    History {
        earlier: vec![
            night(1, vec![case("fail", Pass)]),
            later(2, vec![case("fail", Fail)]),
            with_llvm("22.1.2", night(3, vec![case("pass", Pass), case("gone", Pass)])),
        ],
        latest: later(4, tonight),
    }
}

#[test]
fn junit() {
    insta::assert_snapshot!(render("junit", &four_nights()));
}

#[test]
fn markdown() {
    insta::assert_snapshot!(render("markdown", &four_nights()));
}

#[test]
fn comparison_in_the_terminal() {
    console::set_colors_enabled(false);
    insta::assert_snapshot!(terminal::comparison(&four_nights().changes().unwrap(), false));
}

#[test]
fn no_report_shows_a_run_that_was_cut_short_as_good() {
    let mut results = night(1, vec![case("a", Pass)]);
    results.run.selected = 3;
    let history = results.into();
    for format in ["junit", "markdown", "html"] {
        assert!(render(format, &history).contains("Cut short: 2 more did not run"), "{format}");
    }
    assert!(render("junit", &history).contains(r#"errors="1""#));
}

#[test]
fn a_summary_of_many_long_failures_fits_a_job_page() {
    let message = Some(format!("{}\n", "x".repeat(600)).repeat(30));
    let failed = |n: u32| CaseResult { message: message.clone(), ..case(&n.to_string(), Fail) };
    let summary = render("markdown", &night(1, (0..200).map(failed).collect()).into());
    assert!(summary.len() < 1 << 20 && summary.contains("- and 180 more"));
}

/// A failed and a skipped case with `text` wherever a user's text can be.
fn saying(text: &str) -> History {
    let with = |status: Status| CaseResult {
        id: format!("{text}{status}"),
        suite: text.to_owned(),
        test: text.to_owned(),
        model: Some(text.to_owned()),
        message: Some(text.to_owned()),
        rerun: text.to_owned(),
        artifacts: Some(text.to_owned()),
        seconds: -1.0,
        ..case("a", status)
    };
    with_llvm(text, night(1, vec![with(Fail), with(Skip)])).into()
}

/// The elements of a Markdown text, without the words in them.
fn structure(markdown: &str) -> Vec<String> {
    let shape = |event| match event {
        Event::Text(_) => None,
        Event::Code(_) => Some("code".to_owned()),
        other => Some(format!("{other:?}")),
    };
    Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION)
        .filter_map(shape)
        .collect()
}

const MARKUP: &str = r#"(</script>|<!--|<b>|\]\]>|&amp;|```|\[a\]\(b\)|1\. |[-+*_`|#~$\\"'<>& \n\r\t\x00\x1b\x{ffff}aé]){0,8}a"#;

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn text_stays_text_in_markdown(text in MARKUP) {
        let of = |text| structure(&render("markdown", &saying(text)));
        prop_assert_eq!(of(&text), of("a"));
    }

    #[test]
    fn text_stays_text_in_xml(text in MARKUP) {
        let elements = |text| {
            let xml = render("junit", &saying(text));
            let document = roxmltree::Document::parse(&xml).unwrap();
            document.descendants().filter(roxmltree::Node::is_element).count()
        };
        prop_assert_eq!(elements(&text), elements("a"));
    }

    #[test]
    fn text_stays_text_in_html(text in MARKUP) {
        let tags = |text| render("html", &saying(text)).matches('<').count();
        prop_assert_eq!(tags(&text), tags("a"));
    }
}
