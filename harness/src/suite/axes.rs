//! The axes that every test has.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use lowering::names::UnknownName;
use lowering::{Lowering, OptLevel, Target};

use crate::mistake::Problem;
use crate::spec::{self, Many};

/// What `when` can match, besides params.
pub(super) const AXES: [&str; 6] = ["target", "lowering", "opt", "toolchain", "device", "llvm"];

const NATIVE: &str = "native";

/// A value of the `target` axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetChoice {
    /// The architecture of each GPU that is attached.
    Native,
    Named(Target),
}

impl FromStr for TargetChoice {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        if name.trim().eq_ignore_ascii_case(NATIVE) {
            Ok(Self::Native)
        } else {
            name.parse().map(Self::Named)
        }
    }
}

impl fmt::Display for TargetChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => out.write_str(NATIVE),
            Self::Named(target) => target.fmt(out),
        }
    }
}

/// The values of each axis; empty where nothing names any.
#[derive(Clone, Debug, Default)]
pub struct Axes {
    pub targets: Vec<TargetChoice>,
    pub lowerings: Vec<Lowering>,
    pub opts: Vec<OptLevel>,
}

impl Axes {
    pub(super) fn read(given: &spec::Matrix) -> Result<Self, Problem> {
        Ok(Self {
            targets: axis(&given.target)?,
            lowerings: axis(&given.lowering)?,
            opts: axis(&given.opt)?,
        })
    }

    /// What a suite gets for an axis that it leaves out.
    pub(super) fn defaults() -> Self {
        let (lowerings, opts) = (vec![Lowering::default()], vec![OptLevel::default()]);
        Self { targets: Vec::new(), lowerings, opts }
    }

    /// These axes without repeats, and with those that are empty taken from `fallback`.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        fn either<T: Clone + Eq + std::hash::Hash>(own: &[T], fallback: &[T]) -> Vec<T> {
            if own.is_empty() { fallback } else { own }.iter().unique().cloned().collect()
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
