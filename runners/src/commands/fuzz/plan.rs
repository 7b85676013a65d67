//! The ways in which each program is compiled and run.

use device::DeviceInfo;
use harness::Selection;
use itertools::{Itertools, iproduct};
use kernels::fuzz::Dice;
use lowering::{Lowering, OptLevel, PASSES, Target};

use super::FuzzArguments;
use crate::devices::REFERENCE;
use crate::outcome::Exit;

/// One of each generation whose code differs much.
const USUAL_TARGETS: [&str; 6] = ["gfx90a", "gfx942", "gfx1100", "gfx1201", "sm_80", "sm_90"];
pub(super) const OPTIMIZE: &str = "optimize";

/// One run of the front end, and what is done with its output.
#[derive(Clone)]
pub(super) struct Setup {
    pub target: Target,
    pub opt: OptLevel,
    /// More arguments for clang.
    pub flags: &'static str,
    pub lowerings: Vec<Lowering>,
    /// The names of the devices.
    pub devices: Vec<String>,
}

pub(super) struct Plan<'a> {
    arguments: &'a FuzzArguments,
    selection: &'a Selection,
    /// The targets that were asked for, or else those to draw from.
    targets: Vec<Target>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        arguments: &'a FuzzArguments,
        selection: &'a Selection,
    ) -> Result<Self, Exit> {
        let choices = match &arguments.targets[..] {
            [] => USUAL_TARGETS.iter().chain(&["native"]).flat_map(|name| name.parse()).collect(),
            named => named.to_vec(),
        };
        let targets = choices.into_iter().flat_map(|choice| selection.resolve(choice)).unique();
        let mut plan = Self { arguments, selection, targets: Vec::new() };
        for target in targets {
            if !plan.devices_for(target).is_empty() {
                plan.targets.push(target);
            } else if !arguments.targets.is_empty() {
                return Err(Exit::unusable(format!(
                    "{} cannot load {target} code",
                    arguments.device
                )));
            }
        }
        if plan.targets.is_empty() {
            return Err(Exit::unusable(
                "there is no target to run: `wavecheck devices` shows the GPUs",
            ));
        }
        Ok(plan)
    }

    pub(super) fn setups(&self, dice: &mut Dice) -> Vec<Setup> {
        use OptLevel::{O0, O1, O2, O3};
        let FuzzArguments { targets, lowerings, opts, sample, .. } = self.arguments;
        let (target, opt) = (dice.pick(self.targets.clone()), dice.among([O0, O0, O1, O2, O2, O3]));
        let targets =
            if targets.is_empty() { Vec::from_iter(target) } else { self.targets.clone() };
        let opts = if opts.is_empty() { vec![opt] } else { opts.clone() };
        let mut lowerings = match &lowerings[..] {
            [] => each_pass_and_a_chain(dice),
            named => named.iter().unique().cloned().collect(),
        };
        while sample.is_some_and(|sample| lowerings.len() > sample.get()) {
            lowerings.remove(dice.below(lowerings.len()));
        }
        let setup = |(target, opt)| Setup {
            target,
            opt,
            flags: "",
            lowerings: lowerings.clone(),
            devices: self.devices_for(target),
        };
        iproduct!(targets, opts.into_iter().unique()).map(setup).collect()
    }

    /// The IR is run as well as the machine code, because only there are races and overruns seen.
    fn devices_for(&self, target: Target) -> Vec<String> {
        let able = self.selection.devices.iter().filter(|device| device.targets.contains(&target));
        let mut names = able.map(|DeviceInfo { name, .. }| name.clone());
        match &self.selection.only {
            Some(only) => Vec::from_iter(names.find(|name| name == only)),
            None => [REFERENCE.to_owned()].into_iter().chain(names.next()).unique().collect(),
        }
    }
}

/// The chain shows that passes work on each other's output, and that it survives `optimize`.
fn each_pass_and_a_chain(dice: &mut Dice) -> Vec<Lowering> {
    let passes =
        PASSES.iter().map(|pass| pass.name()).filter(|&name| name != OPTIMIZE).collect_vec();
    let vendor = Lowering::default().to_string();
    let mut chain = passes.iter().copied().filter(|&name| name != vendor).collect_vec();
    dice.shuffle(&mut chain);
    chain.truncate(1 + dice.below(3));
    chain.push(OPTIMIZE);
    passes.into_iter().chain([chain.join("+").as_str()]).flat_map(str::parse).collect()
}
