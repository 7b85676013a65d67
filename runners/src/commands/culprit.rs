//! Naming the first stage on the way from source to device that breaks a case.
//!
//! `fuzz` and `reduce` share this. It only asks them for reruns of the case.

use std::fmt;

use itertools::Itertools;
use lowering::{Driver, Lowering, OptLevel};
use results::{Cause, Finding, Stage};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Culprit {
    /// Even the unoptimised IR fails, so the source or its test may be at fault too.
    FrontEnd,
    /// Clang's optimiser.
    Optimizer,
    /// This pass of the lowering, which is at that position in it.
    Pass { name: String, position: usize },
    /// The LDS that the passes have laid out between them.
    Layout(Lowering),
    /// The code generator, the linker or `ptxas` died, refused or broke a rule.
    BackEnd,
    /// A compiler that shows no IR died or refused.
    Compiler(Driver),
    /// The IR is right, and the code that is made from it fails on this device.
    MachineCode(String),
    /// The reference device cannot run the IR, and the failure needs a run to show.
    Unknown,
}

/// How a case that failed was compiled and run.
pub(super) struct FailedCase<'a> {
    pub finding: &'a Finding,
    pub compiler: Driver,
    pub opt: OptLevel,
    pub lowering: &'a Lowering,
    pub device: &'a str,
}

impl FailedCase<'_> {
    /// Runs ever more of the pipeline, until its IR goes wrong.
    ///
    /// `rerun` compiles the case with clang at a level and under a lowering, runs it on the
    /// reference device, and gives what that found.
    pub(super) fn culprit<E>(
        &self,
        mut rerun: impl FnMut(OptLevel, Lowering) -> Result<Vec<Finding>, E>,
    ) -> Result<Culprit, E> {
        let stage = self.finding.stage;
        match stage {
            Some(Stage::Reference) => return Ok(Culprit::FrontEnd),
            Some(Stage::FrontEnd) if self.compiler != Driver::Clang => {
                return Ok(Culprit::Compiler(self.compiler));
            }
            Some(Stage::Inspection) if self.finding.cause == Cause::Lds => {
                let is_ours = !self.lowering.is_vendor();
                return Ok(if is_ours {
                    Culprit::Layout(self.lowering.clone())
                } else {
                    Culprit::BackEnd
                });
            }
            Some(Stage::BackEnd | Stage::Inspection) => return Ok(Culprit::BackEnd),
            _ => {}
        }
        let mut steps = self.steps_to_the_ir();
        for (culprit, opt, lowering) in &steps {
            let findings = rerun(*opt, lowering.clone())?;
            match findings.iter().find(|found| self.is_explained_by(found)) {
                Some(found) if found.cause == Cause::Unsupported => return Ok(Culprit::Unknown),
                Some(_) => return Ok(culprit.clone()),
                None => {}
            }
        }
        Ok(match (stage, steps.pop()) {
            (Some(Stage::Execution), _) | (_, None) => Culprit::MachineCode(self.device.to_owned()),
            // It did not happen again. It can only have been in a step that changes the IR.
            (_, Some((last, ..))) => last,
        })
    }

    /// Each step that changes the IR, with the level and the lowering that end after it.
    fn steps_to_the_ir(&self) -> Vec<(Culprit, OptLevel, Lowering)> {
        let mut steps = vec![(Culprit::FrontEnd, OptLevel::O0, Lowering::default())];
        if self.compiler == Driver::Clang && self.opt != OptLevel::O0 {
            steps.push((Culprit::Optimizer, self.opt, Lowering::default()));
        }
        if self.finding.stage != Some(Stage::FrontEnd) && !self.lowering.is_vendor() {
            let passes = self.lowering.passes().collect_vec();
            steps.extend(passes.iter().enumerate().map(|(position, pass)| {
                let culprit = Culprit::Pass { name: pass.to_string(), position };
                (culprit, self.opt, passes[..=position].iter().cloned().collect())
            }));
        }
        steps
    }

    /// A rerun goes through the back end too, but what goes wrong there says nothing of the IR.
    fn is_explained_by(&self, found: &Finding) -> bool {
        match self.finding.stage {
            Some(Stage::Execution) => {
                matches!(found.stage, Some(Stage::Reference | Stage::Overlay | Stage::Execution))
            }
            stage => found.stage == stage,
        }
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FrontEnd => write!(out, "the front end or the source"),
            Self::Optimizer => write!(out, "clang's optimiser"),
            Self::Pass { name, .. } => write!(out, "the pass {name}"),
            Self::Layout(lowering) => write!(out, "the LDS layout of {lowering}"),
            Self::BackEnd => write!(out, "the back end"),
            Self::Compiler(compiler) => write!(out, "{}", compiler.tool().name()),
            Self::MachineCode(device) => write!(out, "the back end's code on {device}"),
            Self::Unknown => write!(out, "an unknown stage, since sim cannot run the kernel"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The culprit of a mismatch at `O2` on `emu`, given which reruns give `found`.
    fn culprit(found: &Finding, fails: impl Fn(OptLevel, &str) -> bool) -> String {
        let finding = &Cause::Mismatch.because("").at(Stage::Execution);
        let lowering = &"infer-args+lds-args+optimize".parse().unwrap();
        let case = FailedCase {
            finding,
            compiler: Driver::Clang,
            opt: OptLevel::O2,
            lowering,
            device: "emu",
        };
        let rerun = |opt, lowering: Lowering| {
            Ok::<_, ()>(Vec::from_iter(fails(opt, &lowering.to_string()).then(|| found.clone())))
        };
        case.culprit(rerun).unwrap().to_string()
    }

    #[test]
    fn the_first_step_whose_ir_fails_is_named() {
        let race = &Cause::Race.because("").at(Stage::Execution);
        assert_eq!(culprit(race, |_, _| true), "the front end or the source");
        assert_eq!(culprit(race, |opt, _| opt == OptLevel::O2), "clang's optimiser");
        assert_eq!(culprit(race, |_, passes| passes.contains("lds-args")), "the pass lds-args");
        assert_eq!(culprit(race, |_, _| false), "the back end's code on emu");
    }

    #[test]
    fn a_rerun_that_does_not_run_the_ir_blames_no_step() {
        let crash = &Cause::Crash.because("").at(Stage::BackEnd);
        assert_eq!(culprit(crash, |_, _| true), "the back end's code on emu");
        let unsupported = &Cause::Unsupported.because("").at(Stage::Execution);
        assert_eq!(culprit(unsupported, |_, _| true), Culprit::Unknown.to_string());
    }
}
