//! One test with one choice of its params.

use std::path::Path;

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::{Interface, Source};
use results::Param;

use super::rules::When;
use super::scope::Scope;
use super::yaml::At;
use super::{CodeRule, LdsRule, Problem, Span, schema, steps};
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
    pub(super) fn all_of(test: &At<schema::Test>, folder: &Path) -> Result<Vec<Self>, Problem> {
        let lds_whens: Vec<_> =
            test.lds.0.iter().map(|rule| When::read(&rule.when, &test.params)).try_collect()?;
        let code_whens: Vec<_> =
            test.code.0.iter().map(|rule| When::read(&rule.when, &test.params)).try_collect()?;
        let variant = |scope: Scope| {
            Ok(Self {
                source: source(test, &scope, folder)?,
                program: steps::program(test, &scope, folder)?,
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
            })
        };
        Scope::default()
            .expand(&test.params, Scope::param_values)?
            .into_iter()
            .map(variant)
            .collect()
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

fn source(test: &schema::Test, scope: &Scope, folder: &Path) -> Result<Source, Problem> {
    let mut source = Source::new(folder.join(scope.substitute(&test.source)?));
    let is_ir = source.is_ir().map_err(|why| test.source.span.problem(why.to_string()))?;
    if !source.path.is_file() {
        let beside = source.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let names = beside
            .map(|entry| Source::new(entry.path()))
            .filter(|other| other.is_ir().is_ok())
            .map(|other| other.file_name());
        let advice = lowering::names::suggest(&source.file_name(), names.sorted());
        return Err(test
            .source
            .span
            .problem(format!("there is no file {}", source.path.display()))
            .advise(advice));
    }
    if let Some(define) = test.defines.values().next().filter(|_| is_ir) {
        return Err(define.span.problem("IR has no macros to define"));
    }
    source.defines = test
        .defines
        .iter()
        .map(|(name, value)| Ok((name.clone(), scope.define(value)?)))
        .try_collect()?;
    source.line_tables = !is_ir;
    Ok(source)
}
