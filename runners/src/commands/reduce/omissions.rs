//! What IR must say for a compiler to respect its barriers, and what `sim` runs well without.
//!
//! A compiler may rightly break IR that leaves these out, so shrinking must not take them away.

use lowering::ir::{Function, Instruction, Module, Opcode, Place};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Omissions {
    /// The functions that call a convergent one, and are not marked as convergent themselves.
    convergence: usize,
    /// The sides of AMD's barriers that have no fence.
    fences: usize,
}

impl Omissions {
    /// `None` for IR that our LLVM cannot read.
    pub(super) fn in_ir(ir: &str) -> Option<Self> {
        let module = Module::parse(ir.as_bytes(), "candidate").ok()?;
        let unmarked = module.functions().filter(|&it| !it.is_kernel() && !is_convergent(it));
        let convergence =
            unmarked.filter(|it| it.instructions().filter_map(callee).any(is_convergent)).count();
        let is_barrier =
            |it: Function<'_>| it.intrinsic_name().is_some_and(|it| it == "amdgcn.s.barrier");
        let barriers = module.instructions().filter(|&it| callee(it).is_some_and(is_barrier));
        let sides = barriers.flat_map(|barrier| [barrier.previous(), barrier.next()]);
        let fences =
            sides.filter(|side| side.is_none_or(|it| it.opcode() != Opcode::Fence)).count();
        Some(Self { convergence, fences })
    }

    pub(super) fn are_within(self, allowed: Self) -> bool {
        self.convergence <= allowed.convergence && self.fences <= allowed.fences
    }
}

fn callee(instruction: Instruction<'_>) -> Option<Function<'_>> {
    instruction.as_call()?.target()
}

fn is_convergent(function: Function<'_>) -> bool {
    function.attributes(Place::Function).has("convergent")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_fence_or_attribute_is_one_more_omission() {
        let whole = "define void @sync() convergent {\n fence release\n \
                     call void @llvm.amdgcn.s.barrier()\n fence acquire\n ret void\n}";
        let allowed = Omissions::in_ir(whole).unwrap();
        assert_eq!(allowed, Omissions { convergence: 0, fences: 0 });
        for part in ["convergent", "fence release", "fence acquire"] {
            assert!(
                !Omissions::in_ir(&whole.replace(part, "")).unwrap().are_within(allowed),
                "{part}"
            );
        }
    }
}
