//! What the vendors' tools are known to do, which a run lists but does not fail on.
//!
//! Each is told by a mark of its own. Another bug with the same mark is listed under its name too.

use lowering::Vendor;

use super::finding::Finding;
use super::plan::Setup;
use super::stage::Stage;
use super::trial::{Kind, Trial};
use crate::outcome::Exit;

/// What this finding is known as. A bug of LLVM goes by its test in the `field` suite.
pub(super) fn known_bug(
    finding: &Finding,
    trial: &Trial<'_>,
) -> Result<Option<&'static str>, Exit> {
    let is_nvidia = finding.defect.setup.target.vendor() == Vendor::Nvidia;
    Ok(match (&finding.stage, finding.defect.kind) {
        (Stage::MachineCode(_), _)
            if selects_by_stack_address(&trial.assembly(&finding.defect)?) =>
        {
            Some("known bug field/select-of-stack-addresses")
        }
        (Stage::Optimizer, Kind::Run(_))
            if !is_nvidia && is_right_without_attributor(finding, trial)? =>
        {
            Some("known bug field/recursive-result")
        }
        // It folds away an address that is only compared, and cannot drop a part of our one block.
        (_, Kind::Wasteful { has_lost_variables: true }) if is_nvidia => {
            Some("ptxas dropped a variable under vendor")
        }
        _ => None,
    })
}

fn is_right_without_attributor(finding: &Finding, trial: &Trial<'_>) -> Result<bool, Exit> {
    let flags = "-mllvm -amdgpu-attributor-enable=0";
    Ok(trial.check(&Setup { flags, ..finding.defect.setup.clone() })?.defects.is_empty())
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
