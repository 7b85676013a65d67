//! A defect that is no known bug: telling it from others, shrinking it and writing it down.

use std::path::Path;

use harness::spec::{BoundRule, text};
use itertools::Itertools;
use kernels::fuzz::Program;
use lowering::{Driver, Vendor};

use super::defect::{Defect, Kind, Symptom};
use super::setup::SOURCE;
use super::trial::Trial;
use crate::commands::culprit::Culprit;
use crate::commands::runner::{Runner, write};
use crate::outcome::Exit;

const SUITE: &str = "fuzz.yaml";

pub(super) struct Failure {
    pub program: Program,
    pub defect: Defect,
    pub culprit: Culprit,
}

/// Failures with equal signatures are taken for one bug.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signature {
    vendor: Vendor,
    compiler: Driver,
    /// By name, so that a pass is the same one anywhere in a chain.
    culprit: String,
    symptom: Symptom,
}

impl Failure {
    pub(super) fn signature(&self) -> Signature {
        let setup = &self.defect.setup;
        Signature {
            vendor: setup.target.vendor(),
            compiler: setup.compiler,
            culprit: self.culprit.to_string(),
            symptom: self.defect.symptom(),
        }
    }

    /// The smallest program with the same symptom that is found while `may_go_on`.
    pub(super) fn shrunk(self, runner: &Runner<'_>, may_go_on: impl Fn() -> bool) -> Self {
        let Self { program, mut defect, culprit } = self;
        let (setup, symptom) = (defect.setup.clone(), defect.symptom());
        let same_defect_in = |candidate: &Program| {
            let verdict = Trial::new(runner, candidate).ok()?.check(&setup).ok()?;
            verdict.defects.into_iter().find(|other| other.symptom() == symptom)
        };
        let program = program.shrink(|candidate| {
            may_go_on() && same_defect_in(candidate).map(|same| defect = same).is_some()
        });
        Self { program, defect, culprit }
    }

    /// What went wrong, and where.
    pub(super) fn headline(&self) -> String {
        let Defect { setup, lowering, .. } = &self.defect;
        let how = match setup.compiler {
            Driver::Clang => lowering.to_string(),
            other => other.tool().name().to_owned(),
        };
        format!("{} in {} [{},{how},{}]", self.defect.word(), self.culprit, setup.target, setup.opt)
    }

    /// Writes the program and its suite into `folder`. `origin` says which program it was.
    pub(super) fn write(&self, folder: &Path, origin: &str) -> Result<(), Exit> {
        let mut suite = self.defect.setup.suite(&self.program);
        if let Kind::MoreLds { kernel, under_vendor, .. } = &self.defect.kind {
            let rule = BoundRule { max: Some(text(under_vendor)), ..BoundRule::default() };
            let test = suite.tests.0.iter_mut().find(|test| test.name.value == *kernel);
            test.into_iter().for_each(|test| test.value.lds.0.push(rule.clone().into()));
        }
        let about = format!("{origin}: {}\n{}", self.headline(), self.defect.message());
        let comment =
            about.lines().map(|line| format!("# {}\n", line.replace(char::is_control, " ")));
        write(folder, SOURCE, &self.program.source())?;
        write(folder, SUITE, &format!("{}{}", comment.format(""), suite.to_yaml()))
    }

    /// The command that shows the defect again, from what was written into `folder`.
    pub(super) fn command(&self, folder: &Path) -> String {
        let Defect { kind, setup, lowering } = &self.defect;
        let quoted = |name| {
            shlex::try_quote(&folder.join(name).to_string_lossy()).unwrap_or_default().into_owned()
        };
        if let Kind::Unstable { .. } = kind {
            let (source, target, opt) = (quoted(SOURCE), setup.target, setup.opt);
            let flags =
                self.program.clang_flags().iter().map(|it| format!(" --flag={it}")).join("");
            let lower = format!(
                "wavecheck lower {source}{flags} --target {target} --opt {opt} --lowering {lowering}"
            );
            return format!("diff <({lower}) <({lower}+{lowering})");
        }
        format!("wavecheck --suite {} --device {}", quoted(SUITE), setup.device())
    }
}
