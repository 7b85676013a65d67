//! Reading a suite file, and refusing what cannot be meant.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use lowering::names::UnknownName;
use lowering::{Lowering, OptLevel, Overrides};
use miette::NamedSource;
use xxhash_rust::xxh3::xxh3_64;

use super::rules::{When, Xfail};
use super::scope::{MOST_COMBINATIONS, Scope};
use super::toolchains::Toolchains;
use super::yaml::{self, At, Many, Text};
use super::{Mistake, NamedToolchain, Problem, Span, Variant, schema};
use crate::TargetChoice;

const MOST_BYTES: u64 = 16 << 20;

/// A suite that has been read and checked.
#[derive(Debug)]
pub struct Suite {
    pub(crate) name: String,
    /// What `--suite` calls it.
    pub(crate) argument: String,
    pub(crate) folder: PathBuf,
    pub(crate) tests: Vec<Test>,
    /// A hash of the file.
    pub(crate) digest: u64,
    file: Arc<NamedSource<String>>,
}

#[derive(Debug)]
pub(crate) struct Test {
    pub name: String,
    pub axes: Axes,
    pub toolchains: Vec<NamedToolchain>,
    pub exclude: Vec<When>,
    pub variants: Vec<Variant>,
    pub xfail: Vec<Xfail>,
    pub sanitize: bool,
    pub timeout: Option<Duration>,
    pub span: Span,
}

/// The values of each axis; empty where nothing names any.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    pub targets: Vec<TargetChoice>,
    pub lowerings: Vec<Lowering>,
    pub opts: Vec<OptLevel>,
}

/// What the tests of one suite have in common.
pub(super) struct Context<'a> {
    pub file: &'a schema::SuiteFile,
    pub folder: &'a Path,
    pub toolchains: Toolchains,
    pub devices: &'a [&'a str],
    axes: Axes,
}

impl Suite {
    /// Reads the file at `path`. `argument` is what names this suite on the command line, and
    /// `devices` are those that its rules may name.
    pub fn load(path: &Path, argument: &str, devices: &[&str]) -> Result<Self, Mistake> {
        let text = read(path).map_err(|why| {
            Mistake::new(format!("cannot read the suite {}: {why}", path.display()))
        })?;
        let file =
            Arc::new(NamedSource::new(argument, text.trim_start_matches('\u{feff}').to_owned()));
        let (name, tests) =
            check(file.inner(), path, devices).map_err(|problem| problem.in_file(&file))?;
        let folder = path.parent().unwrap_or(path).to_owned();
        let digest = xxh3_64(file.inner().as_bytes());
        Ok(Self { name, argument: argument.to_owned(), folder, tests, digest, file })
    }

    /// The named toolchains that the tests use.
    pub fn toolchains(&self) -> impl Iterator<Item = (&str, &Overrides)> {
        let all = self.tests.iter().flat_map(|test| &test.toolchains);
        all.filter_map(|each| Some((each.name.as_deref()?, &*each.overrides))).unique()
    }

