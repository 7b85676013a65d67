//! What a test demands of a case besides its numbers.

use std::ops::RangeInclusive;

use itertools::Itertools;
use lowering::names::look_up;
use results::{Cause, Finding, Stage};

use super::context::Context;
use super::scope::Scope;
use super::when::When;
use crate::mistake::{Problem, Span};
use crate::spec::{self, At, Many, Text};

/// A figure of a kernel that a suite can bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Figure {
    Lds,
    Registers,
    ScalarRegisters,
    Spills,
    Stack,
    Occupancy,
}

/// Every bound that the test gives, with its figure.
pub(super) fn given_bounds(
    test: &spec::Test,
) -> impl Iterator<Item = (Figure, &At<spec::BoundRule>)> {
    let resources = test.resources.iter().flat_map(|it| {
        [
            (Figure::Registers, &it.registers),
            (Figure::ScalarRegisters, &it.scalar_registers),
            (Figure::Spills, &it.spills),
            (Figure::Stack, &it.stack),
            (Figure::Occupancy, &it.occupancy),
        ]
    });
    let all = [(Figure::Lds, &test.lds)].into_iter().chain(resources);
    all.flat_map(|(figure, rules)| rules.0.iter().map(move |rule| (figure, rule)))
}

/// Bounds on one figure.
#[derive(Clone, Debug)]
pub(crate) struct BoundRule {
    pub figure: Figure,
    pub when: When,
    /// The kernel that it is for; else the test's worst.
    pub kernel: Option<(String, Span)>,
    pub allowed: RangeInclusive<u64>,
}

impl BoundRule {
    pub(super) fn read(
        (figure, given): (Figure, &At<spec::BoundRule>),
        when: &When,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        let bound = |text: &Text| Ok(scope.integer(text, "a bound", 0..=u32::MAX.into())? as u64);
        let allowed = match (&given.min, &given.max, &given.equals) {
            (None, None, Some(exactly)) => bound(exactly)?..=bound(exactly)?,
            (min, max, None) if min.is_some() || max.is_some() => {
                min.as_ref().map_or(Ok(0), bound)?..=max.as_ref().map_or(Ok(u64::MAX), bound)?
            }
            _ => {
                return Err(given
                    .span
                    .problem("a bound has `equals`, or else `max`, `min` or both"));
            }
        };
        let kernel = given
            .kernel
            .as_ref()
            .map(|name| Ok((scope.substitute(name)?, name.span)))
            .transpose()?;
        Ok(Self { figure, when: when.clone(), kernel, allowed })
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
        given: &At<spec::CodeRule>,
        when: &When,
        scope: &Scope,
    ) -> Result<Self, Problem> {
        if given.require.is_none() && given.forbid.is_none() {
            return Err(given.span.problem("a `code` rule has `require`, `forbid` or both"));
        }
        let patterns = |listed: &Option<Many>| {
            listed.as_ref().map_or(Ok(Vec::new()), |listed| {
                listed.items()?.iter().map(|item| mnemonic_pattern(item, scope)).try_collect()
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

/// Refuses a pattern that no mnemonic could match, since `forbid` would then always hold.
fn mnemonic_pattern(given: &Text, scope: &Scope) -> Result<String, Problem> {
    let pattern = scope.substitute(given)?.trim().to_owned();
    let has_only_its_letters =
        pattern.chars().all(|c| c.is_ascii_alphanumeric() || "_.:*?".contains(c));
    // AMD's mnemonics have no dot, and those of PTX have no underscore before their first.
    let mixes_vendors = pattern
        .split_once('.')
        .is_some_and(|(start, _)| start.contains('_') && !start.starts_with('*'));
    let starts_well = pattern.starts_with(|c: char| c.is_ascii_alphabetic() || "*?".contains(c));
    if has_only_its_letters && starts_well && !mixes_vendors {
        return Ok(pattern);
    }
    Err(given.span.problem(format!("no mnemonic can match `{pattern}`")).advise(
        "a pattern is the start of one mnemonic, with `*` and `?` but no operands: \
         write several as a list, such as [ds_write, st.shared]",
    ))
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
        given: &spec::Xfail,
        test: &spec::Test,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let cause = |word: &Text| {
            look_up("cause", word, Cause::ALL, |cause| cause.word())
                .copied()
                .map_err(|unknown| word.span.unknown(unknown))
        };
        Ok(Self {
            when: When::read(&given.when, test, context)?,
            cause: given.cause.as_ref().map(cause).transpose()?,
            message: given.message.clone().filter(|part| !part.trim().is_empty()),
            reason: given.reason.clone().unwrap_or_else(|| "no reason is given".to_owned()),
        })
    }

    /// One that names no cause or message does not cover a case that never got to be tested.
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        let is_untested = matches!(
            (finding.cause, finding.stage),
            (Cause::Compile, Some(Stage::FrontEnd)) | (Cause::Unsupported, _)
        );
        self.cause.map_or(self.message.is_some() || !is_untested, |cause| cause == finding.cause)
            && self.message.as_ref().is_none_or(|part| finding.to_string().contains(part))
    }
}
