//! Making instructions. An operation on constants alone gives a constant and adds nothing.

use std::ffi::c_char;
use std::ptr;

use inkwell::llvm_sys::LLVMInlineAsmDialect;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::module::c_string;
use super::{
    AtomicOrdering, Block, Call, Function, Instruction, IntPredicate, Module, Opcode, Space, Type,
    TypeKind, Value, ValueKind,
};

pub(super) const UNNAMED: *const c_char = c"".as_ptr();

/// A position in a block, at which instructions are added.
///
/// The methods expect operands of the types that the instruction takes; the verifier, which runs
/// after every pass, reports any that are not.
pub(crate) struct Builder<'m> {
    pub(super) raw: LLVMBuilderRef,
    module: &'m Module,
}

/// Calls an `LLVMBuild*` function, and wraps the value that it makes.
macro_rules! build {
    ($self:ident, $function:ident $(, $argument:expr)*) => {
        // SAFETY: the builder and the operands are live and belong to one context.
        $self.module.value(unsafe { $function($self.raw $(, $argument)*) })
    };
}

impl<'m> Builder<'m> {
    /// Adds in front of `instruction`, with its source line.
    pub(crate) fn before(instruction: Instruction<'m>) -> Self {
        let builder = Self::detached(instruction.module);
        // SAFETY: `block` has checked that the instruction is in one.
        unsafe { LLVMPositionBuilder(builder.raw, instruction.block().block(), instruction.raw) };
        builder
    }

    /// Adds at the end of `block`.
    pub(crate) fn at_end(block: Block<'m>) -> Self {
        let builder = Self::detached(block.module);
        // SAFETY: the block is live.
        unsafe { LLVMPositionBuilderAtEnd(builder.raw, block.block()) };
        builder
    }

    /// Adds at the start of a defined function, after the leading `alloca`s.
    pub(crate) fn at_entry(function: Function<'m>) -> Self {
        let first = function.instructions().find(|instruction| !instruction.is_fixed_alloca());
        Self::before(first.expect("a defined function has a terminator"))
    }

    /// Adds at the first place where `value` is available.
    pub(crate) fn after(value: Value<'m>) -> Self {
        if let Some((function, _)) = value.as_parameter() {
            return Self::at_entry(function);
        }
        let Some(instruction) = value.as_instruction() else { return Self::detached(value.module) };
        let mut later = std::iter::successors(instruction.next(), |at| at.next());
        match later.find(|next| next.opcode() != Opcode::Phi) {
            Some(next) => Self::before(next),
            // An `invoke`: its result exists on the normal edge.
            None => Self::at_end(instruction.block()),
        }
    }

    /// Works on constants only.
    pub(crate) fn detached(module: &'m Module) -> Self {
        // SAFETY: the context is live.
        Self { raw: unsafe { LLVMCreateBuilderInContext(module.context()) }, module }
    }

