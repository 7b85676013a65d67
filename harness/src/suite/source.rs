//! A test's source file, and how it is compiled.

use itertools::Itertools;
use lowering::Source;

use super::load::Context;
use super::scope::Scope;
use super::yaml::{Text, listed};
use super::{Problem, schema};

pub(super) fn read(
    test: &schema::Test,
    scope: &Scope,
    context: &Context<'_>,
) -> Result<Source, Problem> {
    let Context { folder, file: suite, .. } = context;
    let mut source = Source::new(folder.join(scope.substitute(&test.source)?));
    let is_ir = source.is_ir().map_err(|why| test.source.span.problem(why.to_string()))?;
    if !source.path.is_file() {
        let beside = source.path.with_file_name(".").read_dir().into_iter().flatten().flatten();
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
    if is_ir {
        let options = [&test.include, &test.flags].into_iter().flatten().map(|given| given.span);
        return match test.defines.values().map(|define| define.span).chain(options).next() {
            Some(span) => {
                Err(span.problem("IR has no macros to define, and takes no `include` or `flags`"))
            }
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
        source.flags.extend(words(&scope.substitute(&text)?, &text)?);
    }
    source.ignore_sdk = test.sdk.or(suite.sdk) == Some(false);
    source.line_tables = true;
    Ok(source)
}

/// Splits `flags`, which stand at `place`, as a shell would.
pub(super) fn words(flags: &str, place: &Text) -> Result<Vec<String>, Problem> {
    shlex::split(flags).ok_or_else(|| place.span.problem("a quote in these flags is not closed"))
}
