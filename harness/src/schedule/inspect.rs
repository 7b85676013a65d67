//! The checks on a case's machine code: its LDS bytes, its other resources and its instructions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;

use itertools::Itertools;
use lowering::{Artifact, Language, LdsUsage, Vendor, function_listing, source_name};
use results::{CaseResult, Cause, Finding, Lds, LdsVariable, Resources, Stage};
use wildmatch::WildMatch;

use super::verdict::Findings;
use crate::program::Step;
use crate::suite::{BoundRule, CodeRule, Facts, Figure, Variant};

/// The workgroup for which occupancy is given, where a test launches none.
const USUAL_THREADS: u64 = 256;

pub(super) struct Inspection<'a> {
    variant: &'a Variant,
    artifact: &'a Artifact,
    /// The symbols of the kernels under test.
    pub kernels: Vec<String>,
    /// What the driver has said of each kernel, once a GPU has loaded it.
    pub driver_lds: BTreeMap<String, u64>,
    /// The most dynamic LDS that a whole program has launched each kernel with.
    pub dynamic_lds: BTreeMap<String, u32>,
}

impl<'a> Inspection<'a> {
    pub(super) fn new(variant: &'a Variant, artifact: &'a Artifact) -> Result<Self, Finding> {
        let misfit = |why| Cause::Compile.because(why).at(Stage::FrontEnd);
        let needs_no_kernel =
            variant.whole.is_some() && variant.bounds.is_empty() && variant.code.is_empty();
        match variant.kernels(&artifact.interface) {
            Ok(kernels) if !kernels.is_empty() || needs_no_kernel => {
                let (driver_lds, dynamic_lds) = Default::default();
                Ok(Self { variant, artifact, kernels, driver_lds, dynamic_lds })
            }
            Ok(_) => Err(misfit("the module has no kernel".to_owned())),
            Err(problem) => Err(misfit(problem.message)),
        }
    }

    /// Fails if a launch needs more LDS than the target has, which no device should be left to find.
    pub(super) fn fit_in_lds(&self) -> Result<(), Finding> {
        let (target, limit) = (self.artifact.target, self.artifact.target.lds_limit());
        self.kernels.iter().try_for_each(|kernel| match (self.bytes(kernel).unwrap_or(0), self.dynamic_bytes(kernel)) {
            (fixed, dynamic) if fixed + dynamic > limit => {
                Err(lds_failure(kernel, format!("needs {fixed} static and {dynamic} dynamic bytes of LDS, and {target} has {limit}")))
            }
            _ => Ok(()),
        })
    }

    /// Applies the rules that match, and records the LDS of the largest kernel.
    pub(super) fn conclude(
        &self,
        facts: &Facts<'_>,
        result: &mut CaseResult,
        findings: &mut Findings,
    ) {
        let Some(largest) = self.kernels.iter().rev().max_by_key(|kernel| self.bytes(kernel))
        else {
            return;
        };
        result.lds = self.record(largest);
        findings.certain.extend(self.kernels.iter().filter_map(|kernel| self.disagreement(kernel)));
        result.resources = self.resources();
        for rule in self.variant.bounds.iter().filter(|rule| rule.when.matches(facts)) {
            let named = rule
                .kernel
                .as_ref()
                .and_then(|(name, _)| self.artifact.interface.kernel(name).ok());
            let found = match named {
                Some(signature) => {
                    self.figure(&signature.symbol, rule.figure).map(|it| (it, &signature.symbol))
                }
                None => self.worst(rule.figure),
            };
            match found {
                Some((value, kernel)) => findings.certain.extend(broken_bound(rule, kernel, value)),
                None => {
                    findings.skip = Some(
                        "the test's bounds need ptxas, which `scripts/setup` installs".to_owned(),
                    )
                }
            }
        }
        for rule in self.variant.code.iter().filter(|rule| rule.when.matches(facts)) {
            let Some(assembly) = self.assembly() else {
                let why = "the `code` rules need assembly, and this case has only a code object";
                findings.skip = Some(why.to_owned());
                continue;
            };
            let broken = broken_code_rule(rule, &assembly);
            findings.certain.extend(broken.map(|why| {
                Cause::Code.because(format!("`{}` {why}", rule.function)).at(Stage::Inspection)
            }));
        }
    }