    /// `pointer + bytes`, within one object.
    pub(crate) fn offset(&self, pointer: Value<'m>, bytes: u64) -> Value<'m> {
        if bytes == 0 {
            return pointer;
        }
        let index = self.module.int_type(pointer.ty().bits() as u32).constant(bytes);
        self.element(self.module.int_type(8), pointer, index)
    }

    /// The address of an element of the array of `ty` that starts at `array`.
    pub(crate) fn element(&self, ty: Type<'m>, array: Value<'m>, index: Value<'m>) -> Value<'m> {
        build!(self, LLVMBuildInBoundsGEP2, ty.raw, array.raw, &mut { index.raw }, 1, UNNAMED)
    }

    /// A conversion, or `value` itself if it has the type already.
    pub(crate) fn cast(&self, opcode: Opcode, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        build!(self, LLVMBuildCast, opcode.into(), value.raw, ty.raw, UNNAMED)
    }

    /// The same address as a pointer into `space`.
    pub(crate) fn cast_to_space(&self, pointer: Value<'m>, space: Space) -> Value<'m> {
        self.cast(Opcode::AddrSpaceCast, pointer, self.module.pointer_type(space))
    }

    /// An integer, truncated or extended to `ty`.
    pub(crate) fn resize(&self, value: Value<'m>, ty: Type<'m>, signed: bool) -> Value<'m> {
        build!(self, LLVMBuildIntCast2, value.raw, ty.raw, signed.into(), UNNAMED)
    }

    /// An arithmetic or logical operation.
    pub(crate) fn binary(&self, opcode: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        build!(self, LLVMBuildBinOp, opcode.into(), left.raw, right.raw, UNNAMED)
    }

    /// An integer or pointer comparison.
    pub(crate) fn compare(
        &self,
        predicate: IntPredicate,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        build!(self, LLVMBuildICmp, predicate.into(), left.raw, right.raw, UNNAMED)
    }

    /// A choice between two values.
    pub(crate) fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        build!(self, LLVMBuildSelect, condition.raw, yes.raw, no.raw, UNNAMED)
    }

    /// A `phi` without inputs, at the very start of `block`: not even a debug record may be before it.
    pub(crate) fn phi(block: Block<'m>, ty: Type<'m>) -> Instruction<'m> {
        let builder = Self::at_end(block);
        if let Some(first) = block.instructions().next() {
            // SAFETY: the instruction is in a block.
            unsafe { LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, first.raw) };
        }
        Instruction(build!(builder, LLVMBuildPhi, ty.raw, UNNAMED))
    }

    /// A stack slot.
    pub(crate) fn alloca(&self, ty: Type<'m>, alignment: u64) -> Value<'m> {
        let slot = build!(self, LLVMBuildAlloca, ty.raw, UNNAMED);
        // SAFETY: the value is an `alloca`.
        unsafe { LLVMSetAlignment(slot.raw, alignment as u32) };
        slot
    }

    /// A naturally aligned load.
    pub(crate) fn load(&self, ty: Type<'m>, pointer: Value<'m>) -> Value<'m> {
        build!(self, LLVMBuildLoad2, ty.raw, pointer.raw, UNNAMED)
    }

    /// A naturally aligned store.
    pub(crate) fn store(&self, value: Value<'m>, pointer: Value<'m>) {
        build!(self, LLVMBuildStore, value.raw, pointer.raw);
    }

    /// A `memcpy` between two pointers that have the same alignment.
    pub(crate) fn copy(&self, to: Value<'m>, from: Value<'m>, bytes: u64, alignment: u64) {
        let bytes = self.module.int_type(64).constant(bytes);
        build!(
            self,
            LLVMBuildMemCpy,
            to.raw,
            alignment as u32,
            from.raw,
            alignment as u32,
            bytes.raw
        );
    }

    /// A fence in the named synchronisation scope.
    pub(crate) fn fence(&self, ordering: AtomicOrdering, scope: &str) {
        // SAFETY: the name's length is passed.
        let scope = unsafe {
            LLVMGetSyncScopeID(self.module.context(), scope.as_ptr().cast(), scope.len())
        };
        build!(self, LLVMBuildFenceSyncScope, ordering.into(), scope, UNNAMED);
    }

    /// A call of an intrinsic that is not overloaded.
    pub(crate) fn intrinsic(&self, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
        self.call(self.module.intrinsic(name, &[]), arguments, &mut []).value()
    }

    /// Makes the function use `values` in a way that costs nothing and that no optimiser removes.
    pub(crate) fn keep_in_use(&self, values: &[Value<'m>]) {
        let (tag, mut values) = (c"ExplicitUse", raw_values(values));
        // SAFETY: lengths are passed, and the call copies the bundle before it is freed.
        unsafe {
            let bundle = LLVMCreateOperandBundle(
                tag.as_ptr(),
                tag.count_bytes(),
                values.as_mut_ptr(),
                values.len() as u32,
            );
            self.call(self.module.intrinsic("llvm.donothing", &[]), &[], &mut [bundle]);
            LLVMDisposeOperandBundle(bundle);
        }
    }

    /// Adds empty inline assembly, which the code generator has to take for a store to anything.
    pub(crate) fn clobber_memory(&self) {
        let clobber = c"~{memory}";
        // SAFETY: the strings come with their lengths, and the type is made in this module's context.
        let (ty, assembly) = unsafe {
            let ty = self.module.void_type().function(&[]).raw;
            let (constraints, len) = (clobber.as_ptr(), clobber.count_bytes());
            let dialect = LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
            (ty, LLVMGetInlineAsm(ty, UNNAMED, 0, constraints, len, 1, 0, dialect, 0))
        };
        build!(self, LLVMBuildCall2, ty, assembly, ptr::null_mut(), 0, UNNAMED);
    }

    /// Ends the block with a call of a function that does not return.
    pub(crate) fn abort_by(&self, callee: Function<'m>) -> Call<'m> {
        let call = self.call(callee, &[], &mut []);
        build!(self, LLVMBuildUnreachable);
        call
    }

    /// Ends the block with a jump.
    pub(crate) fn jump(&self, to: Block<'m>) {
        build!(self, LLVMBuildBr, to.block());
    }

    /// Ends the block with a two-way branch.
    pub(crate) fn branch(&self, condition: Value<'m>, yes: Block<'m>, no: Block<'m>) {
        build!(self, LLVMBuildCondBr, condition.raw, yes.block(), no.block());
    }

    /// Adds a copy of an instruction, with the same operands and metadata.
    pub(crate) fn duplicate(&self, instruction: Instruction<'m>) -> Instruction<'m> {
        // SAFETY: the copy enters a block at once.
        unsafe {
            let copy = LLVMInstructionClone(instruction.raw);
            LLVMInsertIntoBuilder(self.raw, copy);
            Instruction(self.module.value(copy))
        }
    }

    /// Moves an instruction here.
    pub(crate) fn take(&self, instruction: Instruction<'m>) {
        assert!(!instruction.is_retired());
        let name = c_string(&instruction.name());
        // SAFETY: the instruction leaves one block and enters another at once.
        unsafe {
            LLVMInstructionRemoveFromParent(instruction.raw);
            LLVMInsertIntoBuilderWithName(self.raw, instruction.raw, name.as_ptr());
        }
    }

    /// Does to `operands` what `model` does to its own. `model` is a constant expression, a
    /// constant aggregate or a `getelementptr`; anything else gives `None`.
    pub(crate) fn repeat(&self, model: Value<'m>, operands: &[Value<'m>]) -> Option<Value<'m>> {
        if model.kind() == ValueKind::Aggregate {
            return Some(self.aggregate(model.ty(), operands));
        }
        Some(match (model.operation()?, operands) {
            (Opcode::GetElementPtr, [base, indices @ ..]) => {
                let (ty, mut indices) = (model.indexed_type()?, raw_values(indices));
                let (list, count) = (indices.as_mut_ptr(), indices.len() as u32);
                if model.is_in_bounds() {
                    build!(self, LLVMBuildInBoundsGEP2, ty.raw, base.raw, list, count, UNNAMED)
                } else {
                    build!(self, LLVMBuildGEP2, ty.raw, base.raw, list, count, UNNAMED)
                }
            }
            (Opcode::ExtractElement, [vector, at]) => {
                build!(self, LLVMBuildExtractElement, vector.raw, at.raw, UNNAMED)
            }
            (Opcode::InsertElement, [vector, element, at]) => {
                build!(self, LLVMBuildInsertElement, vector.raw, element.raw, at.raw, UNNAMED)
            }
            (opcode @ (Opcode::Add | Opcode::Sub | Opcode::Xor), &[left, right]) => {
                self.binary(opcode, left, right)
            }
            (opcode, &[value]) => self.cast(opcode, value, model.ty()),
            _ => return None,
        })
    }

    pub(super) fn call(
        &self,
        callee: Function<'m>,
        arguments: &[Value<'m>],
        bundles: &mut [LLVMOperandBundleRef],
    ) -> Call<'m> {
        let mut arguments = raw_values(arguments);
        let bundle_list = if bundles.is_empty() { ptr::null_mut() } else { bundles.as_mut_ptr() };
        Call(Instruction(build!(
            self,
            LLVMBuildCallWithOperandBundles,
            callee.value_type().raw,
            callee.raw,
            arguments.as_mut_ptr(),
            arguments.len() as u32,
            bundle_list,
            bundles.len() as u32,
            UNNAMED
        )))
    }

    fn aggregate(&self, ty: Type<'m>, members: &[Value<'m>]) -> Value<'m> {
        let is_vector = matches!(ty.kind(), TypeKind::Vector(..));
        (0..).zip(members).fold(ty.poison(), |whole, (at, member): (u32, _)| {
            if is_vector {
                let at = self.module.int_type(32).constant(at.into());
                build!(self, LLVMBuildInsertElement, whole.raw, member.raw, at.raw, UNNAMED)
            } else {
                build!(self, LLVMBuildInsertValue, whole.raw, member.raw, at, UNNAMED)
            }
        })
    }
}

impl Instruction<'_> {
    /// Whether this is an `alloca` of a constant size.
    pub(crate) fn is_fixed_alloca(self) -> bool {
        self.opcode() == Opcode::Alloca && self.operand(0).is_constant()
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

fn raw_values(values: &[Value<'_>]) -> Vec<LLVMValueRef> {
    values.iter().map(|value| value.raw).collect()
}
