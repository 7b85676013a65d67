//! Instructions, and the details that only some opcodes have.

use std::{fmt, ptr, slice};

use inkwell::llvm_sys::LLVMTailCallKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;

use super::module::borrowed_text;
use super::value::handle;
use super::{
    AtomicOrdering, AtomicRMWBinOp, Attributes, Block, FloatPredicate, Function, IntPredicate,
    Opcode, Place, Type, Value,
};

handle! {
    /// An instruction.
    Instruction: Value
}

handle! {
    /// A `call`, `invoke` or `callbr`.
    Call: Instruction
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

/// The threads that an atomic operation or a fence synchronises with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum SyncScope {
    Thread,
    Wave,
    Workgroup,
    Device,
}

impl<'m> Instruction<'m> {
    /// What the instruction does.
    pub fn opcode(self) -> Opcode {
        // SAFETY: the value is an instruction.
        unsafe { LLVMGetInstructionOpcode(self.raw) }.into()
    }

    /// The block that holds the instruction. Panics after `retire`.
    pub fn block(self) -> Block<'m> {
        // SAFETY: the value is an instruction.
        let raw = unsafe { LLVMGetInstructionParent(self.raw) };
        assert!(!raw.is_null(), "the instruction was retired");
        Block::new(self.module, raw)
    }

    /// The function that holds the instruction.
    pub fn function(self) -> Function<'m> {
        // SAFETY: a block that has instructions is in a function.
        let raw = unsafe { LLVMGetBasicBlockParent(self.block().block()) };
        Function(super::Symbol(self.module.value(raw)))
    }

    /// The next instruction of the block.
    pub fn next(self) -> Option<Self> {
        // SAFETY: an instruction that is in a block has a place in its list.
        let raw = (!self.is_retired()).then(|| unsafe { LLVMGetNextInstruction(self.raw) })?;
        self.module.optional(raw).map(Self)
    }

    /// The previous instruction of the block.
    pub fn previous(self) -> Option<Self> {
        // SAFETY: an instruction that is in a block has a place in its list.
        let raw = (!self.is_retired()).then(|| unsafe { LLVMGetPreviousInstruction(self.raw) })?;
        self.module.optional(raw).map(Self)
    }

    /// Replaces one operand.
    pub(crate) fn set_operand(self, index: usize, value: Value<'m>) {
        assert!(index < self.operands().len());
        // SAFETY: the index was checked above.
        unsafe { LLVMSetOperand(self.raw, index as u32, value.raw) }
    }

    /// Takes the instruction out of its block. Any remaining use becomes poison.
    pub(crate) fn retire(self) {
        if self.is_retired() {
            return;
        }
        if !self.users().is_empty() {
            self.replace_uses(self.ty().poison());
        }
        for (index, operand) in self.operands().enumerate() {
            if operand.kind() != super::ValueKind::Other {
                self.set_operand(index, operand.ty().poison());
            }
        }
        // SAFETY: the instruction is in a block, and the module frees it later.
        unsafe { LLVMInstructionRemoveFromParent(self.raw) };
        self.module.retire_instruction(self);
    }

    /// Whether the instruction has left its block.
    pub(crate) fn is_retired(self) -> bool {
        // SAFETY: the value is an instruction.
        unsafe { LLVMGetInstructionParent(self.raw).is_null() }
    }

    /// Whether metadata of that kind is attached.
    pub(crate) fn has_metadata(self, kind: &str) -> bool {
        // SAFETY: the value is an instruction.
        unsafe { !LLVMGetMetadata(self.raw, self.module.metadata_kind(kind)).is_null() }
    }

    /// Drops attached metadata, named as after the `!`.
    pub(crate) fn remove_metadata(self, kind: &str) {
        // SAFETY: a null node clears the attachment.
        unsafe { LLVMSetMetadata(self.raw, self.module.metadata_kind(kind), ptr::null_mut()) }
    }

    /// The source line, followed by those of the calls through which it was inlined.
    pub fn source_lines(self) -> Vec<SourceLine> {
        let mut lines = Vec::new();
        // SAFETY: each accessor gets a non-null node of the kind that the verifier demands there.
        unsafe {
            let mut location = LLVMInstructionGetDebugLoc(self.raw);
            while !location.is_null() {
                let (file, mut len) = (LLVMDIScopeGetFile(LLVMDILocationGetScope(location)), 0);
                let line = LLVMDILocationGetLine(location);
                if !file.is_null() && line != 0 {
                    lines.push(SourceLine {
                        file: borrowed_text(LLVMDIFileGetFilename(file, &mut len), len as usize),
                        line,
                    });
                }
                location = LLVMDILocationGetInlinedAt(location);
            }
        }
        lines
    }

    /// Which operand is the address, for a load, a store or an atomic operation.
    pub fn address_operand(self) -> Option<usize> {
        match self.opcode() {
            Opcode::Load | Opcode::AtomicRMW | Opcode::AtomicCmpXchg => Some(0),
            Opcode::Store => Some(1),
            _ => None,
        }
    }

    /// The alignment of an `alloca` or a memory access; otherwise 1.
    pub fn alignment(self) -> u64 {
        let has_one = self.address_operand().is_some() || self.opcode() == Opcode::Alloca;
        // SAFETY: the opcode was checked above.
        if has_one { unsafe { LLVMGetAlignment(self.raw) }.into() } else { 1 }
    }

    /// Whether this is a volatile access.
    pub fn is_volatile(self) -> bool {
        // SAFETY: only a memory access is asked.
        self.address_operand().is_some() && unsafe { LLVMGetVolatile(self.raw) != 0 }
    }

    /// The ordering and scope of an atomic access or a fence. For `cmpxchg`, those of a success.
    pub fn atomicity(self) -> Option<(AtomicOrdering, SyncScope)> {
        const NARROW_SCOPES: [(&str, SyncScope); 7] = [
            ("singlethread", SyncScope::Thread),
            ("singlethread-one-as", SyncScope::Thread),
            ("wavefront", SyncScope::Wave),
            ("wavefront-one-as", SyncScope::Wave),
            ("workgroup", SyncScope::Workgroup),
            ("workgroup-one-as", SyncScope::Workgroup),
            ("block", SyncScope::Workgroup),
        ];
        // SAFETY: only an atomic instruction is asked, each with the accessor for its opcode.
        unsafe {
            if LLVMIsAtomic(self.raw) == 0 {
                return None;
            }
            let ordering = match self.opcode() {
                Opcode::AtomicCmpXchg => LLVMGetCmpXchgSuccessOrdering(self.raw),
                _ => LLVMGetOrdering(self.raw),
            };
            let id = LLVMGetAtomicSyncScopeID(self.raw);
            let is_named = |name: &str| {
                LLVMGetSyncScopeID(self.module.context(), name.as_ptr().cast(), name.len()) == id
            };
            let narrow = NARROW_SCOPES.into_iter().find(|(name, _)| is_named(name));
            Some((ordering.into(), narrow.map_or(SyncScope::Device, |(_, scope)| scope)))
        }
    }

    /// The ordering of a fence that covers LDS for at least the workgroup.
    pub(crate) fn lds_fence(self) -> Option<AtomicOrdering> {
        let (ordering, _) = self.atomicity().filter(|_| self.opcode() == Opcode::Fence)?;
        // SAFETY: the instruction is a fence, and the names' lengths are passed.
        unsafe {
            let id = LLVMGetAtomicSyncScopeID(self.raw);
            let is_named = |name: &str| {
                LLVMGetSyncScopeID(self.module.context(), name.as_ptr().cast(), name.len()) == id
            };
            // `!mmra` and the `one-as` scopes can limit a fence to global memory.
            let tags =
                self.module.optional(LLVMGetMetadata(self.raw, self.module.metadata_kind("mmra")));
            let names_lds = |tag: &Value<'m>| tag.to_string().contains("!\"local\"");
            let is_limited =
                tags.is_some_and(|tags| !tags.metadata_operands().iter().any(names_lds));
            (!is_limited && ["workgroup", "cluster", "agent", ""].into_iter().any(is_named))
                .then_some(ordering)
        }
    }

    /// What an `atomicrmw` does.
    pub fn atomic_operation(self) -> Option<AtomicRMWBinOp> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::AtomicRMW)
            .then(|| unsafe { LLVMGetAtomicRMWBinOp(self.raw) }.into())
    }

    /// What an `icmp` asks.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::ICmp).then(|| unsafe { LLVMGetICmpPredicate(self.raw) }.into())
    }

    /// What an `fcmp` asks.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::FCmp).then(|| unsafe { LLVMGetFCmpPredicate(self.raw) }.into())
    }

    /// The element type of an `alloca`.
    pub fn allocated_type(self) -> Option<Type<'m>> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::Alloca)
            .then(|| self.module.ty(unsafe { LLVMGetAllocatedType(self.raw) }))
    }

    /// The values of a `phi`, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value<'m>, Block<'m>)> {
        if self.opcode() != Opcode::Phi {
            return Vec::new();
        }
        let block = |at: usize| {
            // SAFETY: a phi has one block for each operand.
            Block::new(self.module, unsafe { LLVMGetIncomingBlock(self.raw, at as u32) })
        };
        self.operands().enumerate().map(|(at, value)| (value, block(at))).collect()
    }

    /// Adds an input to a `phi`.
    pub(crate) fn add_incoming(self, value: Value<'m>, from: Block<'m>) {
        assert!(self.opcode() == Opcode::Phi);
        // SAFETY: the opcode was checked above, and both lists have one entry.
        unsafe { LLVMAddIncoming(self.raw, &mut { value.raw }, &mut from.block(), 1) }
    }

    /// The value of each case of a `switch`, in the order of the successors after the default.
    pub fn case_values(self) -> Vec<Value<'m>> {
        if self.opcode() != Opcode::Switch {
            return Vec::new();
        }
        // SAFETY: every successor of a switch but the first has a value.
        unsafe {
            (1..LLVMGetNumSuccessors(self.raw))
                .map(|at| self.module.value(LLVMGetSwitchCaseValue(self.raw, at)))
                .collect()
        }
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        if !matches!(self.opcode(), Opcode::ExtractValue | Opcode::InsertValue) {
            return Vec::new();
        }
        // SAFETY: the opcode was checked above, and the list comes with its length.
        unsafe {
            slice::from_raw_parts(LLVMGetIndices(self.raw), LLVMGetNumIndices(self.raw) as usize)
                .to_vec()
        }
    }

    /// Which input element each element of a `shufflevector` takes; `None` for poison.
    pub fn shuffle_mask(self) -> Vec<Option<usize>> {
        if self.opcode() != Opcode::ShuffleVector {
            return Vec::new();
        }
        // SAFETY: the opcode was checked above, and only elements that exist are read.
        unsafe {
            (0..LLVMGetNumMaskElements(self.raw))
                .map(|at| LLVMGetMaskValue(self.raw, at).try_into().ok())
                .collect()
        }
    }
}

