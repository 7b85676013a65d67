//! What LLVM's C API has no call for: changing a signature, copying a function, splitting a block.

use inkwell::llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use rustc_hash::FxHashMap;

use super::builder::UNNAMED;
use super::debug::copy_debug_info;
use super::{
    Block, Builder, Call, Function, Instruction, Linkage, Opcode, Place, Symbol, Type, Value,
};

fn places(parameters: usize) -> impl Iterator<Item = Place> {
    [Place::Function, Place::Return].into_iter().chain((0..parameters).map(Place::Parameter))
}

impl<'m> Function<'m> {
    /// Moves the body, the name and all properties to a new function that takes `parameters`.
    ///
    /// The body still uses the old parameters, and the calls still name the old function: the
    /// caller replaces both before the next sweep frees it.
    pub(crate) fn with_parameters(self, parameters: &[Type<'m>]) -> Self {
        let successor = self.declare_like(parameters);
        // SAFETY: each block leaves one function and enters the other at once.
        unsafe {
            for block in self.blocks().collect::<Vec<_>>() {
                LLVMRemoveBasicBlockFromParent(block.block());
                LLVMAppendExistingBasicBlock(successor.raw, block.block());
            }
            for (kind, node) in self.attachments() {
                LLVMGlobalAddMetadata(successor.raw, kind, node);
            }
            LLVMGlobalClearMetadata(self.raw);
            LLVMSetComdat(successor.raw, LLVMGetComdat(self.raw));
        }
        let name = self.name();
        self.module.retire_symbol(self.0, successor.value());
        successor.set_name(&name);
        successor
    }

    /// Whether a copy of this function would do what the function does.
    pub(crate) fn can_be_copied(self) -> bool {
        let is_unique = |at: Instruction<'m>| {
            let forbids = |call: Call<'m>| call.attributes(Place::Function).has("noduplicate");
            matches!(at.opcode(), Opcode::IndirectBr | Opcode::CallBr)
                || at.as_call().is_some_and(forbids)
        };
        self.is_definitive()
            && !self.is_variadic()
            && !self.is_kernel()
            && !self.instructions().any(is_unique)
    }

    /// An internal copy.
    pub(crate) fn copy(self, name: &str) -> Self {
        let copy = self.declare_like(&self.parameters().map(Value::ty).collect::<Vec<_>>());
        copy.set_linkage(Linkage::Internal);
        copy.set_name(name);
        let mut twins: FxHashMap<_, _> = self.parameters().zip(copy.parameters()).collect();
        let (mut blocks, mut copied) = (FxHashMap::default(), Vec::new());
        for old in self.blocks() {
            // SAFETY: the copy is a function of this context.
            let raw =
                unsafe { LLVMAppendBasicBlockInContext(self.module.context(), copy.raw, UNNAMED) };
            let block = Block::new(self.module, raw);
            let builder = Builder::at_end(block);
            twins.insert(old.value(), block.value());
            blocks.insert(old, block);
            for old in old.instructions() {
                // A phi's blocks cannot be replaced, so it is built anew.
                let new = if old.opcode() == Opcode::Phi {
                    Builder::phi(block, old.ty())
                } else {
                    builder.duplicate(old)
                };
                new.remove_metadata("DIAssignID");
                twins.insert(old.value(), new.value());
                copied.push((old, new));
            }
        }
        let twin = |value| twins.get(&value).copied().unwrap_or(value);
        for &(old, new) in &copied {
            new.operands().enumerate().for_each(|(at, operand)| new.set_operand(at, twin(operand)));
            old.incoming()
                .into_iter()
                .for_each(|(value, from)| new.add_incoming(twin(value), blocks[&from]));
        }
        copy_debug_info(self, copy, &copied, twin);
        copy
    }

