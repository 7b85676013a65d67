//! The bugs of compilers that a run lists, and does not fail on.
//!
//! A defect is taken for a known bug only if the program passes when it is run again with that bug
//! worked around. A workaround could hide other bugs too, so it is tried only on a defect that has
//! what the bug needs.

use harness::Form;
use itertools::Itertools;
use lowering::{Driver, Vendor};
use results::{AccessKind, Cause, Finding};

use super::defect::Defect;
use super::trial::Trial;
use crate::commands::culprit::Culprit;
use crate::outcome::Exit;

/// A defect, with what is known of it.
pub(super) struct Evidence<'a> {
    pub trial: &'a Trial<'a>,
    pub defect: &'a Defect,
    pub culprit: &'a Culprit,
}

struct KnownBug {
    /// Its test in the built-in suites, which hold those of LLVM.
    name: &'static str,
    is_possible: fn(&Evidence<'_>) -> Result<bool, Exit>,
    /// The arguments that work around it.
    clang_flags: &'static [&'static str],
    toolchain_flags: &'static [&'static str],
}

const KNOWN_BUGS: &[KnownBug] = &[
    KnownBug {
        name: "field/select-of-stack-addresses",
        is_possible: |it| {
            Ok(it.is_in_amd_code() && selects_by_stack_address(&it.text(Form::Assembly)?))
        },
        clang_flags: &[],
        toolchain_flags: &["-opt-disable=si-fold-operands"],
    },
    KnownBug {
        name: "field/recursive-result",
        is_possible: |it| {
            Ok(it.is_amd() && *it.culprit == Culprit::Optimizer && it.trial.program.is_recursive())
        },
        clang_flags: &["-mllvm", "-amdgpu-attributor-enable=0"],
        toolchain_flags: &[],
    },
    KnownBug {
        name: "field/nv-mask-of-constant",
        is_possible: |it| {
            Ok(!it.is_amd()
                && *it.culprit == Culprit::BackEnd
                && it.text(Form::Ir)?.contains("@llvm.ptrmask"))
        },
        clang_flags: &[],
        toolchain_flags: &["-opt-disable=infer-address-spaces"],
    },
    KnownBug {
        name: "field/nv-byval-traps-rebind",
        is_possible: |it| {
            let is_in_ptx = !it.is_amd() && matches!(it.culprit, Culprit::MachineCode(_));
            let is_stray =
                it.defect.finding().is_some_and(|found| found.cause == Cause::OutOfBounds);
            Ok(is_in_ptx
                && is_stray
                && !it.has_pass(&["full"])
                && it.trial.program.overwrites_a_kernel_argument())
        },
        clang_flags: &[],
        toolchain_flags: &["-opt-disable=infer-address-spaces"],
    },
    KnownBug {
        name: "field/loop-carried-wait",
        is_possible: |it| {
            let is_race = it.defect.finding().is_some_and(is_race_with_lds_store);
            Ok(it.is_in_amd_code() && is_race && !it.has_pass(&["lds-packed", "full"]))
        },
        clang_flags: &[],
        toolchain_flags: &["-mattr=+precise-memory"],
    },
    KnownBug {
        name: "field/separate-storage",
        is_possible: |it| {
            let llvm_merges = it.is_in_amd_code() && !it.has_pass(&["lds-", "full"]);
            Ok(llvm_merges && it.text(Form::Ir)?.contains(r#""separate_storage""#))
        },
        clang_flags: &[],
        toolchain_flags: &["-basic-aa-separate-storage=false"],
    },
    KnownBug {
        name: "field/lost-kernel-id",
        is_possible: |it| {
            let llvm_places = it.is_in_amd_code() && !it.has_pass(&["lds-", "full"]);
            Ok(llvm_places
                && it.trial.program.calls_indirectly()
                && it.text(Form::Assembly)?.contains("lds.offset.table"))
        },
        clang_flags: &["-mllvm", "-amdgpu-attributor-enable=0"],
        toolchain_flags: &[],
    },
    // Having found the function in a copied table, nvcc 13 calls it by name and keeps the prototype.
    KnownBug {
        name: "nvcc/prototype-of-direct-call",
        is_possible: |it| {
            let is_refused = it.defect.finding().is_some_and(|found| found.cause == Cause::Compile);
            Ok(is_refused
                && *it.culprit == Culprit::Compiler(Driver::Nvcc)
                && it.trial.program.calls_indirectly())
        },
        clang_flags: &[],
        toolchain_flags: &["-Xcicc=-O0"],
    },
];

impl Evidence<'_> {
    /// The fewest known bugs that explain the defect. There are none if it is a new one.
    pub(super) fn known_bugs(&self) -> Result<Vec<&'static str>, Exit> {
        let mut suspects = Vec::new();
        for bug in KNOWN_BUGS {
            suspects.extend((bug.is_possible)(self)?.then_some(bug));
        }
        for bugs in suspects.into_iter().powerset().filter(|bugs| !bugs.is_empty()) {
            let mut setup = self.defect.setup.clone();
            setup.clang_flags.extend(bugs.iter().flat_map(|bug| bug.clang_flags));
            setup.toolchain_flags.extend(bugs.iter().flat_map(|bug| bug.toolchain_flags));
            if self.trial.check(&setup)?.has_passed() {
                return Ok(bugs.iter().map(|bug| bug.name).collect());
            }
        }
        Ok(Vec::new())
    }

    fn text(&self, form: Form) -> Result<String, Exit> {
        self.trial.text(self.defect, form)
    }

    /// Whether a pass's name starts with one of these. A pass that steers around a bug has no excuse.
    fn has_pass(&self, starts: &[&str]) -> bool {
        let mut names = self.defect.lowering.passes().map(|pass| pass.to_string());
        names.any(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    fn is_amd(&self) -> bool {
        self.defect.setup.target.vendor() == Vendor::Amd
    }

    fn is_in_amd_code(&self) -> bool {
        self.is_amd() && matches!(self.culprit, Culprit::MachineCode(_))
    }
}

fn is_race_with_lds_store(finding: &Finding) -> bool {
    let stores = finding
        .accesses
        .iter()
        .filter(|it| matches!(it.kind, AccessKind::Write | AccessKind::AtomicWrite));
    let mut instructions = stores.filter_map(|it| it.place.instruction.as_deref());
    finding.cause == Cause::Race && instructions.any(|it| it.starts_with("ds_"))
}

/// Whether an `s_cselect` reads what computing a stack address has left in SCC.
fn selects_by_stack_address(assembly: &str) -> bool {
    let mut is_clobbered = false;
    assembly.lines().any(|line| {
        let words: Vec<_> = line.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        let is_one_of = |starts: &[&str]| {
            words.first().is_some_and(|mnemonic| starts.iter().any(|it| mnemonic.starts_with(it)))
        };
        if is_one_of(&["s_add_i32", "s_add_co_i32", "s_lshr_b32"]) {
            is_clobbered |= matches!(words[..], [_, _, "s32" | "s33", ..]);
        } else if is_one_of(&["s_cmp", "s_bitcmp", "s_and", "s_or", "s_xor", "s_setpc"]) {
            is_clobbered = false;
        }
        is_clobbered && is_one_of(&["s_cselect_b32"])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_between_the_comparison_and_the_select_is_the_bug() {
        let [compare, address, select] =
            ["\ts_cmp_eq_u32 s12, 0", "\ts_add_i32 s1, s32, 4", "\ts_cselect_b32 s0, s0, s1"];
        assert!(selects_by_stack_address(&[compare, address, select].join("\n")));
        assert!(!selects_by_stack_address(&[address, compare, select].join("\n")));
        assert!(!selects_by_stack_address(&[compare, "s_add_i32 s1, s4, 4", select].join("\n")));
    }
}
