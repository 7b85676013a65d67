//! A test that is a whole program, with its own `main`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use lowering::{Language, Source, Vendor};
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::scope::Scope;
use super::source;
use crate::mistake::Problem;
use crate::spec::{self, Many, Text, listed};

#[derive(Debug)]
pub(crate) struct WholeProgram {
    /// The sources besides the variant's own, which is the first that is HIP or CUDA.
    others: Vec<Source>,
    pub run: Run,
}

/// How a program is run, and what it must do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub arguments: Vec<String>,
    /// Files that it finds in its folder.
    pub files: Vec<PathBuf>,
    pub exit: u8,
    /// What its output must have, must not have, and must be.
    pub contains: Vec<String>,
    pub lacks: Vec<String>,
    pub equals: Option<PathBuf>,
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|it| path.extension().unwrap_or_default().eq_ignore_ascii_case(it))
}

impl WholeProgram {
    /// Gives the first source as well, with the options that all of them have.
    pub(super) fn read(
        names: &Many,
        test: &spec::Test,
        scope: &Scope,
        context: &Context<'_>,
    ) -> Result<(Source, Self), Problem> {
        let file = |name: &Text| {
            let path = context.folder.join(scope.substitute(name)?);
            if path.is_file() { Ok(path) } else { Err(source::missing(name, &path)) }
        };
        let mut paths = Vec::new();
        for name in names.items()? {
            let path = file(&name)?;
            if Language::of(&path) != Some(Language::Cpp) && !has_extension(&path, &["c"]) {
                return Err(name.span.problem("a program is made of HIP, CUDA, C++ and C files"));
            }
            paths.push(path);
        }
        let rank =
            |path: &PathBuf| (!has_extension(path, &["hip", "cu"]), has_extension(path, &["c"]));
        let mut paths = paths.into_iter().unique().sorted_by_key(rank);
        let first = paths.next().filter(|path| !has_extension(path, &["c"]));
        let first =
            first.ok_or_else(|| names.span.problem("a program needs a HIP or CUDA file"))?;
        let source = Source { is_of_a_program: true, ..Source::new(first) };

        let texts = |given| {
            listed(given)?
                .iter()
                .map(|text| match scope.substitute(text)? {
                    empty if empty.is_empty() => {
                        Err(text.span.problem("every output has the empty text"))
                    }
                    text => Ok(text),
                })
                .try_collect()
        };
        let stdout = test.stdout.as_deref().cloned().unwrap_or_default();
        let exit = test.exit.as_ref().map(|given| {
            scope
                .define(given)?
                .parse()
                .map_err(|_| given.span.problem("`exit` must be from 0 to 255"))
        });
        let run = Run {
            arguments: listed(&test.arguments)?
                .iter()
                .map(|text| scope.define(text))
                .try_collect()?,
            files: listed(&test.files)?.iter().map(file).try_collect()?,
            exit: exit.transpose()?.unwrap_or(0),
            contains: texts(&stdout.contains)?,
            lacks: texts(&stdout.lacks)?,
            equals: stdout.file.as_ref().map(file).transpose()?,
        };
        if let Some(given) =
            test.files.as_ref().filter(|_| !run.files.iter().map(|it| it.file_name()).all_unique())
        {
            return Err(given.span.problem("two of these files have the same name"));
        }
        let source = source::with_options(source, test, scope, context)?;
        let others = paths.map(|path| Source { path, ..source.clone() }).collect();
        Ok((source, Self { others, run }))
    }

    /// The other sources that have device code, and those that have none. hipcc takes C++ files as
    /// HIP, and nvcc does not take them as CUDA.
    pub(crate) fn others(&self, vendor: Vendor) -> (Vec<&Source>, Vec<&Source>) {
        self.others.iter().partition(|it| match vendor {
            Vendor::Amd => !has_extension(&it.path, &["c"]),
            Vendor::Nvidia => has_extension(&it.path, &["hip", "cu"]),
        })
    }

    /// The files that it names, besides its first source.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.others
            .iter()
            .map(|it| &it.path)
            .chain(&self.run.files)
            .chain(&self.run.equals)
            .map(PathBuf::as_path)
    }
}

/// Fails if a test mixes the keys of a program with those of launches that the suite describes.
pub(super) fn check_keys(test: &spec::Test) -> Result<(), Problem> {
    let has_source = !spec::is_left_out(&test.source);
    let is_sampled = test.sanitize.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("sample"));
    let of_launches = [
        ("source", has_source),
        ("kernel", test.kernel.is_some()),
        ("launch", test.launch.is_some()),
        ("args", !test.args.is_empty()),
        ("buffers", !test.buffers.is_empty()),
        ("globals", !test.globals.is_empty()),
        ("steps", !test.steps.is_empty()),
        ("sdk: false", test.sdk == Some(false)),
        ("sanitize: sample", is_sampled),
    ];
    let of_programs = [
        ("arguments", test.arguments.is_some()),
        ("files", test.files.is_some()),
        ("stdout", test.stdout.is_some()),
        ("exit", test.exit.is_some()),
    ];
    let first =
        |keys: &[(&'static str, bool)]| keys.iter().find(|(_, is_given)| *is_given).map(|it| it.0);
    let why = match (&test.program, first(&of_launches), first(&of_programs)) {
        (Some(_), Some(key), _) => format!("a test with a `program` cannot have `{key}`"),
        (None, _, Some(key)) => format!("only a test with a `program` can have `{key}`"),
        (None, ..) if !has_source => "this test needs a `source` or a `program`".to_owned(),
        _ => return Ok(()),
    };
    Err(test.name.span.problem(why))
}