    /// An unnamed function without a body, with this one's attributes and properties.
    fn declare_like(self, parameters: &[Type<'m>]) -> Self {
        let (old, ty) = (self.raw, self.return_type().function(parameters));
        // SAFETY: both values are functions of this module.
        let new = unsafe {
            let new = LLVMAddFunction(self.module.raw, UNNAMED, ty.raw);
            LLVMSetLinkage(new, self.linkage());
            LLVMSetVisibility(new, LLVMGetVisibility(old));
            LLVMSetUnnamedAddress(new, LLVMGetUnnamedAddress(old));
            LLVMSetFunctionCallConv(new, LLVMGetFunctionCallConv(old));
            LLVMSetAlignment(new, LLVMGetAlignment(old));
            if !LLVMGetSection(old).is_null() {
                LLVMSetSection(new, LLVMGetSection(old));
            }
            if LLVMHasPersonalityFn(old) != 0 {
                LLVMSetPersonalityFn(new, LLVMGetPersonalityFn(old));
            }
            Self(Symbol(self.module.value(new)))
        };
        for place in places(self.parameters().len()) {
            self.attributes(place).copy_to(new.attributes(place));
        }
        for (old, new) in self.parameters().zip(new.parameters()) {
            let name = old.name();
            new.set_name(&name);
        }
        new
    }
}

impl<'m> Call<'m> {
    /// Replaces this plain call by one of `callee`, keeping everything else about it.
    pub(crate) fn redirect(self, callee: Function<'m>, arguments: &[Value<'m>]) -> Self {
        assert!(self.is_rewritable());
        // SAFETY: both values are plain calls. The new one copies the bundles before they are freed.
        let new = unsafe {
            let mut bundles: Vec<_> = (0..LLVMGetNumOperandBundles(self.raw))
                .map(|at| LLVMGetOperandBundleAtIndex(self.raw, at))
                .collect();
            let new = Builder::before(self.0).call(callee, arguments, &mut bundles);
            bundles.into_iter().for_each(|bundle| LLVMDisposeOperandBundle(bundle));
            LLVMSetInstructionCallConv(new.raw, LLVMGetInstructionCallConv(self.raw));
            LLVMSetTailCallKind(new.raw, LLVMGetTailCallKind(self.raw));
            if LLVMCanValueUseFastMathFlags(self.raw) != 0 {
                LLVMSetFastMathFlags(new.raw, LLVMGetFastMathFlags(self.raw));
            }
            new
        };
        for place in places(self.arguments().len()) {
            self.attributes(place).copy_to(new.attributes(place));
        }
        self.copy_metadata_to(new.0);
        let name = self.name();
        self.replace_uses(new.value());
        self.retire();
        new.set_name(&name);
        new
    }
}

impl<'m> Instruction<'m> {
    /// Moves all that is before this instruction to a new block, which it returns without a
    /// terminator. What branched to this block now branches to that one.
    pub(crate) fn split_block(self) -> Block<'m> {
        let (rest, head) = (self.block(), self.block().insert_before(""));
        for branch in rest.users().into_iter().filter_map(Value::as_instruction) {
            let edges =
                branch.operands().enumerate().filter(|&(_, operand)| operand == rest.value());
            edges.for_each(|(at, _)| branch.set_operand(at, head.value()));
        }
        let (builder, earlier) = (
            Builder::at_end(head),
            rest.instructions().take_while(|&at| at != self).collect::<Vec<_>>(),
        );
        earlier.into_iter().for_each(|instruction| builder.take(instruction));
        head
    }

    fn copy_metadata_to(self, other: Self) {
        let mut count = 0;
        // SAFETY: the entries are read within their count, then freed.
        unsafe {
            let entries = LLVMInstructionGetAllMetadataOtherThanDebugLoc(self.raw, &mut count);
            for at in 0..count as u32 {
                let node = LLVMMetadataAsValue(
                    self.module.context(),
                    LLVMValueMetadataEntriesGetMetadata(entries, at),
                );
                LLVMSetMetadata(other.raw, LLVMValueMetadataEntriesGetKind(entries, at), node);
            }
            LLVMDisposeValueMetadataEntries(entries);
            LLVMInstructionSetDebugLoc(other.raw, LLVMInstructionGetDebugLoc(self.raw));
        }
    }
}
