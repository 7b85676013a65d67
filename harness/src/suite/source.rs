//! A test's source files, and how they are compiled.

use std::iter::zip;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use lowering::{Language, Source};

use super::context::Context;
use super::scope::Scope;
use crate::mistake::Problem;
use crate::spec::{self, Text, listed};

pub(super) fn read(
    test: &spec::Test,
    scope: &Scope,
    context: &Context<'_>,
) -> Result<Source, Problem> {
    let names = test.source.items()?;
    let files = names.iter().map(|name| existing(name, scope, context.folder));
    let (paths, languages): (Vec<_>, Vec<_>) = files.try_collect()?;
    if let Some(name) =
        zip(&names, &languages).find(|(_, it)| it.is_machine_code() && names.len() > 1)
    {
        return Err(name.0.span.problem("machine code cannot be linked with other files"));
    }
    let mut paths = paths.into_iter().unique();
    let path = paths.next().unwrap_or_default();
    let source = Source { linked: paths.collect(), ..Source::new(path) };
    if !languages.contains(&Language::Cpp) {
        let options = [&test.include, &test.flags].into_iter().flatten().map(|given| given.span);
        return match test.defines.values().map(|define| define.span).chain(options).next() {
            Some(span) => Err(span.problem(
                "IR and machine code have no macros to define, and take no `include` or `flags`",
            )),
            None => Ok(source),
        };
    }
    with_options(source, test, scope, context)
}

/// Names the files beside it that may be meant.
pub(super) fn missing(name: &Text, path: &Path) -> Problem {
    let beside = Source::new(path).folder().read_dir().into_iter().flatten().flatten();
    let names = beside.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let names = names.filter(|other| Language::of(other).is_some() == Language::of(path).is_some());
    let advice = lowering::names::suggest(&Source::new(path).file_name(), names.sorted());
    name.span.problem(format!("there is no file {}", path.display())).advise(advice)
}

/// Adds the macros, the folders and the flags of the test and of its suite.
pub(super) fn with_options(
    mut source: Source,
    test: &spec::Test,
    scope: &Scope,
    Context { folder, file: suite, .. }: &Context<'_>,
) -> Result<Source, Problem> {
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

fn existing(name: &Text, scope: &Scope, folder: &Path) -> Result<(PathBuf, Language), Problem> {
    let source = Source::new(folder.join(scope.substitute(name)?));
    let language = source.language().map_err(|why| name.span.problem(why.to_string()))?;
    if source.path.is_file() {
        return Ok((source.path, language));
    }
    Err(missing(name, &source.path))
}
