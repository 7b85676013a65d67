//! Cutting a case down to one step, and the IR that goes into it.

use std::path::PathBuf;

use lowering::{Lowering, OptLevel, Tool};
use results::{Finding, Stage};

use super::experiment::{Experiment, Workspace};
use super::symptom::{is_from_compiling, resembles};
use crate::commands::culprit::Culprit;
use crate::outcome::Exit;

/// An experiment on IR, whose checks hold for any correct IR, and what it finds.
#[derive(Clone)]
pub(super) struct Isolated {
    pub experiment: Experiment,
    pub finding: Finding,
    pub seconds: f64,
}

/// A way to split a case in two.
pub(super) struct Split {
    /// What makes the IR.
    pub before: Experiment,
    /// What is then done with it, before the back end.
    pub lowering: Lowering,
    pub device: String,
}

impl Split {
    /// Just before the stage that is the `culprit`. `plugin` is the one that clang loads.
    pub(super) fn before(
        culprit: &Culprit,
        workspace: &Workspace<'_>,
        plugin: Option<PathBuf>,
    ) -> Option<Self> {
        let original = &workspace.original;
        let unlowered = original.on_sim(Lowering::default());
        let on_sim =
            |before: Experiment, lowering| Self { device: before.device.clone(), before, lowering };
        let on_its_device =
            |before, lowering| Self { before, lowering, device: original.device.clone() };
        Some(match culprit {
            Culprit::FrontEnd => {
                on_sim(Experiment { opt: OptLevel::O0, ..unlowered }, Lowering::default())
            }
            Culprit::Optimizer => on_sim(
                unlowered.with_flags(Tool::Clang, &["-Xclang", "-disable-llvm-passes"]),
                Lowering::llvm(&format!("default<{}>", original.opt), plugin),
            ),
            &Culprit::Pass { position, .. } => {
                let pass = original.lowering.passes().nth(position)?;
                // Under its other name, its passes can be counted and left out.
                let pass = if pass.to_string() == "optimize" {
                    Lowering::llvm("default<O2>", None)
                } else {
                    pass
                };
                on_sim(original.on_sim(original.lowering.passes().take(position).collect()), pass)
            }
            Culprit::Layout(lowering) => on_its_device(unlowered, lowering.clone()),
            Culprit::Compiler(_) => return None,
            Culprit::BackEnd | Culprit::MachineCode(_) | Culprit::Unknown => {
                // The back end never sees the line tables that findings take their places from.
                let stripped =
                    workspace.is_cpp(original).then(|| original.with_flags(Tool::Clang, &["-g0"]));
                on_its_device(stripped.unwrap_or_else(|| original.clone()), Lowering::default())
            }
        })
    }

    /// The second half, if it fails as the whole did with `finding`.
    pub(super) fn isolate(
        self,
        finding: &Finding,
        workspace: &Workspace<'_>,
    ) -> Result<Option<Isolated>, Exit> {
        let Some(ir) = workspace.ir(&self.before)? else { return Ok(None) };
        let Self { lowering, device, .. } = self;
        let whole = &workspace.original;
        let whole =
            if device == whole.device { whole.clone() } else { whole.on_sim(Lowering::default()) };
        let rest = Experiment { lowering, device, opt: self.before.opt, ..whole.starting_from(ir) };
        let candidates = match is_from_compiling(finding) {
            // The bytes of LDS are checked for the kernels that are launched.
            true if finding.stage != Some(Stage::Inspection) => vec![rest.without_launches()],
            _ => rest.against_the_reference(),
        };
        for experiment in candidates {
            let seen = workspace.run(&experiment)?;
            if let Some(finding) = seen.findings.into_iter().find(|it| resembles(finding, it)) {
                return Ok(Some(Isolated { experiment, finding, seconds: seen.seconds }));
            }
        }
        Ok(None)
    }
}