    fn assembly(&self) -> Option<Cow<'_, str>> {
        match &self.variant.source {
            source if source.language() == Ok(Language::Assembly) => {
                fs::read_to_string(&source.path).ok().map(Cow::from)
            }
            _ => self.artifact.assembly.as_ref().map(Cow::from),
        }
    }

    fn usage(&self, kernel: &str) -> LdsUsage {
        self.artifact.lds.get(kernel).copied().unwrap_or(LdsUsage::UNKNOWN)
    }

    fn bytes(&self, kernel: &str) -> Option<u64> {
        self.usage(kernel).reported.or_else(|| self.driver_lds.get(kernel).copied())
    }

    fn figure(&self, kernel: &str, figure: Figure) -> Option<u64> {
        let resources = self.artifact.resources.get(kernel);
        match figure {
            Figure::Lds => self.bytes(kernel),
            Figure::Registers => Some(resources?.registers),
            Figure::ScalarRegisters => Some(resources?.scalar_registers.unwrap_or(0)),
            Figure::Spills => Some(resources?.spills),
            Figure::Stack => Some(resources?.stack),
            Figure::Occupancy => {
                let (resources, lds) = (resources?, self.bytes(kernel)?);
                let fit = |threads, dynamic| {
                    self.artifact.target.occupancy(resources, threads, lds + dynamic)
                };
                let threads =
                    |step: &Step| step.block.iter().map(|&side| u64::from(side)).product();
                let launches =
                    self.launches(kernel).map(|step| fit(threads(step), step.dynamic_lds.into()));
                Some(
                    launches
                        .min()
                        .unwrap_or_else(|| fit(USUAL_THREADS, self.dynamic_bytes(kernel))),
                )
            }
        }
    }

    /// The figure of the kernel that does worst by it, and that kernel.
    fn worst(&self, figure: Figure) -> Option<(u64, &String)> {
        let all =
            self.kernels.iter().filter_map(|kernel| Some((self.figure(kernel, figure)?, kernel)));
        match figure {
            Figure::Occupancy => all.min_by_key(|&(value, _)| value),
            _ => all.rev().max_by_key(|&(value, _)| value),
        }
    }

    fn resources(&self) -> Option<Resources> {
        let worst = |figure| Some(self.worst(figure)?.0);
        let is_amd = self.artifact.target.vendor() == Vendor::Amd;
        Some(Resources {
            registers: worst(Figure::Registers)?,
            scalar_registers: worst(Figure::ScalarRegisters).filter(|_| is_amd),
            spills: worst(Figure::Spills)?,
            stack: worst(Figure::Stack)?,
        })
    }

    /// The kernel's launches, but for those that repeat an earlier one's sizes.
    fn launches(&self, kernel: &str) -> impl Iterator<Item = &Step> {
        let steps = self.variant.program.steps.iter();
        steps.unique_by(|step| (&step.kernel, step.block, step.dynamic_lds)).filter(move |step| {
            self.artifact.interface.kernel(&step.kernel).is_ok_and(|found| found.symbol == kernel)
        })
    }

    fn dynamic_bytes(&self, kernel: &str) -> u64 {
        let own = self.launches(kernel).map(|step| step.dynamic_lds);
        own.chain(self.dynamic_lds.get(kernel).copied()).max().unwrap_or(0).into()
    }

    fn disagreement(&self, kernel: &str) -> Option<Finding> {
        let LdsUsage { planned, reported, agrees } = self.usage(kernel);
        let (reported, driver) = (reported?, self.driver_lds.get(kernel).copied());
        let why = match driver.filter(|&driver| driver != reported) {
            Some(driver) => format!(
                "takes {reported} bytes of LDS by its machine code, but {driver} by the driver"
            ),
            None if agrees => return None,
            None => format!(
                "takes {reported} bytes of LDS, but the lowering planned {}",
                planned.unwrap_or(0)
            ),
        };
        Some(lds_failure(kernel, why))
    }

    fn record(&self, kernel: &str) -> Lds {
        let LdsUsage { planned, reported, .. } = self.usage(kernel);
        let variables = self
            .artifact
            .plan
            .iter()
            .filter_map(|plan| plan.get(kernel))
            .flat_map(|plan| &plan.variables);
        Lds {
            planned,
            reported,
            driver: self.driver_lds.get(kernel).copied(),
            occupancy: self.worst(Figure::Occupancy).map(|(workgroups, _)| workgroups),
            layout: variables
                .map(|each| LdsVariable {
                    name: each.name.clone(),
                    offset: each.offset,
                    size: each.size,
                })
                .collect(),
        }
    }
}

