//! A change that makes the failing case pass.
//!
//! Smaller IR must pass with the same change. That keeps it the same bug, and keeps out IR whose
//! result a compiler is free to choose, such as IR that stores an address.

use std::fmt;
use std::path::PathBuf;

use harness::spec::text;
use lowering::{Lowering, OptLevel, Target, Tool};

use super::experiment::{Experiment, Workspace};
use crate::outcome::Exit;

/// Generations far apart, whose back ends share least.
const OTHER_TARGETS: [&str; 4] = ["gfx942", "gfx1201", "sm_80", "sm_120"];

pub(super) enum Cure {
    /// One of LLVM's options, for `opt` or `llc`.
    Option(Tool, String),
    /// The tools in this folder, in place of those under test.
    Folder(PathBuf),
    Level(OptLevel),
    Target(Target),
    Lowering(Lowering),
}

impl Cure {
    /// The narrowest that works. `pass` is the one that is blamed, if the experiment runs others too.
    pub(super) fn find(
        workspace: &Workspace<'_>,
        failing: &Experiment,
        pass: Option<&str>,
    ) -> Result<Option<Self>, Exit> {
        let tool = if failing.lowering.is_vendor() { Tool::Llc } else { Tool::Opt };
        let options = pass
            .into_iter()
            .flat_map(|name| [format!("-opt-disable={name}"), "-opt-bisect-limit=0".to_owned()]);
        let installed =
            workspace.toolchain.independent().path(tool).ok().and_then(|it| it.canonicalize().ok());
        let folder = installed
            .filter(|_| workspace.toolchain.is_chosen(tool))
            .and_then(|it| Some(it.parent()?.to_owned()));
        let level = if failing.opt == OptLevel::O0 { OptLevel::O2 } else { OptLevel::O0 };
        let targets = OTHER_TARGETS.into_iter().flat_map(str::parse::<Target>);
        let targets = targets.filter(|it| it.vendor() == failing.target.vendor());
        let lowerings = ["lds-args", "lds-module", "full"].into_iter().flat_map(str::parse);
        let candidates = (options.map(|option| Self::Option(tool, option)))
            .chain(folder.map(Self::Folder))
            .chain([Self::Level(level)])
            .chain(targets.map(Self::Target))
            .chain(lowerings.map(Self::Lowering));
        for cure in candidates {
            if workspace.run(&cure.applied_to(failing))?.has_passed {
                return Ok(Some(cure));
            }
        }
        Ok(None)
    }

    pub(super) fn applied_to(&self, experiment: &Experiment) -> Experiment {
        let mut changed = experiment.clone();
        match self {
            Self::Option(tool, option) => changed = changed.with_option(*tool, option),
            Self::Folder(folder) => changed.toolchain_mut().folder = Some(text(folder.display())),
            Self::Level(opt) => changed.opt = *opt,
            Self::Target(target) => changed.target = *target,
            Self::Lowering(lowering) => changed.lowering = lowering.clone(),
        }
        changed
    }
}

impl fmt::Display for Cure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(tool, option) => write!(out, "{} {option}", tool.name()),
            Self::Folder(folder) => write!(out, "--toolchain {}", folder.display()),
            Self::Level(opt) => write!(out, "--opt {opt}"),
            Self::Target(target) => write!(out, "--target {target}"),
            Self::Lowering(lowering) => write!(out, "--lowering {lowering}"),
        }
    }
}
