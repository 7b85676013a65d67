//! Changing a signature, which LLVM can do only by making a new function and new calls.

use inkwell::llvm_sys::comdat::{LLVMGetComdat, LLVMSetComdat};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};

use super::builder::UNNAMED;
use super::{Builder, Call, Function, Instruction, Place, Symbol, Type, Value};

fn places(parameters: usize) -> impl Iterator<Item = Place> {
    [Place::Function, Place::Return].into_iter().chain((0..parameters).map(Place::Parameter))
}

impl<'m> Function<'m> {
    /// Moves the body, the name and all properties to a new function that takes `parameters`.
    ///
    /// The body still uses the old parameters, and the calls still name the old function: the
    /// caller replaces both before the next sweep frees it.
    pub fn with_parameters(self, parameters: &[Type<'m>]) -> Self {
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
    pub fn redirect(self, callee: Function<'m>, arguments: &[Value<'m>]) -> Self {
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

impl Instruction<'_> {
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
