//! Functions, their blocks, and attributes.

use std::{iter, ptr};

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMAttributeReturnIndex, LLVMCallConv};

use super::module::{borrowed_text, c_string};
use super::value::handle;
use super::{Instruction, Module, Symbol, Type, Value};

/// `CallingConv::PTX_Kernel` and `CallingConv::AMDGPU_KERNEL`.
const KERNEL_CONVENTIONS: [u32; 2] =
    [LLVMCallConv::LLVMPTXKernelCallConv as u32, LLVMCallConv::LLVMAMDGPUKERNELCallConv as u32];

/// Device library functions, which are known not to call back into the module.
const LIBRARY_PREFIXES: [&str; 8] =
    ["llvm.", "__ockl_", "__ocml_", "__nv_", "__assertfail", "vprintf", "__asan_", "__cxa_"];

handle! {
    /// A function definition or declaration.
    Function: Symbol
}

handle! {
    /// A basic block.
    Block: Value
}

impl Module {
    /// Declares an intrinsic, overloaded on `types`. Panics on a name that LLVM does not have.
    pub fn intrinsic<'m>(&'m self, name: &str, types: &[Type<'m>]) -> Function<'m> {
        let mut types: Vec<_> = types.iter().map(|ty| ty.raw).collect();
        // SAFETY: lengths are passed, and the id is checked before it is used.
        let raw = unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert_ne!(id, 0, "LLVM has no intrinsic {name}");
            LLVMGetIntrinsicDeclaration(self.raw, id, types.as_mut_ptr(), types.len())
        };
        Function(Symbol(self.value(raw)))
    }

    /// Adds an internal function without parameters or a result. Returns it, and its one empty block.
    pub(crate) fn add_procedure(&self, name: &str) -> (Function<'_>, Block<'_>) {
        let ty = self.void_type().function(&[]);
        // SAFETY: the type belongs to this module's context.
        let (function, block) = unsafe {
            let raw = LLVMAddFunction(self.raw, c_string(name).as_ptr(), ty.raw);
            (raw, LLVMAppendBasicBlockInContext(self.context(), raw, c"".as_ptr()))
        };
        let function = Function(Symbol(self.value(function)));
        function.set_linkage(super::Linkage::Internal);
        (function, Block::new(self, block))
    }
}

impl<'m> Function<'m> {
    /// Whether the host can launch this function.
    pub fn is_kernel(self) -> bool {
        // SAFETY: the value is a function.
        KERNEL_CONVENTIONS.contains(&unsafe { LLVMGetFunctionCallConv(self.raw) })
    }

    /// An intrinsic's name without `llvm.` and without its type suffixes.
    pub fn intrinsic_name(self) -> Option<String> {
        // SAFETY: the value is a function.
        let id = Some(unsafe { LLVMGetIntrinsicID(self.raw) }).filter(|&id| id != 0)?;
        // SAFETY: the name's length is passed.
        let names_it =
            |name: &&str| unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) } == id;
        let name = self.name();
        let base = name.match_indices('.').map(|(dot, _)| &name[..dot]).find(names_it);
        base.unwrap_or(&name).strip_prefix("llvm.").map(str::to_owned)
    }

    /// Whether this is a declaration whose body, wherever it is, may call into this module.
    pub(crate) fn may_call_back(self) -> bool {
        let name = self.name();
        !(self.is_defined()
            || self.attributes(Place::Function).has("nocallback")
            || ["malloc", "free"].contains(&name.as_str())
            || LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// Whether the function takes `...`.
    pub fn is_variadic(self) -> bool {
        // SAFETY: a function's value type is a function type.
        unsafe { LLVMIsFunctionVarArg(self.value_type().raw) != 0 }
    }

    /// The type that the function returns.
    pub fn return_type(self) -> Type<'m> {
        // SAFETY: a function's value type is a function type.
        self.module.ty(unsafe { LLVMGetReturnType(self.value_type().raw) })
    }

    /// The parameters, in order.
    pub fn parameters(self) -> impl ExactSizeIterator<Item = Value<'m>> {
        // SAFETY: only parameters that the function has are read.
        unsafe {
            (0..LLVMCountParams(self.raw))
                .map(move |at| self.module.value(LLVMGetParam(self.raw, at)))
        }
    }

    /// The type of a parameter that is passed in memory, so that its pointer is only the ABI's.
    pub fn passed_in_memory(self, position: usize) -> Option<Type<'m>> {
        let attributes = self.attributes(Place::Parameter(position));
        ["byval", "byref", "inalloca", "preallocated"]
            .into_iter()
            .find_map(|name| attributes.ty(name))
    }

    /// The blocks, from the entry on.
    pub fn blocks(self) -> impl Iterator<Item = Block<'m>> {
        let block =
            move |raw: LLVMBasicBlockRef| (!raw.is_null()).then(|| Block::new(self.module, raw));
        // SAFETY: blocks are never freed while a handle exists.
        unsafe {
            iter::successors(block(LLVMGetFirstBasicBlock(self.raw)), move |at| {
                block(LLVMGetNextBasicBlock(at.block()))
            })
        }
    }

    /// Every instruction, block by block.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks().flat_map(Block::instructions)
    }

    /// The attributes of the function, of its result or of a parameter.
    pub fn attributes(self, place: Place) -> Attributes<'m> {
        Attributes { owner: self.value(), index: place.index() }
    }
}

