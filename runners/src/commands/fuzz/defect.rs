//! A check of a program that did not hold.

use lowering::Lowering;
use results::{Cause, Finding, Stage};

use super::setup::Setup;

#[derive(Clone)]
pub(super) struct Defect {
    pub kind: Kind,
    /// The lowering under which it showed.
    pub lowering: Lowering,
    /// The least that shows it again: one device, and no lowering that plays no part.
    pub setup: Setup,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// What any suite would find.
    Finding(Finding),
    /// A second run of a pass changed this line of its output into that one.
    Unstable { before: String, after: String },
    /// A lowering that promises not to took more bytes of LDS than `vendor`.
    MoreLds { kernel: String, bytes: u64, under_vendor: u64 },
}

/// What stays the same when one bug shows in different programs.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Symptom {
    Finding { cause: Cause, stage: Option<Stage> },
    Unstable,
    MoreLds,
}

impl Defect {
    pub(super) fn new(kind: Kind, lowering: &Lowering, setup: &Setup) -> Self {
        let baseline = matches!(kind, Kind::MoreLds { .. }).then(Lowering::default);
        let lowerings = baseline.into_iter().chain([lowering.clone()]).collect();
        Self { kind, lowering: lowering.clone(), setup: Setup { lowerings, ..setup.clone() } }
    }

    pub(super) fn finding(&self) -> Option<&Finding> {
        match &self.kind {
            Kind::Finding(finding) => Some(finding),
            Kind::Unstable { .. } | Kind::MoreLds { .. } => None,
        }
    }

    pub(super) fn symptom(&self) -> Symptom {
        match &self.kind {
            Kind::Finding(finding) => {
                Symptom::Finding { cause: finding.cause, stage: finding.stage }
            }
            Kind::Unstable { .. } => Symptom::Unstable,
            Kind::MoreLds { .. } => Symptom::MoreLds,
        }
    }

    /// Its kind, in a word.
    pub(super) fn word(&self) -> &'static str {
        match &self.kind {
            Kind::Finding(finding) => finding.cause.word(),
            Kind::Unstable { .. } => "unstable",
            Kind::MoreLds { .. } => Cause::Lds.word(),
        }
    }

    pub(super) fn message(&self) -> String {
        match &self.kind {
            Kind::Finding(finding) => finding.to_string(),
            Kind::Unstable { before, after } => {
                format!("a second run changes the output\n- {before}\n+ {after}")
            }
            Kind::MoreLds { kernel, bytes, under_vendor } => {
                format!("`{kernel}` takes {bytes} bytes of LDS, and {under_vendor} under vendor")
            }
        }
    }
}
