//! What all values have in common, and reading constants.

use std::hash::{Hash, Hasher};
use std::{fmt, iter, ptr};

use inkwell::llvm_sys::LLVMValueKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;

use super::module::{borrowed_text, take_message};
use super::{Call, Function, Instruction, Module, Opcode, Space, Symbol, Type, TypeKind, Variable};

/// Any LLVM value.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(super) raw: LLVMValueRef,
    pub(super) module: &'m Module,
}

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A function's parameter.
    Parameter,
    /// An instruction.
    Instruction,
    /// A function.
    Function,
    /// A global variable.
    Variable,
    /// Another name for a constant address.
    Alias,
    /// An operation on constants.
    Expression,
    /// A constant struct, array or vector whose operands are its members.
    Aggregate,
    /// A constant array or vector of plain numbers.
    Data,
    /// An integer or floating-point constant.
    Number,
    /// `null` or `zeroinitializer`.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    /// An inline assembly snippet.
    InlineAsm,
    /// A label, a token, metadata and the like.
    Other,
}

/// The bytes that a `getelementptr` adds: `constant + Σ index × stride`, indices sign-extended.
#[derive(Debug, Default)]
pub struct Displacement<'m> {
    /// The part known at compile time.
    pub constant: i64,
    /// Each variable index, with its stride.
    pub scaled: Vec<(Value<'m>, u64)>,
}

impl Displacement<'_> {
    /// The whole displacement, if no index is variable.
    pub fn fixed(&self) -> Option<i64> {
        self.scaled.is_empty().then_some(self.constant)
    }
}

/// Declares a handle that is a `$parent` of one known kind.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident: $parent:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name<'m>(pub(super) $parent<'m>);

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $parent<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}
pub(super) use handle;

impl<'m> Value<'m> {
    /// This handle as a plain value, whichever more specific handle it came from.
    pub fn value(self) -> Self {
        self
    }

    /// The module that this value belongs to.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// What this value is.
    pub fn kind(self) -> ValueKind {
        // SAFETY: the value is live.
        match unsafe { LLVMGetValueKind(self.raw) } {
            LLVMArgumentValueKind => ValueKind::Parameter,
            LLVMInstructionValueKind => ValueKind::Instruction,
            LLVMFunctionValueKind => ValueKind::Function,
            LLVMGlobalVariableValueKind => ValueKind::Variable,
            LLVMGlobalAliasValueKind => ValueKind::Alias,
            LLVMConstantExprValueKind => ValueKind::Expression,
            LLVMConstantArrayValueKind
            | LLVMConstantStructValueKind
            | LLVMConstantVectorValueKind => ValueKind::Aggregate,
            LLVMConstantDataArrayValueKind | LLVMConstantDataVectorValueKind => ValueKind::Data,
            LLVMConstantIntValueKind | LLVMConstantFPValueKind => ValueKind::Number,
            LLVMConstantAggregateZeroValueKind | LLVMConstantPointerNullValueKind => {
                ValueKind::Zero
            }
            LLVMUndefValueValueKind | LLVMPoisonValueKind => ValueKind::Undefined,
            LLVMInlineAsmValueKind => ValueKind::InlineAsm,
            _ => ValueKind::Other,
        }
    }

    /// The value's type.
    pub fn ty(self) -> Type<'m> {
        // SAFETY: the value is live.
        self.module.ty(unsafe { LLVMTypeOf(self.raw) })
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<Space> {
        self.ty().space()
    }

    /// The value's name, which may be empty.
    pub fn name(self) -> String {
        let mut len = 0;
        // SAFETY: LLVM returns the name with its length.
        unsafe { borrowed_text(LLVMGetValueName2(self.raw, &mut len), len) }
    }

    /// Renames the value. LLVM adds a suffix to a name that is taken.
    pub(crate) fn set_name(self, name: &str) {
        // SAFETY: the name's length is passed.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    /// Whether this is a constant. Functions, variables and aliases are.
    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    /// This value, if it is a function, a variable or an alias.
    pub fn as_symbol(self) -> Option<Symbol<'m>> {
        self.is(LLVMIsAGlobalValue).then_some(Symbol(self))
    }

