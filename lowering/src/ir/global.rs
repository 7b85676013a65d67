//! Symbols: what functions, variables and aliases share, and global variables themselves.

use inkwell::llvm_sys::LLVMLinkage::{self, *};
use inkwell::llvm_sys::LLVMVisibility;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMMetadataRef;
use inkwell::llvm_sys::target::LLVMPreferredAlignmentOfGlobal;

use super::module::c_string;
use super::value::handle;
use super::{Module, Space, Type, TypeKind, Value, ValueKind};
use crate::Vendor;

handle! {
    /// A function, a global variable or an alias.
    Symbol: Value
}

handle! {
    /// A global variable.
    Variable: Symbol
}

/// The linkages that passes give to symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Linkage {
    External,
    Weak,
    Internal,
    Appending,
}

impl<'m> Symbol<'m> {
    /// Whether this module holds the body or the initialiser.
    pub fn is_defined(self) -> bool {
        // SAFETY: the value is a symbol.
        unsafe { LLVMIsDeclaration(self.raw) == 0 }
    }

    /// Whether no other module can name this symbol.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), LLVMInternalLinkage | LLVMPrivateLinkage)
    }

    /// Whether the definition here is the one that runs, or one that means the same.
    pub fn is_definitive(self) -> bool {
        self.is_defined()
            && !matches!(
                self.linkage(),
                LLVMWeakAnyLinkage | LLVMLinkOnceAnyLinkage | LLVMCommonLinkage
            )
    }

    /// Sets the linkage.
    pub(crate) fn set_linkage(self, linkage: Linkage) {
        let linkage = match linkage {
            Linkage::External => LLVMExternalLinkage,
            Linkage::Weak => LLVMWeakAnyLinkage,
            Linkage::Internal => LLVMInternalLinkage,
            Linkage::Appending => LLVMAppendingLinkage,
        };
        // SAFETY: the value is a symbol.
        unsafe { LLVMSetLinkage(self.raw, linkage) }
    }

    /// Lets the host find the symbol, without letting another module replace it.
    pub(crate) fn export(self) {
        if self.is_local() {
            self.set_linkage(Linkage::External);
        }
        // SAFETY: the value is a symbol.
        unsafe { LLVMSetVisibility(self.raw, LLVMVisibility::LLVMProtectedVisibility) }
    }

    /// The type of a variable's contents, or of a function.
    pub fn value_type(self) -> Type<'m> {
        // SAFETY: the value is a symbol.
        self.module.ty(unsafe { LLVMGlobalGetValueType(self.raw) })
    }

    /// The name as the source spelled it.
    pub fn display_name(self) -> String {
        match self.name() {
            name if name.is_empty() => "(unnamed)".to_owned(),
            name => crate::demangle(&name),
        }
    }

    /// The integers in the attached metadata of that kind.
    pub fn metadata_numbers(self, kind: &str) -> Option<Vec<u64>> {
        self.is(LLVMIsAGlobalObject).then_some(())?;
        let kind = self.module.metadata_kind(kind);
        let (_, node) = self.attachments().into_iter().find(|&(found, _)| found == kind)?;
        // SAFETY: the node belongs to this context.
        let node = self.module.value(unsafe { LLVMMetadataAsValue(self.module.context(), node) });
        Some(node.metadata_operands().into_iter().filter_map(Value::as_unsigned).collect())
    }

    /// Attaches metadata that is a list of 32-bit integers.
    pub(crate) fn set_metadata_numbers(self, kind: &str, numbers: &[u64]) {
        assert!(self.is(LLVMIsAGlobalObject));
        let word = self.module.int_type(32);
        // SAFETY: the operands belong to this context, and their count is passed.
        unsafe {
            let mut operands: Vec<_> = numbers
                .iter()
                .map(|&number| LLVMValueAsMetadata(word.constant(number).raw))
                .collect();
            let node =
                LLVMMDNodeInContext2(self.module.context(), operands.as_mut_ptr(), operands.len());
            LLVMGlobalSetMetadata(self.raw, self.module.metadata_kind(kind), node);
        }
    }

    pub(super) fn linkage(self) -> LLVMLinkage {
        // SAFETY: the value is a symbol.
        unsafe { LLVMGetLinkage(self.raw) }
    }

    /// The metadata attached to a function or variable, by kind.
    pub(super) fn attachments(self) -> Vec<(u32, LLVMMetadataRef)> {
        let mut count = 0;
        // SAFETY: the entries are read within their count, then freed.
        unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.raw, &mut count);
            let read = |at| {
                (
                    LLVMValueMetadataEntriesGetKind(entries, at),
                    LLVMValueMetadataEntriesGetMetadata(entries, at),
                )
            };
            let all = (0..count as u32).map(read).collect();
            LLVMDisposeValueMetadataEntries(entries);
            all
        }
    }
}