impl<'m> Block<'m> {
    pub(super) fn new(module: &'m Module, raw: LLVMBasicBlockRef) -> Self {
        // SAFETY: the block is live.
        Self(module.value(unsafe { LLVMBasicBlockAsValue(raw) }))
    }

    pub(super) fn block(self) -> LLVMBasicBlockRef {
        // SAFETY: the value is a block.
        unsafe { LLVMValueAsBasicBlock(self.raw) }
    }

    /// The instructions, in order. Collect them before removing any.
    pub fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: the value is a block.
        let first = self.module.optional(unsafe { LLVMGetFirstInstruction(self.block()) });
        iter::successors(first.map(Instruction), |at| at.next())
    }

    /// The instruction that ends the block, once it has one.
    pub fn terminator(self) -> Option<Instruction<'m>> {
        // SAFETY: the value is a block.
        self.module.optional(unsafe { LLVMGetBasicBlockTerminator(self.block()) }).map(Instruction)
    }

    /// Where the terminator can go: for a branch the true side first, for a switch the default.
    pub fn successors(self) -> Vec<Self> {
        let Some(last) = self.terminator() else { return Vec::new() };
        // SAFETY: only successors that the terminator has are read.
        unsafe {
            (0..LLVMGetNumSuccessors(last.raw))
                .map(|at| Self::new(self.module, LLVMGetSuccessor(last.raw, at)))
                .collect()
        }
    }

    /// Adds an empty block in front of this one.
    pub(crate) fn insert_before(self, name: &str) -> Self {
        // SAFETY: the block is in a function of this context.
        let raw = unsafe {
            LLVMInsertBasicBlockInContext(
                self.module.context(),
                self.block(),
                c_string(name).as_ptr(),
            )
        };
        Self::new(self.module, raw)
    }
}

/// Where on a function or call an attribute sits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Place {
    Function,
    Return,
    Parameter(usize),
}

impl Place {
    pub(super) fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Return => LLVMAttributeReturnIndex,
            Self::Parameter(position) => position as u32 + 1,
        }
    }
}

/// The attributes at one [`Place`] of a function or call. Built-in and string attributes are both
/// named as the IR spells them.
#[derive(Clone, Copy)]
pub struct Attributes<'m> {
    pub(super) owner: Value<'m>,
    pub(super) index: u32,
}

/// Calls the function or the call-site flavour of an attribute accessor, as the owner needs.
macro_rules! access {
    ($self:ident, $on_function:ident | $on_call:ident $(, $argument:expr)*) => {
        // SAFETY: the owner is a function or a call, and gets the accessor that is made for it.
        unsafe {
            if $self.owner.as_function().is_some() {
                $on_function($self.owner.raw, $self.index $(, $argument)*)
            } else {
                $on_call($self.owner.raw, $self.index $(, $argument)*)
            }
        }
    };
}

