//! What the text of C++ says without being preprocessed. Conditions are not evaluated.

use std::iter;

/// A file without its comments, and with its continued lines joined.
pub(super) struct Text(String);

/// An `#include`.
#[derive(Debug, PartialEq)]
pub(super) struct Include<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
}

impl Text {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace("\\\n", "");
        let (mut kept, mut rest) = (String::new(), text.trim_start_matches('\u{feff}'));
        while let Some(at) = rest.find(['/', '"']) {
            let (before, from) = rest.split_at(at);
            let (piece, after) = if let Some(comment) = from.strip_prefix("//") {
                ("", &comment[comment.find('\n').unwrap_or(comment.len())..])
            } else if let Some(comment) = from.strip_prefix("/*") {
                (" ", comment.split_once("*/").map_or("", |(_, after)| after))
            } else if let Some(string) = from.strip_prefix('"') {
                from.split_at(string.find(['"', '\n']).map_or(from.len(), |end| end + 2))
            } else {
                from.split_at(1)
            };
            kept.extend([before, piece]);
            rest = after;
        }
        Self(kept + rest)
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.lines().map(str::trim).filter(|line| !line.is_empty())
    }

    pub(super) fn includes(&self) -> impl Iterator<Item = Include<'_>> {
        self.lines().filter_map(include)
    }

    /// The names in angle brackets that are included before anything else is said.
    pub(super) fn leading_includes(&self) -> impl Iterator<Item = &str> {
        self.lines().map_while(include).take_while(|it| !it.is_quoted).map(|it| it.name)
    }

    /// The names that would change this header, were they defined as macros before it.
    ///
    /// A name in capitals counts only in a directive. Elsewhere it is a template's parameter or a
    /// constant, and as a macro it could only break the header.
    pub(super) fn sensitive_names(&self) -> impl Iterator<Item = &str> {
        self.lines().flat_map(|line| {
            let parameters = directive(line, "define").and_then(|definition| {
                let (name, rest) = definition.split_once('(')?;
                rest.split(')').next().filter(|_| name.chars().all(is_in_name))
            });
            names(line).filter(move |name| {
                let is_capitals = !name.starts_with('_') && !name.contains(char::is_lowercase);
                let is_parameter = parameters.is_some_and(|all| names(all).any(|it| it == *name));
                !is_parameter && (line.starts_with('#') || !is_capitals)
            })
        })
    }
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

fn include(line: &str) -> Option<Include<'_>> {
    let operand = directive(line, "include")?;
    let (name, _) = operand.strip_prefix(['<', '"'])?.split_once(['>', '"'])?;
    Some(Include { name, is_quoted: operand.starts_with('"') })
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn names(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let from = &text[text.find(is_in_name)?..];
        let name;
        (name, text) = from.split_at(from.find(|c| !is_in_name(c)).unwrap_or(from.len()));
        Some(name)
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_leading_includes_end_at_anything_that_could_change_the_next() {
        for end in ["#define A", "#if 1", "#include \"own.h\"", "int a;", "#include NAME"] {
            let text = format!(
                "\u{feff}/* a\r\n#include <no> */\r\n# include <a/b.h> // c\\\r\nd\r\n\r\n#include<e>\n{end}\n#include <f>"
            );
            assert_eq!(Text::of(text.as_bytes()).leading_includes().collect_vec(), ["a/b.h", "e"]);
        }
    }

    #[test]
    fn a_header_is_sensitive_to_what_it_tests_and_uses() {
        let text =
            "// SIZE\n#if A && \\\n B\n#define F(N) (N + C)\ntemplate <int T> f(\"/*\", _D);";
        let text = Text::of(text.as_bytes());
        let expected = ["if", "A", "B", "define", "F", "C", "template", "int", "f", "_D"];
        assert_eq!(text.sensitive_names().collect_vec(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn a_comment_changes_nothing(comment in "[#\"/a-zé <>\n]*", rest in "[#\"/*a-zé <>()\\\\\n]*") {
            let [with, without] = [format!("/* {comment} */{rest}"), rest].map(|it| Text::of(it.as_bytes()));
            prop_assert!(with.sensitive_names().eq(without.sensitive_names()));
            prop_assert!(with.includes().eq(without.includes()));
        }
    }
}
