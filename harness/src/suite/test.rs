//! One test, and what would make it check nothing.

use std::time::Duration;

use itertools::{Itertools, iproduct};
use lowering::names::look_up;

use super::axes::{Axes, TargetChoice};
use super::context::Context;
use super::rules::{Xfail, given_bounds};
use super::scope::{MOST_COMBINATIONS, Scope};
use super::toolchains::NamedToolchain;
use super::variant::Variant;
use super::when::{Facts, When};
use crate::mistake::{Problem, Span};
use crate::spec::{self, Text};

#[derive(Debug)]
pub(crate) struct Test {
    pub name: String,
    pub axes: Axes,
    pub toolchains: Vec<NamedToolchain>,
    pub exclude: Vec<When>,
    pub variants: Vec<Variant>,
    pub xfail: Vec<Xfail>,
    pub sanitize: Sanitize,
    pub timeout: Option<Duration>,
    pub span: Span,
}

/// How much of a test is checked for races and memory errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sanitize {
    Everything,
    /// Only some workgroups of a large launch.
    Sample,
    Nothing,
}

impl Test {
    pub(super) fn all_of(context: &Context<'_>) -> Result<Vec<Self>, Problem> {
        let given = &context.file.tests.0;
        let (mut tests, mut variants) = (Vec::new(), 0);
        for each in given {
            let test = Self::read(each, context)?;
            variants += test.variants.len();
            if variants > MOST_COMBINATIONS {
                let why = format!("the suite has more than {MOST_COMBINATIONS} cases");
                return Err(test.span.problem(why));
            }
            tests.push(test);
        }
        // The suite's exclusions may name params and values that only some of its tests have.
        for when in &context.file.matrix.exclude.0 {
            let (fitting, misfits): (Vec<_>, Vec<_>) = std::iter::zip(&mut tests, given)
                .map(|(test, given)| Ok((test, When::read(when, given, context)?)))
                .partition_result();
            if let Some(problem) = misfits.into_iter().next().filter(|_| fitting.is_empty()) {
                return Err(problem);
            }
            fitting.into_iter().for_each(|(test, when)| test.exclude.push(when));
        }
        tests.iter().try_for_each(|test| test.require_a_case(&context.usage.axes))?;
        Ok(tests)
    }

    /// A bound on the test's cases that takes no time to find, however many they are.
    pub(super) fn fewest_cases(
        given: &spec::Test,
        context: &Context<'_>,
    ) -> Result<usize, Problem> {
        let Axes { targets, lowerings, opts } = context.usage.axes.or(&context.axes_of(given)?);
        let named = targets.iter().filter(|&&target| target != TargetChoice::Native).count();
        let axes = [named.max(1), lowerings.len(), opts.len(), toolchains(given, context)?.len()];
        // A range that depends on another param cannot be counted on its own.
        let count = |listed| Scope::default().param_values(listed).map_or(1, |all| all.len());
        Ok(given.params.values().map(count).chain(axes).fold(1, usize::saturating_mul))
    }

    fn read(given: &spec::Test, context: &Context<'_>) -> Result<Self, Problem> {
        let exclude = given.matrix.exclude.0.iter().map(|when| When::read(when, given, context));
        let xfail = given.xfail.0.iter().map(|xfail| Xfail::read(xfail, given, context));
        let test = Self {
            name: id_part(&given.name)?,
            axes: context.axes_of(given)?,
            toolchains: toolchains(given, context)?,
            variants: Variant::all_of(given, context)?,
            exclude: exclude.try_collect()?,
            xfail: xfail.try_collect()?,
            sanitize: given.sanitize.as_ref().map_or(Ok(Sanitize::Everything), sanitize)?,
            timeout: given.timeout.as_ref().map(seconds).transpose()?,
            span: given.name.span,
        };
        let expects = |variant: &Variant| {
            variant.program.buffers.iter().any(|buffer| buffer.expect.is_some())
        };
        let has_rules = given_bounds(given).next().is_some()
            || !(given.code.is_empty() && given.xfail.is_empty());
        if !has_rules && given.program.is_none() && !test.variants.iter().all(expects) {
            return Err(test
                .span
                .problem("this test checks nothing")
                .advise("give a buffer an `expect`, or add an `lds` or `code` rule"));
        }
        Ok(test)
    }

    /// Fails if `exclude` leaves no case on any machine, of the test's own or of the `replaced` axes.
    fn require_a_case(&self, replaced: &Axes) -> Result<(), Problem> {
        let keeps_one = |Axes { targets, lowerings, opts }: &Axes| {
            let mut all = iproduct!(targets, lowerings, opts, &self.toolchains, &self.variants);
            targets.is_empty()
                || all.any(|(target, lowering, opt, toolchain, Variant { params, .. })| {
                    let (target, lowering) = (target.to_string(), lowering.to_string());
                    let axes = [&*target, &lowering, opt.name(), toolchain.label(), "", ""];
                    !self.exclude.iter().any(|when| when.matches(&Facts { axes, params }))
                })
        };
        if keeps_one(&self.axes) || keeps_one(&replaced.or(&self.axes)) {
            return Ok(());
        }
        Err(self.span.problem("`exclude` leaves this test no case"))
    }
}

fn toolchains(test: &spec::Test, context: &Context<'_>) -> Result<Vec<NamedToolchain>, Problem> {
    let axis = test.matrix.toolchain.as_ref().or(context.file.matrix.toolchain.as_ref());
    context.toolchains.select(axis)
}

fn sanitize(given: &Text) -> Result<Sanitize, Problem> {
    let words = [
        ("true", Sanitize::Everything),
        ("sample", Sanitize::Sample),
        ("false", Sanitize::Nothing),
    ];
    let found = look_up("`sanitize` setting", given, words, |(word, _)| word);
    found.map(|(_, setting)| setting).map_err(|unknown| given.span.unknown(unknown))
}

fn seconds(given: &Text) -> Result<Duration, Problem> {
    let duration = Duration::try_from_secs_f64(Scope::default().number(given)?.as_float()).ok();
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| given.span.problem("`timeout` must be a positive number of seconds"))
}

/// A name that can stand in a case's id, and so in a filter.
pub(super) fn id_part(name: &Text) -> Result<String, Problem> {
    if name.is_empty() || name.contains(|c: char| c.is_control() || "[]*?".contains(c)) {
        return Err(name
            .span
            .problem("a name cannot be empty, or hold `[`, `]`, `*`, `?` or a line break"));
    }
    Ok(name.value.clone())
}
