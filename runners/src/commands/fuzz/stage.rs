//! Finding the first stage, from source to device, at which a program goes wrong.

use std::fmt;

use itertools::Itertools;
use lowering::{Lowering, OptLevel};
use results::Cause;

use super::plan::Setup;
use super::trial::{Defect, Kind, Trial};
use crate::devices::REFERENCE;
use crate::outcome::Exit;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Stage {
    /// Even the unoptimised IR fails on `sim`, so the generator or `sim` may be at fault too.
    Source,
    /// Clang's optimiser.
    Optimizer,
    Pass(String),
    BackEnd,
    /// The IR is right, and its machine code fails on this device.
    MachineCode(String),
}

impl Stage {
    /// Runs ever more of the pipeline, until a part of it fails.
    pub(super) fn of(defect: &Defect, trial: &Trial<'_>) -> Result<Self, Exit> {
        let passes = defect.lowering.to_string().split('+').map(str::to_owned).collect_vec();
        if matches!(defect.kind, Kind::Unstable | Kind::Wasteful { .. } | Kind::Build(Cause::Lds)) {
            return Ok(Self::Pass(defect.lowering.to_string()));
        }
        let (vendor, opt) = (Lowering::default(), defect.setup.opt);
        let unlowered =
            [(Self::Source, vendor.clone(), OptLevel::O0), (Self::Optimizer, vendor, opt)];
        let lowered = passes.iter().enumerate().filter_map(|(last, pass)| {
            Some((Self::Pass(pass.clone()), passes[..=last].join("+").parse().ok()?, opt))
        });
        for (stage, lowering, opt) in unlowered.into_iter().chain(lowered) {
            let (lowerings, devices) = (vec![lowering], vec![REFERENCE.to_owned()]);
            let verdict = trial.check(&Setup { opt, lowerings, devices, ..defect.setup })?;
            if verdict.defects.iter().any(Defect::is_in_the_ir) {
                return Ok(stage);
            }
        }
        Ok(match (defect.kind, defect.setup.devices.first()) {
            (Kind::Run(_), Some(device)) => Self::MachineCode(device.clone()),
            _ => Self::BackEnd,
        })
    }
}

impl Defect {
    fn is_in_the_ir(&self) -> bool {
        match self.kind {
            Kind::FrontEnd(_) | Kind::Lowering(_) | Kind::Run(_) | Kind::Reference(_) => true,
            Kind::Unstable | Kind::Wasteful { .. } | Kind::Build(_) => false,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source => write!(out, "the unoptimised IR on {REFERENCE}"),
            Self::Optimizer => write!(out, "clang's optimiser"),
            Self::Pass(name) => write!(out, "the pass {name}"),
            Self::BackEnd => write!(out, "the back end"),
            Self::MachineCode(device) => write!(out, "the machine code on {device}"),
        }
    }
}