impl<'m> Call<'m> {
    /// The value that is called.
    pub fn callee(self) -> Value<'m> {
        // SAFETY: the value is a call.
        self.module.value(unsafe { LLVMGetCalledValue(self.raw) })
    }

    /// The function that is called by name or through an alias.
    pub fn target(self) -> Option<Function<'m>> {
        self.callee().resolve_alias().as_function()
    }

    /// Whether the callee is found through a pointer.
    pub(crate) fn is_indirect(self) -> bool {
        self.target().is_none() && self.callee().kind() != super::ValueKind::InlineAsm
    }

    /// The tags of the operand bundles.
    pub(crate) fn bundle_tags(self) -> Vec<String> {
        // SAFETY: only bundles that the call has are read, and each copy is freed after its tag is.
        unsafe {
            let tag = |at| {
                let (bundle, mut len) = (LLVMGetOperandBundleAtIndex(self.raw, at), 0);
                let tag = borrowed_text(LLVMGetOperandBundleTag(bundle, &mut len), len);
                LLVMDisposeOperandBundle(bundle);
                tag
            };
            (0..LLVMGetNumOperandBundles(self.raw)).map(tag).collect()
        }
    }

    /// The called intrinsic's name without `llvm.` and without its type suffixes.
    pub fn intrinsic_name(self) -> Option<String> {
        self.target()?.intrinsic_name()
    }

    /// The function type that the call assumes.
    pub fn callee_type(self) -> Type<'m> {
        // SAFETY: the value is a call.
        self.module.ty(unsafe { LLVMGetCalledFunctionType(self.raw) })
    }

    /// The arguments, which are the first operands.
    pub fn arguments(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        // SAFETY: the value is a call.
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.raw) } as usize)
    }

    /// Whether this is a plain `call` that need not match its caller's signature.
    pub(crate) fn is_rewritable(self) -> bool {
        // SAFETY: only a plain call is asked for its tail kind.
        self.opcode() == Opcode::Call
            && unsafe { LLVMGetTailCallKind(self.raw) }
                != LLVMTailCallKind::LLVMTailCallKindMustTail
    }

    /// Withdraws the promise that the callee leaves the caller's stack alone.
    pub(crate) fn clear_tail_marker(self) {
        if self.is_rewritable() {
            // SAFETY: the value is a plain call.
            unsafe { LLVMSetTailCall(self.raw, 0) }
        }
    }

    /// The attributes of the call, of its result or of an argument.
    pub fn attributes(self, place: Place) -> Attributes<'m> {
        Attributes { owner: self.value(), index: place.index() }
    }
}
