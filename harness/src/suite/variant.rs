//! One test with one choice of its params.

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::{Interface, Source};
use results::Param;

use super::load::Context;
use super::rules::When;
use super::scope::Scope;
use super::yaml::At;
use super::{CodeRule, LdsRule, Problem, Span, schema, source, steps};
use crate::program::Program;

#[derive(Debug)]
pub(crate) struct Variant {
    pub params: IndexMap<String, Param>,
    pub source: Source,
    /// What is launched, which may be nothing.
    pub program: Program,
    /// The kernel of a test that launches nothing, if it names one.
    kernel: Option<(String, Span)>,
    pub lds: Vec<LdsRule>,
    pub code: Vec<CodeRule>,
}

impl Variant {
    pub(super) fn all_of(
        test: &At<schema::Test>,
        context: &Context<'_>,
    ) -> Result<Vec<Self>, Problem> {
        let lds_whens: Vec<_> = test
            .lds
            .0
            .iter()
            .map(|rule| When::read(&rule.when, &test.params, context))
            .try_collect()?;
        let code_whens: Vec<_> = test
            .code
            .0
            .iter()
            .map(|rule| When::read(&rule.when, &test.params, context))
            .try_collect()?;
        let variant = |scope: Scope| {
            let mut variant = Self {
                source: source::read(test, &scope, context)?,
                program: steps::program(test, &scope, context.folder)?,
                kernel: test
                    .kernel
                    .as_ref()
                    .filter(|_| test.steps.0.is_empty())
                    .map(|name| Ok((scope.substitute(name)?, name.span)))
                    .transpose()?,
                lds: test
                    .lds
                    .0
                    .iter()
                    .zip(&lds_whens)
                    .map(|(rule, when)| LdsRule::read(rule, when, &scope))
                    .try_collect()?,
                code: test
                    .code
                    .0
                    .iter()
                    .zip(&code_whens)
                    .map(|(rule, when)| CodeRule::read(rule, when, &scope))
                    .try_collect()?,
                params: scope.params,
            };
            variant.source.instances = variant.template_instances();
            Ok(variant)
        };
        Scope::default()
            .expand(&test.params, Scope::param_values)?
            .into_iter()
            .map(variant)
            .collect()
    }

    /// The kernels that the test names with template arguments.
    fn template_instances(&self) -> Vec<String> {
        let named = self.kernel.iter().chain(self.lds.iter().flat_map(|rule| &rule.kernel));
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
        self.lds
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
