//! One case, written out as a suite of its own.

use std::iter::zip;
use std::path::Path;

use indexmap::IndexMap;
use lowering::{Lowering, Overrides};

use super::rules::{Figure, given_bounds};
use super::scope::Scope;
use super::when::When;
use crate::matrix::Case;
use crate::spec::{self, Entries, Many, Matrix, Shape, SuiteSpec, Text, list, listed, one, text};

impl Case<'_> {
    /// A suite with only this case, no `xfail`, and paths that hold from any folder.
    pub fn alone(&self) -> SuiteSpec {
        let (given, variant) = (&self.suite.spec, self.variant);
        let folder = std::path::absolute(self.suite.folder.join(".")).unwrap_or_default();
        let scope = Scope { params: variant.params.clone() };
        let path = |name: &Text| {
            let name = scope.substitute(name).unwrap_or_else(|_| name.value.clone());
            text(folder.join(name).display())
        };
        let paths = |names: &Option<Many>| {
            let names = listed(names).ok().filter(|names| !names.is_empty())?;
            Some(Shape::List(names.iter().map(path).collect()).into())
        };
        let holds = |when: &When| self.with_facts(|facts| when.matches(facts));
        let tests = given.tests.0.iter().filter(|test| test.name.value == self.test.name);
        let tests = tests.map(|test| {
            let bounds = |figure| {
                let all = zip(given_bounds(test), &variant.bounds);
                all.filter(|(_, rule)| rule.figure == figure && holds(&rule.when))
                    .map(|((_, it), _)| spec::BoundRule {
                        when: IndexMap::new(),
                        ..it.value.clone()
                    })
                    .collect()
            };
            let resources = spec::Resources {
                registers: bounds(Figure::Registers),
                scalar_registers: bounds(Figure::ScalarRegisters),
                spills: bounds(Figure::Spills),
                stack: bounds(Figure::Stack),
                occupancy: bounds(Figure::Occupancy),
            };
            let code = zip(&test.code.0, &variant.code).filter(|(_, rule)| holds(&rule.when));
            let mut test = spec::Test {
                source: match &*test.source.items().unwrap_or_default() {
                    [only] => one(&*path(only)),
                    names => Shape::List(names.iter().map(path).collect()).into(),
                },
                include: paths(&test.include),
                matrix: Matrix::default(),
                params: variant.params.iter().map(|(name, it)| (name.clone(), one(it))).collect(),
                lds: bounds(Figure::Lds),
                resources: test.resources.as_ref().map(|_| resources.into()),
                code: code
                    .map(|(it, _)| spec::CodeRule { when: IndexMap::new(), ..it.value.clone() })
                    .collect(),
                xfail: Entries::default(),
                ..test.value.clone()
            };
            test.data_files_mut().into_iter().for_each(|file| *file = path(file));
            test.check_at_least_that_it_compiles();
            test
        });
        let toolchain = self
            .toolchain
            .name
            .clone()
            .filter(|_| *self.toolchain.overrides != Overrides::default());
        SuiteSpec {
            name: Some(text(&self.suite.name)),
            matrix: Matrix::new([self.target], [self.lowering_with_full_paths()], [self.opt]),
            toolchains: toolchain
                .map(|name| (name, written(&self.toolchain.overrides).into()))
                .into_iter()
                .collect(),
            defines: given.defines.clone(),
            include: paths(&given.include),
            flags: given.flags.clone(),
            sdk: given.sdk,
            tests: tests.collect(),
        }
    }

    /// Its lowering, with plugins that can be found from any folder.
    pub fn lowering_with_full_paths(&self) -> Lowering {
        let folders = [&self.suite.folder.join("."), Path::new(".")].map(std::path::absolute);
        folders
            .iter()
            .flatten()
            .fold(self.lowering.clone(), |so_far, it| so_far.with_plugins_from(it))
    }

    /// How its toolchain differs from the command line's.
    pub fn overrides(&self) -> &Overrides {
        &self.toolchain.overrides
    }
}

fn written(
    Overrides { folder, driver, flags, opt_flags, features }: &Overrides,
) -> spec::Toolchain {
    let words = |words: &[String]| {
        (!words.is_empty()).then(|| list(words.iter().flat_map(|word| shlex::try_quote(word))))
    };
    let absolute = |folder: &Path| text(std::path::absolute(folder).unwrap_or_default().display());
    spec::Toolchain {
        folder: folder.as_deref().map(absolute),
        compiler: (*driver != Default::default()).then(|| text(driver.tool().name())),
        flags: words(flags),
        opt_flags: words(opt_flags),
        features: words(features),
    }
}
