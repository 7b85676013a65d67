//! What the tests of one suite have in common.

use std::path::Path;

use super::axes::Axes;
use super::toolchains::Toolchains;
use crate::mistake::Problem;
use crate::spec::{self, SuiteSpec};

/// What checking a suite has to know of the run that it is for.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The devices that its rules may name.
    pub devices: Vec<&'static str>,
    /// The axes that will replace its own.
    pub axes: Axes,
}

pub(super) struct Context<'a> {
    pub file: &'a SuiteSpec,
    pub folder: &'a Path,
    pub toolchains: Toolchains,
    pub usage: &'a Usage,
    axes: Axes,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        file: &'a SuiteSpec,
        folder: &'a Path,
        usage: &'a Usage,
    ) -> Result<Self, Problem> {
        let toolchains = Toolchains::read(&file.toolchains, folder)?;
        let axes = Axes::read(&file.matrix)?.or(&Axes::defaults());
        Ok(Self { file, folder, toolchains, usage, axes })
    }

    /// The test's own axes, and the suite's where it has none.
    pub(super) fn axes_of(&self, test: &spec::Test) -> Result<Axes, Problem> {
        Ok(Axes::read(&test.matrix)?.or(&self.axes))
    }
}
