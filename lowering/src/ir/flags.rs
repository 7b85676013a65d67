//! The flags and tags that narrow what an instruction promises.

use inkwell::llvm_sys::core::*;

use super::{Instruction, Opcode, Space, Value};

impl<'m> Instruction<'m> {
    /// Whether an `add`, a `sub` or a `mul` has `nsw`, and whether it has `nuw`.
    pub fn wrap_flags(self) -> [bool; 2] {
        let can_wrap = matches!(self.opcode(), Opcode::Add | Opcode::Sub | Opcode::Mul);
        // SAFETY: the opcode is checked first.
        [LLVMGetNSW, LLVMGetNUW].map(|flag| can_wrap && unsafe { flag(self.raw) } != 0)
    }

    /// The address spaces that AMDGPU's tags limit a fence to; empty if it has none.
    pub fn tagged_spaces(self) -> Vec<Space> {
        let kind = self.module.metadata_kind("mmra");
        // SAFETY: the value is an instruction.
        let node = self.module.optional(unsafe { LLVMGetMetadata(self.raw, kind) });
        // The node is one pair of strings, or a list of pairs.
        let pairs =
            node.into_iter().flat_map(|node| [node].into_iter().chain(node.metadata_operands()));
        let space = |pair: Value<'m>| {
            let strings: Vec<_> = pair.metadata_operands().iter().map(Value::to_string).collect();
            match strings.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["!\"amdgpu-synchronize-as\"", "!\"local\""] => Some(Space::LDS),
                ["!\"amdgpu-synchronize-as\"", "!\"global\""] => Some(Space::GLOBAL),
                _ => None,
            }
        };
        pairs.filter_map(space).collect()
    }
}

impl Value<'_> {
    /// Whether it is a `getelementptr inbounds`.
    pub fn is_in_bounds(self) -> bool {
        // SAFETY: the opcode is checked first.
        self.operation() == Some(Opcode::GetElementPtr) && unsafe { LLVMIsInBounds(self.raw) } != 0
    }
}
