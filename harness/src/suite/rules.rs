//! What a test demands of a case besides its numbers, and which cases each demand is for.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::names::{look_up, suggest};
use lowering::{Lowering, OptLevel, Target};
use results::{Cause, Finding, Param};
use wildmatch::WildMatch;

use super::load::Context;
use super::scope::Scope;
use super::yaml::{At, Many, Text};
use super::{Problem, Span, schema};

/// What `when` can match, besides params.
pub(super) const AXES: [&str; 6] = ["target", "lowering", "opt", "toolchain", "device", "llvm"];

/// What is true of one case.
pub(crate) struct Facts<'a> {
    /// In the order of [`AXES`].
    pub axes: [&'a str; 6],
    pub params: &'a IndexMap<String, Param>,
}

/// Names, each with the patterns of which its value must match one.
#[derive(Clone, Debug)]
pub(crate) struct When(Vec<(String, Vec<WildMatch>)>);

impl When {
    /// A value that can never match is refused, or a typo would switch its rule off unnoticed.
    pub(super) fn read(
        given: &schema::When,
        params: &IndexMap<String, Many>,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let entry = |(key, values): (&String, &Many)| {
            let patterns = values.items()?.into_iter().map(|value| {
                let pattern = canonical(key, &value, params, context, values.span)?;
                Ok(if params.contains_key(key) {
                    WildMatch::new(&pattern)
                } else {
                    WildMatch::new_case_insensitive(&pattern)
                })
            });
            Ok((key.clone(), patterns.try_collect()?))
        };
        given.iter().map(entry).try_collect().map(Self)
    }

    pub(crate) fn matches(&self, facts: &Facts<'_>) -> bool {
        self.0.iter().all(|(key, patterns)| {
            let matches = |value: &str| patterns.iter().any(|pattern| pattern.matches(value));
            match AXES.iter().position(|axis| axis == key).map(|axis| facts.axes[axis]) {
                // `llvm: 22` is any 22.x.y.
                Some(version) if key == "llvm" => {
                    matches(version)
                        || version.match_indices('.').any(|(dot, _)| matches(&version[..dot]))
                }
                // `target: gfx90a` is that processor in any mode.
                Some(id) if key == "target" => {
                    matches(id) || id.split(':').next().is_some_and(matches)
                }
                Some(value) => matches(value),
                None => facts.params.get(key).is_some_and(|value| matches(&value.to_string())),
            }
        })
    }
}

/// `value` as a case would spell it.
fn canonical(
    key: &str,
    value: &Text,
    params: &IndexMap<String, Many>,
    context: &Context<'_>,
    entry: Span,
) -> Result<String, Problem> {
    let known = match key {
        _ if !AXES.contains(&key) && !params.contains_key(key) => {
            let advice = suggest(key, AXES.into_iter().chain(params.keys().map(String::as_str)));
            return Err(entry
                .problem(format!("`{key}` is neither an axis nor a param"))
                .advise(advice));
        }
        _ if key == "llvm" || value.contains(['*', '?']) => return Ok(value.value.clone()),
        "target" => value.parse::<Target>().map(|target| target.to_string()),
        "lowering" => value.parse::<Lowering>().map(|lowering| lowering.to_string()),
        "opt" => value.parse::<OptLevel>().map(|opt| opt.to_string()),
        "toolchain" => Ok(context.toolchains.find(value)?.label().to_owned()),
        "device" => {
            look_up("device", value, context.devices, |name| name).map(|&name| name.to_owned())
        }
        _ => {
            let spelled = Scope::default()
                .number(value)
                .map_or_else(|_| value.value.clone(), |number| number.to_string());
            let scopes = Scope::default().expand(params, Scope::param_values)?;
            look_up(
                "value",
                &spelled,
                scopes.iter().map(|scope| scope.params[key].to_string()).unique().collect_vec(),
                |name| name,
            )
        }
    };
    known.map_err(|unknown| value.span.unknown(unknown))
}

/// Bounds on static LDS.
#[derive(Clone, Debug)]
pub(crate) struct LdsRule {
    pub when: When,
    /// The kernel that it is for; else the test's largest.
    pub kernel: Option<(String, Span)>,
    pub allowed: RangeInclusive<u64>,
}

impl LdsRule {
    pub(super) fn read(
        given: &At<schema::LdsRule>,
        when: &When,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let bytes =
            |text: &Text| Ok(scope.integer(text, "a number of bytes", 0..=u32::MAX.into())? as u64);
        let allowed = match (&given.min, &given.max, &given.equals) {
            (None, None, Some(exactly)) => bytes(exactly)?..=bytes(exactly)?,
            (min, max, None) if min.is_some() || max.is_some() => {
                min.as_ref().map_or(Ok(0), bytes)?..=max.as_ref().map_or(Ok(u64::MAX), bytes)?
            }
            _ => {
                return Err(given
                    .span
                    .problem("an `lds` rule has `equals`, or else `max`, `min` or both"));
            }
        };
        let kernel = given
            .kernel
            .as_ref()
            .map(|name| Ok((scope.substitute(name)?, name.span)))
            .transpose()?;
        Ok(Self { when: when.clone(), kernel, allowed })
    }
}

/// Instructions that a function's machine code must or must not have.
#[derive(Clone, Debug)]
pub(crate) struct CodeRule {
    pub when: When,
    pub function: String,
    pub require: Vec<String>,
    pub forbid: Vec<String>,
}

impl CodeRule {
    pub(super) fn read(
        given: &At<schema::CodeRule>,
        when: &When,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        if given.require.is_none() && given.forbid.is_none() {
            return Err(given.span.problem("a `code` rule has `require`, `forbid` or both"));
        }
        let patterns = |listed: &Option<Many>| {
            listed.as_ref().map_or(Ok(Vec::new()), |listed| {
                listed.items()?.iter().map(|item| scope.substitute(item)).try_collect()
            })
        };
        Ok(Self {
            when: when.clone(),
            function: scope.substitute(&given.function)?,
            require: patterns(&given.require)?,
            forbid: patterns(&given.forbid)?,
        })
    }
}

/// A failure that the suite expects.
#[derive(Clone, Debug)]
pub(crate) struct Xfail {
    pub when: When,
    cause: Option<Cause>,
    message: Option<String>,
    pub reason: String,
}

impl Xfail {
    pub(super) fn read(
        given: &schema::Xfail,
        params: &IndexMap<String, Many>,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let cause = |word: &Text| {
            look_up("cause", word, Cause::ALL, |cause| cause.word())
                .copied()
                .map_err(|unknown| word.span.unknown(unknown))
        };
        Ok(Self {
            when: When::read(&given.when, params, context)?,
            cause: given.cause.as_ref().map(cause).transpose()?,
            message: given.message.clone(),
            reason: given.reason.clone().unwrap_or_else(|| "no reason is given".to_owned()),
        })
    }

    pub(crate) fn covers(&self, failure: &Finding) -> bool {
        self.cause.is_none_or(|cause| cause == failure.cause)
            && self.message.as_ref().is_none_or(|part| failure.message.contains(part))
    }
}
