//! A whole suite, from a file or from memory.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use lowering::Overrides;
use miette::NamedSource;
use xxhash_rust::xxh3::xxh3_64;

use super::context::{Context, Usage};
use super::scope::MOST_COMBINATIONS;
use super::test::{Test, id_part};
use crate::mistake::{Mistake, Problem, Span};
use crate::spec::{self, SuiteSpec};

const MOST_BYTES: u64 = 16 << 20;

/// A suite that has been read and checked.
#[derive(Debug)]
pub struct Suite {
    pub(crate) name: String,
    /// What `--suite` calls it.
    pub(crate) argument: String,
    pub(crate) folder: PathBuf,
    pub(crate) tests: Vec<Test>,
    /// What it says.
    pub(crate) spec: SuiteSpec,
    /// A hash of what it says.
    pub(crate) digest: u64,
    /// The text, unless the suite was built in memory.
    file: Option<Arc<NamedSource<String>>>,
}

impl Suite {
    /// Reads the file at `path`. `argument` is what names this suite on the command line.
    pub fn load(path: &Path, argument: &str, usage: &Usage) -> Result<Self, Mistake> {
        let text = read(path).map_err(|why| {
            Mistake::new(format!("cannot read the suite {}: {why}", path.display()))
        })?;
        let file =
            Arc::new(NamedSource::new(argument, text.trim_start_matches('\u{feff}').to_owned()));
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let suite = spec::parse(file.inner())
            .and_then(|given| Self::check(&given, &stem, path.parent().unwrap_or(path), usage))
            .map_err(|problem| problem.in_file(Some(&file)))?;
        let digest = xxh3_64(file.inner().as_bytes());
        Ok(Self { argument: argument.to_owned(), digest, file: Some(file), ..suite })
    }

    /// Checks a suite that was built in memory, and whose paths start from `folder`.
    pub fn new(given: &SuiteSpec, folder: &Path, usage: &Usage) -> Result<Self, Mistake> {
        let suite = Self::check(given, "suite", folder, usage).map_err(|it| it.in_file(None))?;
        Ok(Self { digest: xxh3_64(&rmp_serde::to_vec_named(given).unwrap_or_default()), ..suite })
    }

    fn check(
        given: &SuiteSpec,
        default_name: &str,
        folder: &Path,
        usage: &Usage,
    ) -> Result<Self, Problem> {
        let name = given.name.as_ref().map_or_else(|| Ok(default_name.to_owned()), id_part)?;
        let context = Context::new(given, folder, usage)?;
        let (mut names, mut cases) = (HashSet::new(), 0usize);
        for test in &given.tests.0 {
            cases = cases.saturating_add(Test::fewest_cases(test, &context)?);
            if !names.insert(&test.name.value) {
                let why = format!("there is already a test `{}`", test.name.value);
                return Err(test.name.span.problem(why));
            } else if cases > MOST_COMBINATIONS {
                let why =
                    format!("with this test, the run has more than {MOST_COMBINATIONS} cases");
                return Err(test.name.span.problem(why));
            }
        }
        if names.is_empty() {
            return Err(Span::default().problem("the suite has no tests"));
        }
        let tests = Test::all_of(&context)?;
        let (argument, folder) = (name.clone(), folder.to_owned());
        Ok(Self { name, argument, folder, tests, spec: given.clone(), digest: 0, file: None })
    }

    /// The named toolchains that the tests use.
    pub fn toolchains(&self) -> impl Iterator<Item = (&str, &Overrides)> {
        let all = self.tests.iter().flat_map(|test| &test.toolchains);
        all.filter_map(|each| Some((each.name.as_deref()?, &*each.overrides))).unique()
    }

    /// The sources and the data files that the tests name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let variants = self.tests.iter().flat_map(|test| &test.variants);
        let of_programs = variants.clone().flat_map(|it| &it.whole).flat_map(|it| it.files());
        variants
            .flat_map(|it| it.program.files().into_iter().chain(it.source.paths()))
            .chain(of_programs)
            .unique()
    }

    pub(crate) fn mistake(&self, problem: Problem) -> Mistake {
        problem.in_file(self.file.as_ref())
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MOST_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text: save it as UTF-8"))
}
