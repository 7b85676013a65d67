//! Reading a suite's YAML.

use lowering::names::suggest;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, NonFiniteFloatPolicy, UserMessageFormatter};

use crate::mistake::{Problem, Span};

/// Values in a file once its aliases are expanded. Nesting is limited to 64 by the parser.
const MOST_VALUES: usize = 2_000_000;

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_VALUES,
            max_events: 2 * MOST_VALUES,
            max_aliases: MOST_VALUES,
            max_merge_keys: MOST_VALUES,
            enforce_alias_anchor_ratio: false,
        },
    };
    options.alias_limits.max_total_replayed_events = MOST_VALUES;
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let span = error.location().map(Span::from).unwrap_or_default();
        match error.original_error() {
            Error::SerdeUnknownField { field, expected, .. } => {
                span.problem(format!("unknown key `{field}`")).advise(suggest(field, expected))
            }
            Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => span
                .problem("the suite is too large or too deep once its aliases are expanded")
                .advise(format!("a suite may have {MOST_VALUES} values, nested 64 deep; put long lists in .npy files")),
            error => span.problem(serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, error)),
        }
    })
    .map_err(|problem| Problem { advice: odd_space(text).or(problem.advice), ..problem })
}

/// Text that was pasted from a web page can hold spaces that YAML takes for letters.
fn odd_space(text: &str) -> Option<String> {
    let mut code = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let line = code.position(|line| line.contains(|c: char| c.is_whitespace() && !c.is_ascii()))?;
    Some(format!("line {} has a no-break or other special space: type a plain one there", line + 1))
}
