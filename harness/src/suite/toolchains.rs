//! The toolchains that a suite names.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use lowering::names::look_up;
use lowering::{Driver, Overrides};

use crate::mistake::Problem;
use crate::spec::{self, At, Many, Text, listed};

/// What a matrix calls the toolchain that the command line gives.
pub(crate) const DEFAULT: &str = "default";

/// A value of the `toolchain` axis.
#[derive(Clone, Debug, Default)]
pub(crate) struct NamedToolchain {
    /// `None` in a suite that names no toolchain.
    pub name: Option<String>,
    pub overrides: Arc<Overrides>,
}

/// The suite's own toolchains.
pub(super) struct Toolchains(Vec<NamedToolchain>);

impl Toolchains {
    pub(super) fn read(
        given: &IndexMap<String, At<spec::Toolchain>>,
        folder: &Path,
    ) -> Result<Self, Problem> {
        let named = given.iter().map(|(name, given)| {
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
                return Err(given
                    .span
                    .problem("a toolchain's name has only letters, digits, `_`, `-` and `.`"));
            }
            Ok(NamedToolchain {
                name: Some(name.clone()),
                overrides: Arc::new(overrides(given, folder)?),
            })
        });
        named.try_collect().map(Self)
    }

    /// Those that `axis` names, and without one all that the suite defines.
    pub(super) fn select(&self, axis: Option<&Many>) -> Result<Vec<NamedToolchain>, Problem> {
        match axis {
            None if self.0.is_empty() => Ok(vec![NamedToolchain::default()]),
            None => Ok(self.0.clone()),
            Some(axis) => {
                let found: Vec<_> =
                    axis.items()?.iter().map(|name| self.find(name)).try_collect()?;
                Ok(found.into_iter().unique_by(|each| each.name.clone()).collect())
            }
        }
    }

    /// The suite's own, and then the command line's.
    pub(super) fn all(&self) -> impl Iterator<Item = NamedToolchain> + Clone {
        let name = (!self.0.is_empty()).then(|| DEFAULT.to_owned());
        self.0.iter().cloned().chain([NamedToolchain { name, overrides: Arc::default() }])
    }

    fn find(&self, name: &Text) -> Result<NamedToolchain, Problem> {
        look_up("toolchain", name, self.all(), NamedToolchain::label)
            .map_err(|unknown| name.span.unknown(unknown))
    }
}

impl NamedToolchain {
    /// What `when` calls it.
    pub(crate) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(DEFAULT)
    }
}

fn overrides(given: &spec::Toolchain, suite_folder: &Path) -> Result<Overrides, Problem> {
    let folder = given.folder.as_ref().map(|text| {
        let folder = suite_folder.join(&text.value);
        Overrides::check_folder(&folder).map(|()| folder).map_err(|why| text.span.problem(why))
    });
    let driver = given.compiler.as_ref().map(|name| {
        look_up("compiler", name, Driver::ALL, |driver| driver.tool().name())
            .map_err(|unknown| name.span.unknown(unknown))
    });
    let driver = driver.transpose()?.unwrap_or_default();
    let mut features = Vec::new();
    for text in listed(&given.features)? {
        if driver == Driver::Nvcc {
            return Err(text.span.problem("nvcc has no target features").advise("give it `flags`"));
        }
        let signed =
            |name: &str| format!("{}{name}", if name.starts_with(['+', '-']) { "" } else { "+" });
        features.extend(text.split(',').map(str::trim).map(signed));
    }
    let words = |flags: &Option<Many>| -> Result<_, Problem> {
        listed(flags)?.iter().map(|text| text.words(text)).flatten_ok().try_collect()
    };
    let (flags, opt_flags) = (words(&given.flags)?, words(&given.opt_flags)?);
    Ok(Overrides { folder: folder.transpose()?, driver, flags, opt_flags, features })
}
