//! The params and loop variables that a piece of a test can use.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::names::suggest;
use results::Param;

use super::axes::AXES;
use crate::expr::{self, Expr, Number, ParseError};
use crate::mistake::Problem;
use crate::spec::{Many, Text};

/// The values that `a..b` or a product of lists may come to.
pub(crate) const MOST_COMBINATIONS: usize = 1_000_000;

pub(super) const RANGE_ADVICE: &str =
    "`a..b` counts up from `a`, and stops before `b`; write any other order as a list";

#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    pub params: IndexMap<String, Param>,
}

impl Scope {
    /// This scope with each combination of values for `axes`, the last axis varying fastest.
    pub(super) fn expand(
        &self,
        axes: &IndexMap<String, Many>,
        values_of: fn(&Self, &Many) -> Result<Vec<Param>, Problem>,
    ) -> Result<Vec<Self>, Problem> {
        let mut scopes = vec![self.clone()];
        for (name, listed) in axes {
            let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !name.starts_with(|c: char| c.is_ascii_digit());
            if !is_name
                || name == "i"
                || AXES.contains(&name.as_str())
                || self.params.contains_key(name)
            {
                return Err(listed
                    .span
                    .problem(format!("`{name}` is taken, or is not a name"))
                    .advise("use a name such as `BLOCK`"));
            }
            let mut wider = Vec::new();
            for scope in scopes {
                let values = values_of(&scope, listed)?;
                if wider.len() + values.len() > MOST_COMBINATIONS {
                    return Err(listed.span.problem(format!(
                        "this makes more than {MOST_COMBINATIONS} combinations"
                    )));
                }
                wider.extend(values.into_iter().map(|value| {
                    let mut inner = scope.clone();
                    inner.params.insert(name.clone(), value);
                    inner
                }));
            }
            scopes = wider;
        }
        Ok(scopes)
    }

    /// The values of a param, without repeats: numbers where they are numbers, and otherwise text.
    pub(super) fn param_values(&self, listed: &Many) -> Result<Vec<Param>, Problem> {
        let values = self.values(listed, |item| {
            Ok(self.number(item).map_or_else(|_| Param::Text(item.value.clone()), param))
        })?;
        if listed.items()?.len() == 1 {
            return Ok(values);
        }
        Ok(values.into_iter().unique_by(Param::to_string).collect())
    }

    /// The values of a loop variable.
    pub(super) fn loop_values(&self, listed: &Many) -> Result<Vec<Param>, Problem> {
        self.values(listed, |item| self.number(item).map(param))
    }

    /// Each item's value, where `a..b` is the integers from `a` up to but not including `b`.
    fn values(
        &self,
        listed: &Many,
        single: impl Fn(&Text) -> Result<Param, Problem>,
    ) -> Result<Vec<Param>, Problem> {
        let mut values = Vec::new();
        for item in listed.items()? {
            let Some((from, to)) = item.split_once("..") else {
                values.push(single(&item)?);
                continue;
            };
            let bound = |scope: &Self, text: &str| {
                let text = Text { value: text.to_owned(), span: item.span };
                scope.integer(&text, "a bound", i32::MIN.into()..=i32::MAX.into())
            };
            let range = bound(self, from)?..bound(self, to)?;
            // One whose bounds vary, as in a triangular loop, may be empty for some of them.
            let is_constant = || [from, to].iter().all(|it| bound(&Self::default(), it).is_ok());
            if range.is_empty() && is_constant() {
                let why = format!("the range `{}` is empty", item.value);
                return Err(item.span.problem(why).advise(RANGE_ADVICE));
            }
            let room = (MOST_COMBINATIONS + 1).saturating_sub(values.len());
            values.extend(range.take(room).map(Param::Int));
        }
        Ok(values)
    }

    /// `text` with each `${NAME}` replaced by that param's value.
    pub(super) fn substitute(&self, text: &Text) -> Result<String, Problem> {
        let mut pieces = text.split("${");
        let mut done = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece
                .split_once('}')
                .ok_or_else(|| text.span.problem("a `${` has no closing `}`"))?;
            let missing = || {
                text.span
                    .problem(format!("there is no param `{name}`"))
                    .advise(suggest(name, self.params.keys()))
            };
            done += &(self.params.get(name.trim()).ok_or_else(missing)?.to_string() + rest);
        }
        Ok(done)
    }

    /// A macro's value: a param's, that of an expression in the params, or else the text itself.
    pub(super) fn define(&self, text: &Text) -> Result<String, Problem> {
        if let Some(value) = self.params.get(text.trim()) {
            return Ok(value.to_string());
        }
        let uses_params =
            || Self::default().formula(text, false).is_err() && self.formula(text, false).is_ok();
        if uses_params() { Ok(self.number(text)?.to_string()) } else { self.substitute(text) }
    }

    /// An expression, in which `i` may appear if `indexed`.
    pub(super) fn formula(&self, text: &Text, indexed: bool) -> Result<Expr, Problem> {
        let numeric = self.params.iter().filter_map(|(name, value)| match *value {
            Param::Int(value) => Some((name.as_str(), Number::Int(value.into()))),
            Param::Float(value) => Some((name.as_str(), Number::Float(value))),
            Param::Text(_) => None,
        });
        expr::parse(&self.substitute(text)?, &numeric.collect_vec(), indexed).map_err(
            |ParseError { problem, advice }| Problem { span: text.span, message: problem, advice },
        )
    }

    pub(super) fn number(&self, text: &Text) -> Result<Number, Problem> {
        self.formula(text, false)?.evaluator()(0).map_err(|why| self.problem(text, why))
    }

    /// An integer in `allowed`. `what` names it in the message.
    pub(super) fn integer(
        &self,
        text: &Text,
        what: &str,
        allowed: RangeInclusive<i64>,
    ) -> Result<i64, Problem> {
        let number = self.number(text)?;
        let fitting = number
            .as_whole()
            .and_then(|whole| whole.try_into().ok())
            .filter(|whole| allowed.contains(whole));
        fitting.ok_or_else(|| {
            self.problem(
                text,
                format!(
                    "{what} must be an integer from {} to {}, not {number}",
                    allowed.start(),
                    allowed.end()
                ),
            )
        })
    }

    /// A problem with `text` that says which values the params had.
    pub(super) fn problem(&self, text: &Text, why: impl Into<String>) -> Problem {
        let problem = text.span.problem(why);
        let mut used = self
            .params
            .iter()
            .filter(|(name, _)| text.contains(*name))
            .map(|(name, value)| format!("{name} = {value}"));
        match used.join(", ") {
            values if values.is_empty() => problem,
            values => problem.advise(format!("this is with {values}")),
        }
    }
}

fn param(number: Number) -> Param {
    match number {
        Number::Int(whole) => {
            whole.try_into().map_or_else(|_| Param::Text(whole.to_string()), Param::Int)
        }
        Number::Float(value) if value.is_finite() => Param::Float(value),
        Number::Float(value) => Param::Text(value.to_string()),
    }
}
