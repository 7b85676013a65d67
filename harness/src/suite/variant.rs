//! One test with one choice of its params.

use std::iter::zip;

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::{Interface, Language, Source};
use results::Param;

use super::context::Context;
use super::rules::{BoundRule, CodeRule, given_bounds};
use super::scope::{RANGE_ADVICE, Scope};
use super::when::When;
use super::whole_program::{self, WholeProgram};
use super::{source, steps};
use crate::mistake::{Problem, Span};
use crate::program::Program;
use crate::spec;

#[derive(Debug)]
pub(crate) struct Variant {
    pub params: IndexMap<String, Param>,
    pub source: Source,
    /// What is launched, which may be nothing.
    pub program: Program,
    /// The rest of a test whose own host code makes the launches.
    pub whole: Option<WholeProgram>,
    /// The kernel of a test that launches nothing, if it names one.
    kernel: Option<(String, Span)>,
    pub bounds: Vec<BoundRule>,
    pub code: Vec<CodeRule>,
}

impl Variant {
    pub(super) fn all_of(test: &spec::Test, context: &Context<'_>) -> Result<Vec<Self>, Problem> {
        whole_program::check_keys(test)?;
        let scopes = Scope::default().expand(&test.params, Scope::param_values)?;
        if let Some((_, listed)) = test.params.last().filter(|_| scopes.is_empty()) {
            return Err(listed.span.problem("the params have no values").advise(RANGE_ADVICE));
        }
        let when = |given| When::read(given, test, context);
        let bound_whens: Vec<_> =
            given_bounds(test).map(|(_, rule)| when(&rule.when)).try_collect()?;
        let code_whens: Vec<_> = test.code.0.iter().map(|rule| when(&rule.when)).try_collect()?;
        let mut reached = steps::Reached::default();
        let variant = |scope: Scope| {
            let kernel = test.kernel.as_ref().filter(|_| test.steps.is_empty());
            let (bounds, code) =
                (zip(given_bounds(test), &bound_whens), zip(&test.code.0, &code_whens));
            let (source, whole) = match &test.program {
                Some(names) => WholeProgram::read(names, test, &scope, context)
                    .map(|(source, whole)| (source, Some(whole)))?,
                None => (source::read(test, &scope, context)?, None),
            };
            let mut variant = Self {
                source,
                whole,
                program: steps::program(test, &scope, context.folder, &mut reached)?,
                kernel: kernel.map(|name| Ok((scope.substitute(name)?, name.span))).transpose()?,
                bounds: bounds
                    .map(|(rule, when)| BoundRule::read(rule, when, &scope))
                    .try_collect()?,
                code: code.map(|(rule, when)| CodeRule::read(rule, when, &scope)).try_collect()?,
                params: scope.params,
            };
            if variant.whole.is_none() {
                variant.source.instances = variant.template_instances();
            }
            if variant.is_machine_code() && variant.program.expects_reference() {
                let why = "`expect: reference` needs IR to run, and this is machine code";
                return Err(test
                    .source
                    .span
                    .problem(why)
                    .advise("give the values, or a .npy file of them"));
            }
            Ok(variant)
        };
        let variants = scopes.into_iter().map(variant).try_collect()?;
        reached.require_all(&test.steps).map(|()| variants)
    }

    pub(crate) fn is_machine_code(&self) -> bool {
        self.source.language().is_ok_and(Language::is_machine_code)
    }

    /// The kernels that the test names with template arguments.
    fn template_instances(&self) -> Vec<String> {
        let named = self.kernel.iter().chain(self.bounds.iter().flat_map(|rule| &rule.kernel));
        let names =
            named.map(|(name, _)| name).chain(self.program.steps.iter().map(|step| &step.kernel));
        names.filter(|name| name.trim_end().ends_with('>')).unique().cloned().collect()
    }

    /// The symbols of the kernels under test: those that the test names, or else all.
    ///
    /// Fails if anything in the test does not fit the module.
    pub(crate) fn kernels(&self, interface: &Interface) -> Result<Vec<String>, Problem> {
        let symbol = |(name, span): &(String, Span)| {
            interface
                .kernel(name)
                .map(|found| found.symbol.clone())
                .map_err(|why| span.problem(why))
        };
        self.bounds
            .iter()
            .filter_map(|rule| rule.kernel.as_ref())
            .try_for_each(|named| symbol(named).map(drop))?;
        let launches = self.program.bind(interface)?.launches;
        Ok(match &self.kernel {
            Some(named) => vec![symbol(named)?],
            None if launches.is_empty() => {
                interface.kernels.iter().map(|kernel| kernel.symbol.clone()).collect()
            }
            None => launches.into_iter().map(|launch| launch.kernel).unique().collect(),
        })
    }
}
