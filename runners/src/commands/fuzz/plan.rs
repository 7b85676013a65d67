//! The ways in which each program is compiled and run.

use harness::Selection;
use itertools::{Itertools, iproduct};
use kernels::fuzz::Dice;
use lowering::{Driver, Lowering, OptLevel, PASSES, Target, Vendor};

use super::FuzzArguments;
use super::setup::Setup;
use crate::devices::REFERENCE;
use crate::outcome::Exit;

/// One of each generation whose code differs much.
const USUAL_TARGETS: [&str; 6] = ["gfx90a", "gfx942", "gfx1100", "gfx1201", "sm_80", "sm_90"];
pub(super) const OPTIMIZE: &str = "optimize";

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
            let suits = |&compiler: &Driver| !plan.devices_for(target, compiler).is_empty();
            if arguments.compilers.iter().any(suits) {
                plan.targets.push(target);
            } else if !arguments.targets.is_empty() {
                let (device, compilers) = (&arguments.device, &arguments.compilers);
                let compilers = compilers.iter().map(|it| it.tool().name()).join(" or ");
                return Err(Exit::unusable(match plan.devices_for(target, Driver::Clang)[..] {
                    [] => format!("{device} cannot load {target} code"),
                    _ => format!("{compilers} makes no {target} code that --device {device} runs"),
                }));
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
        let FuzzArguments { targets, lowerings, opts, sample, compilers, .. } = self.arguments;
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
        let setup = |(target, opt, &compiler)| Setup {
            target,
            opt,
            compiler,
            lowerings: match compiler {
                Driver::Clang => lowerings.clone(),
                Driver::Nvcc | Driver::Hipcc => vec![Lowering::default()],
            },
            devices: self.devices_for(target, compiler),
            clang_flags: Vec::new(),
            toolchain_flags: Vec::new(),
        };
        let all = iproduct!(targets, opts.into_iter().unique(), compilers.iter().unique());
        all.map(setup).filter(|setup| !setup.devices.is_empty()).collect()
    }

    /// The IR is run as well as the machine code, because only there has each variable its bounds.
    fn devices_for(&self, target: Target, compiler: Driver) -> Vec<String> {
        let has_ir = match (compiler, target.vendor()) {
            (Driver::Clang, _) => true,
            (Driver::Nvcc, Vendor::Nvidia) | (Driver::Hipcc, Vendor::Amd) => false,
            _ => return Vec::new(),
        };
        let able = self.selection.devices.iter().filter(|device| device.can_load(target));
        let mut names = able.map(|it| it.name.clone()).filter(|name| has_ir || name != REFERENCE);
        match &self.selection.only {
            Some(only) => Vec::from_iter(names.find(|name| name == only)),
            None => has_ir
                .then(|| REFERENCE.to_owned())
                .into_iter()
                .chain(names.next())
                .unique()
                .collect(),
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
