//! A test's source file, and how it is compiled.

use itertools::Itertools;
use lowering::{Language, Source};

use super::context::Context;
use super::scope::Scope;
use crate::mistake::Problem;
use crate::spec::{self, listed};

pub(super) fn read(
    test: &spec::Test,
    scope: &Scope,
    context: &Context<'_>,
) -> Result<Source, Problem> {
    let Context { folder, file: suite, .. } = context;
    let mut source = Source::new(folder.join(scope.substitute(&test.source)?));
    let language = source.language().map_err(|why| test.source.span.problem(why.to_string()))?;
    if !source.path.is_file() {
        let beside = source.path.with_file_name(".").read_dir().into_iter().flatten().flatten();
        let names = beside
            .map(|entry| Source::new(entry.path()))
            .filter(|other| other.language().is_ok())
            .map(|other| other.file_name());
        let advice = lowering::names::suggest(&source.file_name(), names.sorted());
        return Err(test
            .source
            .span
            .problem(format!("there is no file {}", source.path.display()))
            .advise(advice));
    }
    if language != Language::Cpp {
        let options = [&test.include, &test.flags].into_iter().flatten().map(|given| given.span);
        return match test.defines.values().map(|define| define.span).chain(options).next() {
            Some(span) => Err(span.problem(
                "IR and machine code have no macros to define, and take no `include` or `flags`",
            )),
            None => Ok(source),
        };
    }
    let inherited = suite.defines.iter().filter(|(name, _)| !test.defines.contains_key(*name));
    for (name, value) in inherited.chain(&test.defines) {
        source.defines.push((name.clone(), scope.define(value)?));
    }
    for text in [listed(&test.include)?, listed(&suite.include)?].concat() {
        let path = folder.join(scope.substitute(&text)?);
        if !path.is_dir() {
            return Err(text.span.problem(format!("there is no folder {}", path.display())));
        }
        source.include.push(path);
    }
    for text in [listed(&suite.flags)?, listed(&test.flags)?].concat() {
        source.flags.extend(text.words(&scope.substitute(&text)?)?);
    }
    source.ignore_sdk = test.sdk.or(suite.sdk) == Some(false);
    source.line_tables = true;
    Ok(source)
}
