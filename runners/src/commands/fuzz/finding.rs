//! A defect with its stage: telling it from others, shrinking it and writing it down.

use std::path::Path;

use itertools::Itertools;
use kernels::fuzz::Program;
use lowering::Vendor;
use results::Cause;

use super::stage::Stage;
use super::trial::{Bench, Defect, Kind, SOURCE, Trial, write_suite};
use crate::outcome::Exit;

pub(super) struct Finding {
    pub program: Program,
    pub defect: Defect,
    pub stage: Stage,
}

/// Findings with equal signatures are taken for one bug.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signature {
    vendor: Vendor,
    stage: Stage,
    kind: Kind,
    gist: String,
}

impl Finding {
    pub(super) fn signature(&self) -> Signature {
        let Defect { kind, setup, .. } = &self.defect;
        let (vendor, stage) = (setup.target.vendor(), self.stage.clone());
        Signature { vendor, stage, kind: *kind, gist: self.defect.gist() }
    }

    /// The smallest program with the same defect that is found while `may_go_on`.
    pub(super) fn shrunk(self, bench: &Bench<'_>, may_go_on: impl Fn() -> bool) -> Self {
        let Self { program, mut defect, stage } = self;
        let program = program.shrink(|candidate| {
            let same = may_go_on().then(|| defect.recurrence(bench, candidate).ok()?).flatten();
            same.map(|same| defect = same).is_some()
        });
        Self { program, defect, stage }
    }

    /// What went wrong, and where.
    pub(super) fn headline(&self) -> String {
        let Defect { kind, setup, lowering, .. } = &self.defect;
        format!("{} in {} [{},{lowering},{}]", kind.word(), self.stage, setup.target, setup.opt)
    }

    /// Writes a suite into `folder`, and returns the command that shows the defect again.
    pub(super) fn write(&self, folder: &Path, origin: &str) -> Result<String, Exit> {
        let Defect { kind, message, setup, lowering, rule } = &self.defect;
        let about = format!("{origin}: {}\n{message}", self.headline());
        let file = write_suite(folder, &self.program, setup, &about, rule.as_ref())?;
        let quoted = |path: &Path| {
            let text = path.to_string_lossy();
            shlex::try_quote(&text).unwrap_or_default().into_owned()
        };
        if *kind == Kind::Unstable {
            let (source, target, opt) = (quoted(&folder.join(SOURCE)), setup.target, setup.opt);
            let lower = format!(
                "wavecheck lower {source} --target {target} --opt {opt} --lowering {lowering}"
            );
            return Ok(format!("diff <({lower}) <({lower}+{lowering})"));
        }
        let device = setup.devices.first().map_or("auto", String::as_str);
        Ok(format!("wavecheck --suite {} --device {device}", quoted(&file)))
    }
}

impl Defect {
    /// The same defect in another program.
    pub(super) fn recurrence(
        &self,
        bench: &Bench<'_>,
        program: &Program,
    ) -> Result<Option<Self>, Exit> {
        let defects = Trial::new(bench, program)?.check(&self.setup)?.defects;
        Ok(defects.into_iter().find(|other| other.kind == self.kind && other.gist() == self.gist()))
    }

    /// What stays of the message from program to program. Only a tool's own words are telling.
    fn gist(&self) -> String {
        use Cause::{Compile, Crash, Unsupported};
        if !matches!(self.kind.cause(), Some(Compile | Crash | Unsupported)) {
            return String::new();
        }
        let words = self.message.lines().next().unwrap_or_default().split_whitespace();
        words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())).take(12).join(" ")
    }
}

impl Kind {
    fn cause(self) -> Option<Cause> {
        match self {
            Self::FrontEnd(cause)
            | Self::Lowering(cause)
            | Self::Build(cause)
            | Self::Reference(cause)
            | Self::Run(cause) => Some(cause),
            Self::Unstable | Self::Wasteful { .. } => None,
        }
    }

    fn word(self) -> &'static str {
        self.cause().map_or(if self == Self::Unstable { "unstable" } else { "lds" }, Cause::word)
    }
}