impl<'m> Attributes<'m> {
    /// Whether the attribute is present.
    pub fn has(self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Whether these say `memory(none)`.
    pub(crate) fn promises_no_memory(self) -> bool {
        self.number("memory") == Some(0)
    }

    /// The value of a string attribute.
    pub fn text(self, name: &str) -> Option<String> {
        let (attribute, mut len) = (self.find(name).filter(|_| builtin(name).is_none())?, 0);
        // SAFETY: the attribute is a string attribute, and its value comes with a length.
        Some(unsafe {
            borrowed_text(LLVMGetStringAttributeValue(attribute, &mut len), len as usize)
        })
    }

    /// The value of an attribute such as `align`.
    pub fn number(self, name: &str) -> Option<u64> {
        let attribute = self.find(name)?;
        // SAFETY: the attribute's kind is checked first.
        unsafe {
            (LLVMIsEnumAttribute(attribute) != 0).then(|| LLVMGetEnumAttributeValue(attribute))
        }
    }

    /// The type in an attribute such as `byval`.
    pub fn ty(self, name: &str) -> Option<Type<'m>> {
        let attribute = self.find(name)?;
        // SAFETY: the attribute's kind is checked first.
        unsafe {
            (LLVMIsTypeAttribute(attribute) != 0)
                .then(|| self.owner.module.ty(LLVMGetTypeAttributeValue(attribute)))
        }
    }

    /// Adds a built-in attribute that has no value.
    pub fn add(self, name: &str) {
        if let Some(kind) = builtin(name) {
            // SAFETY: the kind is one that LLVM knows.
            self.insert(unsafe { LLVMCreateEnumAttribute(self.owner.module.context(), kind, 0) });
        }
    }

    /// Adds or replaces a string attribute.
    pub(crate) fn set_text(self, name: &str, value: &str) {
        let context = self.owner.module.context();
        // SAFETY: both lengths are passed.
        self.insert(unsafe {
            LLVMCreateStringAttribute(
                context,
                name.as_ptr().cast(),
                name.len() as u32,
                value.as_ptr().cast(),
                value.len() as u32,
            )
        });
    }

    /// Removes the attribute, if it is present.
    pub fn remove(self, name: &str) {
        let (key, len) = (name.as_ptr().cast(), name.len() as u32);
        match builtin(name) {
            Some(kind) => access!(
                self,
                LLVMRemoveEnumAttributeAtIndex | LLVMRemoveCallSiteEnumAttribute,
                kind
            ),
            None => access!(
                self,
                LLVMRemoveStringAttributeAtIndex | LLVMRemoveCallSiteStringAttribute,
                key,
                len
            ),
        }
    }

    pub(super) fn copy_to(self, other: Self) {
        let count = access!(self, LLVMGetAttributeCountAtIndex | LLVMGetCallSiteAttributeCount);
        let mut all = vec![ptr::null_mut(); count as usize];
        let room = all.as_mut_ptr();
        access!(self, LLVMGetAttributesAtIndex | LLVMGetCallSiteAttributes, room);
        all.into_iter().for_each(|attribute| other.insert(attribute));
    }

    fn insert(self, attribute: LLVMAttributeRef) {
        access!(self, LLVMAddAttributeAtIndex | LLVMAddCallSiteAttribute, attribute);
    }

    fn find(self, name: &str) -> Option<LLVMAttributeRef> {
        let (key, len) = (name.as_ptr().cast(), name.len() as u32);
        let found = match builtin(name) {
            Some(kind) => {
                access!(self, LLVMGetEnumAttributeAtIndex | LLVMGetCallSiteEnumAttribute, kind)
            }
            None => access!(
                self,
                LLVMGetStringAttributeAtIndex | LLVMGetCallSiteStringAttribute,
                key,
                len
            ),
        };
        (!found.is_null()).then_some(found)
    }
}

fn builtin(name: &str) -> Option<u32> {
    // SAFETY: the name's length is passed.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    (kind != 0).then_some(kind)
}