fn lds_failure(kernel: &str, why: String) -> Finding {
    Cause::Lds.because(format!("`{}` {why}", source_name(kernel))).at(Stage::Inspection)
}

fn broken_bound(rule: &BoundRule, kernel: &str, value: u64) -> Option<Finding> {
    let wanted = match (*rule.allowed.start(), *rule.allowed.end()) {
        _ if rule.allowed.contains(&value) => return None,
        (least, most) if least == most => format!("exactly {least}"),
        (least, _) if value < least => format!("at least {least}"),
        (_, most) => format!("at most {most}"),
    };
    let (cause, has) = match rule.figure {
        Figure::Lds => (Cause::Lds, format!("takes {value} bytes of LDS")),
        Figure::Registers => (Cause::Resources, format!("takes {value} registers")),
        Figure::ScalarRegisters => (Cause::Resources, format!("takes {value} scalar registers")),
        Figure::Spills => (Cause::Resources, format!("has {value} spills")),
        Figure::Stack => (Cause::Resources, format!("takes {value} bytes of stack")),
        Figure::Occupancy => {
            (Cause::Resources, format!("fits {value} workgroups in a compute unit"))
        }
    };
    let why = format!("`{}` {has}, and the suite wants {wanted}", source_name(kernel));
    Some(cause.because(why).at(Stage::Inspection))
}

fn broken_code_rule(rule: &CodeRule, assembly: &str) -> Option<String> {
    let Some(listing) = function_listing(assembly, &rule.function) else {
        return Some("is not in the machine code: it is misspelt, or was inlined".to_owned());
    };
    // A PTX instruction may start with a predicate.
    let mnemonic = |line: &'_ str| {
        line.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default().to_owned()
    };
    let matching = |pattern: &str| {
        let glob = WildMatch::new_case_insensitive(&format!("{pattern}*"));
        listing.iter().find(|line| spellings(&mnemonic(line)).any(|it| glob.matches(&it)))
    };
    if let Some(missing) = rule.require.iter().find(|pattern| matching(pattern).is_none()) {
        return Some(format!(
            "has no `{missing}` instruction; it has {}",
            listing.iter().map(|line| mnemonic(line)).unique().take(40).join(" ")
        ));
    }
    let (pattern, line) =
        rule.forbid.iter().find_map(|pattern| Some((pattern, matching(pattern)?)))?;
    Some(format!(
        "must have no `{pattern}` instruction, but has `{}`",
        line.split_whitespace().join(" ")
    ))
}

/// AMD renamed its LDS accesses in gfx11. A `forbid` of the other name would always hold.
fn spellings(mnemonic: &str) -> impl Iterator<Item = String> {
    let renamed = [("ds_read", "ds_load"), ("ds_write", "ds_store")].into_iter();
    let others = renamed.flat_map(|(old, new)| [(old, new), (new, old)]);
    let others =
        others.filter_map(|(own, other)| Some(other.to_owned() + mnemonic.strip_prefix(own)?));
    others.chain([mnemonic.to_owned()])
}