impl Module {
    /// Declares an external variable.
    pub(crate) fn add_variable<'m>(
        &'m self,
        name: &str,
        ty: Type<'m>,
        space: Space,
    ) -> Variable<'m> {
        // SAFETY: the type belongs to this module's context.
        let raw = unsafe {
            LLVMAddGlobalInAddressSpace(self.raw, ty.raw, c_string(name).as_ptr(), space.0)
        };
        Variable(Symbol(self.value(raw)))
    }
}

impl<'m> Variable<'m> {
    /// The bytes that the variable takes.
    pub fn size(self) -> u64 {
        self.value_type().size()
    }

    /// The stated alignment, else the type's.
    pub fn alignment(self) -> u64 {
        // SAFETY: the value is a variable.
        match unsafe { LLVMGetAlignment(self.raw) } {
            0 => self.value_type().alignment(),
            stated => stated.into(),
        }
    }

    /// The alignment that LLVM's optimiser counts on, which for a large array is above the type's.
    pub(crate) fn preferred_alignment(self) -> u64 {
        // SAFETY: the value is a variable of this module.
        unsafe { LLVMPreferredAlignmentOfGlobal(self.module.layout(), self.raw) }.into()
    }

    /// Sets the alignment, a power of two.
    pub(crate) fn set_alignment(self, bytes: u64) {
        // SAFETY: the value is a variable.
        unsafe { LLVMSetAlignment(self.raw, bytes as u32) }
    }

    /// The initialiser, unless there is none or it is undefined.
    pub fn initializer(self) -> Option<Value<'m>> {
        self.operands().next().filter(|value| value.kind() != ValueKind::Undefined)
    }

    /// Whether this LDS variable has an initialiser that the back end refuses. NVPTX ignores zeros.
    pub fn has_lds_initializer(self, vendor: Vendor) -> bool {
        // SAFETY: an initialiser is a constant.
        let is_zero = |value: Value<'m>| unsafe { LLVMIsNull(value.raw) != 0 };
        self.initializer().is_some_and(|value| vendor == Vendor::Amd || !is_zero(value))
    }

    /// Whether this is an AMDGPU named barrier, which is in the LDS address space but takes no LDS.
    pub(crate) fn is_named_barrier(self) -> bool {
        let inner = |ty: &Type<'m>| match ty.kind() {
            TypeKind::Array(element, _) => Some(element),
            TypeKind::Struct(fields) if fields.len() == 1 => Some(fields[0]),
            _ => None,
        };
        let innermost = std::iter::successors(Some(self.value_type()), inner).last();
        innermost.is_some_and(|ty| {
            ty.kind() == TypeKind::Other && ty.to_string().contains("amdgcn.named.barrier")
        })
    }

    /// Makes this a definition with that linkage and initialiser.
    pub(crate) fn define(self, linkage: Linkage, initializer: Value<'m>) {
        assert!(initializer.is_constant() && initializer.ty() == self.value_type());
        // SAFETY: the initialiser was checked above.
        unsafe { LLVMSetInitializer(self.raw, initializer.raw) };
        self.set_linkage(linkage);
    }

    /// Whether kernels may not write it.
    pub fn is_read_only(self) -> bool {
        // SAFETY: the value is a variable.
        unsafe { LLVMIsGlobalConstant(self.raw) != 0 }
    }

    /// Says that nothing writes it.
    pub(crate) fn set_read_only(self) {
        // SAFETY: the value is a variable.
        unsafe { LLVMSetGlobalConstant(self.raw, 1) }
    }

    /// The contents, if neither a kernel, the host nor the linker can change them.
    pub(crate) fn fixed_contents(self) -> Option<Value<'m>> {
        // SAFETY: the value is a variable.
        let host_writes = unsafe { LLVMIsExternallyInitialized(self.raw) != 0 };
        self.initializer().filter(|_| self.is_read_only() && self.is_definitive() && !host_writes)
    }

    /// Puts the variable in a section.
    pub(crate) fn set_section(self, section: &str) {
        // SAFETY: the value is a variable.
        unsafe { LLVMSetSection(self.raw, c_string(section).as_ptr()) }
    }

    /// Frees the name now and the variable at the next sweep, when any remaining use becomes poison.
    pub(crate) fn retire(self) {
        self.module.retire_symbol(self.0, self.ty().poison());
    }
}