    /// This value, if it is a function.
    pub fn as_function(self) -> Option<Function<'m>> {
        self.is(LLVMIsAFunction).then_some(Function(Symbol(self)))
    }

    /// This value, if it is a global variable.
    pub fn as_variable(self) -> Option<Variable<'m>> {
        self.is(LLVMIsAGlobalVariable).then_some(Variable(Symbol(self)))
    }

    /// This value, if it is an instruction.
    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        self.is(LLVMIsAInstruction).then_some(Instruction(self))
    }

    /// This value, if it is a `call`, `invoke` or `callbr`.
    pub fn as_call(self) -> Option<Call<'m>> {
        let is_call =
            self.is(LLVMIsACallInst) || self.is(LLVMIsAInvokeInst) || self.is(LLVMIsACallBrInst);
        is_call.then_some(Call(Instruction(self)))
    }

    /// The function and position of a parameter.
    pub fn as_parameter(self) -> Option<(Function<'m>, usize)> {
        // SAFETY: only a parameter is asked for its parent.
        let parent = self.is(LLVMIsAArgument).then(|| unsafe { LLVMGetParamParent(self.raw) })?;
        let function = self.module.value(parent).as_function()?;
        Some((function, function.parameters().position(|parameter| parameter == self)?))
    }

    /// What an instruction or a constant expression does.
    pub fn operation(self) -> Option<Opcode> {
        // SAFETY: each accessor is called on the kind of value that it is for.
        unsafe {
            match self.kind() {
                ValueKind::Instruction => Some(LLVMGetInstructionOpcode(self.raw).into()),
                ValueKind::Expression => Some(LLVMGetConstOpcode(self.raw).into()),
                _ => None,
            }
        }
    }

    /// The operands. A variable's is its initialiser, and an alias's is what it names.
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        // SAFETY: only a user is asked for operands, and only for those it has.
        unsafe {
            let count = if self.is(LLVMIsAUser) { LLVMGetNumOperands(self.raw) as u32 } else { 0 };
            (0..count).map(move |index| self.module.value(LLVMGetOperand(self.raw, index)))
        }
    }

    /// One operand. Panics if there is none at `index`, which the opcode rules out in valid IR.
    pub fn operand(self, index: usize) -> Self {
        // SAFETY: the operand is read only after the check.
        unsafe {
            assert!(self.is(LLVMIsAUser) && index < LLVMGetNumOperands(self.raw) as usize);
            self.module.value(LLVMGetOperand(self.raw, index as u32))
        }
    }

    /// The user of each use. Plain numbers, `null` and `undef` keep no list of uses.
    pub fn users(self) -> Vec<Self> {
        if matches!(
            self.kind(),
            ValueKind::Data | ValueKind::Number | ValueKind::Zero | ValueKind::Undefined
        ) {
            return Vec::new();
        }
        let present =
            |link: inkwell::llvm_sys::prelude::LLVMUseRef| (!link.is_null()).then_some(link);
        // SAFETY: the list is read to its end before anything can change it.
        unsafe {
            iter::successors(present(LLVMGetFirstUse(self.raw)), |&link| {
                present(LLVMGetNextUse(link))
            })
            .map(|link| self.module.value(LLVMGetUser(link)))
            .collect()
        }
    }

    /// Makes every user of this instruction or parameter use `new`, which has the same type.
    pub(crate) fn replace_uses(self, new: Self) {
        assert!(!self.is_constant() && self.ty() == new.ty());
        // SAFETY: the users of a non-constant are instructions, so no constant is destroyed.
        unsafe { LLVMReplaceAllUsesWith(self.raw, new.raw) }
    }

    /// What an alias names, through any further aliases; otherwise the value itself.
    pub fn resolve_alias(mut self) -> Self {
        while self.kind() == ValueKind::Alias {
            self = self.operand(0);
        }
        self
    }

    /// What a pointer is an offset or a cast of.
    pub fn underlying_object(self) -> Self {
        // Unreachable code may go round in a circle.
        const MOST_STEPS: usize = 64;
        let base = |pointer: &Self| {
            matches!(pointer.operation()?, Opcode::GetElementPtr | Opcode::AddrSpaceCast)
                .then(|| pointer.operand(0))
        };
        iter::successors(Some(self), base).take(MOST_STEPS).last().unwrap_or(self)
    }

    /// An integer constant of at most 64 bits, zero-extended.
    pub fn as_unsigned(self) -> Option<u64> {
        // SAFETY: the value was checked to be such a constant.
        self.is_small_int().then(|| unsafe { LLVMConstIntGetZExtValue(self.raw) })
    }

    /// An integer constant of at most 64 bits, sign-extended.
    pub fn as_signed(self) -> Option<i64> {
        // SAFETY: the value was checked to be such a constant.
        self.is_small_int().then(|| unsafe { LLVMConstIntGetSExtValue(self.raw) })
    }

    /// The bits of a scalar number of any width, in 64-bit words from the least significant.
    pub fn number_words(self) -> Option<Vec<u64>> {
        if let Some(small) = self.as_unsigned() {
            return Some(vec![small]);
        }
        if self.kind() != ValueKind::Number || matches!(self.ty().kind(), TypeKind::Vector(..)) {
            return None;
        }
        let bits = self.ty().bits() as u32;
        let builder = super::Builder::detached(self.module);
        let whole = builder.cast(Opcode::BitCast, self, self.module.int_type(bits));
        let word = |low: u32| {
            let shifted = builder.binary(Opcode::LShr, whole, whole.ty().constant(low.into()));
            builder.resize(shifted, self.module.int_type(64), false).as_unsigned()
        };
        (0..bits).step_by(64).map(word).collect()
    }

    /// A member of a constant struct, array or vector, however the constant is stored.
    pub fn member(self, index: usize) -> Option<Self> {
        let compound = matches!(
            self.ty().kind(),
            TypeKind::Struct(_) | TypeKind::Array(..) | TypeKind::Vector(..)
        );
        // SAFETY: LLVM returns null for a member that the constant does not have.
        let raw = (self.is_constant() && compound)
            .then(|| unsafe { LLVMGetAggregateElement(self.raw, index as u32) })?;
        self.module.optional(raw)
    }

    /// The type that a `getelementptr` indexes into.
    pub fn indexed_type(self) -> Option<Type<'m>> {
        let is_gep = self.operation() == Some(Opcode::GetElementPtr);
        // SAFETY: the value was checked to be a `getelementptr`.
        is_gep.then(|| self.module.ty(unsafe { LLVMGetGEPSourceElementType(self.raw) }))
    }

    /// The bytes that a `getelementptr` adds to its first operand.
    pub fn displacement(self) -> Option<Displacement<'m>> {
        let mut within = self.indexed_type()?.array(0);
        let mut total = Displacement::default();
        for index in self.operands().skip(1) {
            if let TypeKind::Array(element, _) | TypeKind::Vector(element, _) = within.kind() {
                within = element;
                match index.as_signed() {
                    Some(at) => {
                        total.constant =
                            total.constant.wrapping_add(at.wrapping_mul(element.size() as i64))
                    }
                    None => total.scaled.push((index, element.size())),
                }
            } else {
                // In a vector of pointers, a field's number is a splat.
                let number = index.member(0).unwrap_or(index).as_unsigned()?;
                let (field, offset) = within.field(number as u32)?;
                within = field;
                total.constant = total.constant.wrapping_add(offset as i64);
            }
        }
        Some(total)
    }

    /// The text of an inline assembly snippet, and its constraints.
    pub fn inline_asm(self) -> Option<(String, String)> {
        let (mut text_len, mut constraints_len) = (0, 0);
        // SAFETY: the value was checked to be inline assembly; the strings come with lengths.
        (self.kind() == ValueKind::InlineAsm).then(|| unsafe {
            (
                borrowed_text(LLVMGetInlineAsmAsmString(self.raw, &mut text_len), text_len),
                borrowed_text(
                    LLVMGetInlineAsmConstraintString(self.raw, &mut constraints_len),
                    constraints_len,
                ),
            )
        })
    }

    /// The operands of metadata that is wrapped as a value. Null operands are left out.
    pub(super) fn metadata_operands(self) -> Vec<Self> {
        if !self.is(LLVMIsAMDNode) {
            return Vec::new();
        }
        // SAFETY: the value is a node, and the list has room for all its operands.
        unsafe {
            let mut raw = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(self.raw) as usize];
            LLVMGetMDNodeOperands(self.raw, raw.as_mut_ptr());
            raw.into_iter().filter_map(|operand| self.module.optional(operand)).collect()
        }
    }

    pub(super) fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: the `LLVMIsA*` tests take any live value.
        unsafe { !test(self.raw).is_null() }
    }

    fn is_small_int(self) -> bool {
        self.is(LLVMIsAConstantInt) && matches!(self.ty().kind(), TypeKind::Int(..=64))
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.raw, other.raw)
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the value is live, and the string is ours to free.
        out.write_str(unsafe { take_message(LLVMPrintValueToString(self.raw)) }.trim_start())
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