    pub(crate) fn mistake(&self, problem: Problem) -> Mistake {
        problem.in_file(&self.file)
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text: save it as UTF-8"))
}

fn check(text: &str, path: &Path, devices: &[&str]) -> Result<(String, Vec<Test>), Problem> {
    let given: schema::SuiteFile = yaml::parse(text)?;
    let name = given.name.as_ref().map_or_else(
        || Ok(path.file_stem().unwrap_or_default().to_string_lossy().into_owned()),
        id_part,
    )?;
    let folder = path.parent().unwrap_or(path);
    let context = Context {
        file: &given,
        folder,
        toolchains: Toolchains::read(&given.toolchains, folder)?,
        devices,
        axes: Axes::read(&given.matrix)?,
    };
    let (mut tests, mut names, mut variants) = (Vec::new(), HashSet::new(), 0);
    for each in &given.tests.0 {
        let test = Test::read(each, &context)?;
        variants += test.variants.len();
        if !names.insert(test.name.clone()) {
            return Err(test.span.problem(format!("there is already a test `{}`", test.name)));
        } else if variants > MOST_COMBINATIONS {
            return Err(test
                .span
                .problem(format!("the suite has more than {MOST_COMBINATIONS} cases")));
        }
        tests.push(test);
    }
    if tests.is_empty() {
        Err(Span::default().problem("the suite has no tests"))
    } else {
        Ok((name, tests))
    }
}

/// A name that can stand in a case's id, and so in a filter.
fn id_part(name: &Text) -> Result<String, Problem> {
    if name.is_empty() || name.contains(|c: char| c.is_control() || "[]*?".contains(c)) {
        return Err(name
            .span
            .problem("a name cannot be empty, or hold `[`, `]`, `*`, `?` or a line break"));
    }
    Ok(name.value.clone())
}

impl Test {
    fn read(given: &At<schema::Test>, context: &Context<'_>) -> Result<Self, Problem> {
        let suite_matrix = &context.file.matrix;
        // The suite's exclusions may name params that only other tests have.
        let applies = |when: &&At<schema::When>| {
            when.keys()
                .all(|key| given.params.contains_key(key) || key.chars().all(char::is_lowercase))
        };
        let exclusions =
            suite_matrix.exclude.0.iter().filter(applies).chain(&given.matrix.exclude.0);
        let seconds = |text: &Text| {
            let duration =
                Duration::try_from_secs_f64(Scope::default().number(text)?.as_float()).ok();
            duration
                .filter(|duration| !duration.is_zero())
                .ok_or_else(|| text.span.problem("`timeout` must be a positive number of seconds"))
        };
        let test = Self {
            name: id_part(&given.name)?,
            axes: Axes::read(&given.matrix)?.or(&context.axes),
            toolchains: context
                .toolchains
                .select(given.matrix.toolchain.as_ref().or(suite_matrix.toolchain.as_ref()))?,
            exclude: exclusions
                .map(|when| When::read(when, &given.params, context))
                .try_collect()?,
            variants: Variant::all_of(given, context)?,
            xfail: given
                .xfail
                .0
                .iter()
                .map(|xfail| Xfail::read(xfail, &given.params, context))
                .try_collect()?,
            sanitize: given.sanitize.unwrap_or(true),
            timeout: given.timeout.as_ref().map(seconds).transpose()?,
            span: given.name.span,
        };
        let expects = |variant: &Variant| {
            variant.program.buffers.iter().any(|buffer| buffer.expect.is_some())
        };
        if given.lds.0.is_empty()
            && given.code.0.is_empty()
            && test.xfail.is_empty()
            && !test.variants.iter().all(expects)
        {
            return Err(test
                .span
                .problem("this test checks nothing")
                .advise("give a buffer an `expect`, or add an `lds` or `code` rule"));
        }
        Ok(test)
    }
}

impl Axes {
    fn read(given: &schema::Matrix) -> Result<Self, Problem> {
        Ok(Self {
            targets: axis(&given.target)?,
            lowerings: axis(&given.lowering)?,
            opts: axis(&given.opt)?,
        })
    }

    /// These axes, with those that are empty taken from `fallback`.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        fn either<T: Clone>(own: &[T], fallback: &[T]) -> Vec<T> {
            if own.is_empty() { fallback } else { own }.to_vec()
        }
        Self {
            targets: either(&self.targets, &fallback.targets),
            lowerings: either(&self.lowerings, &fallback.lowerings),
            opts: either(&self.opts, &fallback.opts),
        }
    }
}

fn axis<T: FromStr<Err = UnknownName>>(given: &Option<Many>) -> Result<Vec<T>, Problem> {
    let Some(given) = given else { return Ok(Vec::new()) };
    given
        .items()?
        .iter()
        .map(|name| name.parse().map_err(|unknown| name.span.unknown(unknown)))
        .collect()
}
