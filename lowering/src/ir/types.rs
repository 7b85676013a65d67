//! Types, their sizes under the module's data layout, and constants of a type.

use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::*;

use super::module::take_message;
use super::{Module, Value};

/// An address space. AMDGPU and NVPTX number these five alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Space(pub u32);

impl Space {
    /// Flat pointers, which can point into any of the others.
    pub const GENERIC: Self = Self(0);
    /// Device memory.
    pub const GLOBAL: Self = Self(1);
    /// A workgroup's shared memory.
    pub const LDS: Self = Self(3);
    /// Device memory that kernels only read.
    pub const CONSTANT: Self = Self(4);
    /// A thread's stack.
    pub const PRIVATE: Self = Self(5);
}

/// The floating-point formats that GPUs have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum FloatKind {
    Half,
    BFloat,
    Single,
    Double,
}

/// The outermost layer of a type.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum TypeKind<'m> {
    Void,
    Int(u32),
    Float(FloatKind),
    Pointer(Space),
    Vector(Type<'m>, u64),
    Array(Type<'m>, u64),
    Struct(Vec<Type<'m>>),
    Other,
}

/// A type without the names of its structs, which differ between the files of one program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// A type that has no struct in it, as the IR spells it.
    Plain(String),
    Array(Box<Shape>, u64),
    Struct(Vec<Shape>),
    /// The result, and the parameters.
    Function(Box<Shape>, Vec<Shape>),
}

/// An LLVM type.
#[derive(Clone, Copy)]
pub struct Type<'m> {
    pub(super) raw: LLVMTypeRef,
    pub(super) module: &'m Module,
}

impl Module {
    /// The integer type of that width.
    pub(crate) fn int_type(&self, bits: u32) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub(super) fn void_type(&self) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    /// The pointer type of that address space.
    pub(crate) fn pointer_type(&self, space: Space) -> Type<'_> {
        // SAFETY: the context is live.
        self.ty(unsafe { LLVMPointerTypeInContext(self.context(), space.0) })
    }
}

impl<'m> Type<'m> {
    /// The outermost layer of this type.
    pub fn kind(self) -> TypeKind<'m> {
        let (raw, module) = (self.raw, self.module);
        // SAFETY: each accessor is called on the kind of type that it is for.
        unsafe {
            let element = || module.ty(LLVMGetElementType(raw));
            match LLVMGetTypeKind(raw) {
                LLVMVoidTypeKind => TypeKind::Void,
                LLVMIntegerTypeKind => TypeKind::Int(LLVMGetIntTypeWidth(raw)),
                LLVMHalfTypeKind => TypeKind::Float(FloatKind::Half),
                LLVMBFloatTypeKind => TypeKind::Float(FloatKind::BFloat),
                LLVMFloatTypeKind => TypeKind::Float(FloatKind::Single),
                LLVMDoubleTypeKind => TypeKind::Float(FloatKind::Double),
                LLVMPointerTypeKind => TypeKind::Pointer(Space(LLVMGetPointerAddressSpace(raw))),
                LLVMVectorTypeKind => TypeKind::Vector(element(), LLVMGetVectorSize(raw).into()),
                LLVMArrayTypeKind => TypeKind::Array(element(), LLVMGetArrayLength2(raw)),
                LLVMStructTypeKind => TypeKind::Struct(
                    (0..LLVMCountStructElementTypes(raw))
                        .map(|index| module.ty(LLVMStructGetTypeAtIndex(raw, index)))
                        .collect(),
                ),
                _ => TypeKind::Other,
            }
        }
    }

    /// The address space, if this is a pointer type.
    pub fn space(self) -> Option<Space> {
        match self.kind() {
            TypeKind::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// The distance between two array elements of this type; 0 for a type without a size.
    pub fn size(self) -> u64 {
        self.measure(LLVMABISizeOfType).unwrap_or(0)
    }

    /// The bytes that a load or store of this type touches.
    pub fn store_size(self) -> u64 {
        self.measure(LLVMStoreSizeOfType).unwrap_or(0)
    }

    /// The bits in a value of this type.
    pub fn bits(self) -> u64 {
        self.measure(LLVMSizeOfTypeInBits).unwrap_or(0)
    }

    /// The ABI alignment.
    pub fn alignment(self) -> u64 {
        self.measure(LLVMABIAlignmentOfType).map_or(1, u64::from)
    }

    /// The type and byte offset of each direct member of a struct, array or vector.
    pub fn members(self) -> Vec<(Type<'m>, u64)> {
        match self.kind() {
            TypeKind::Struct(fields) => {
                (0..fields.len() as u32).filter_map(|at| self.field(at)).collect()
            }
            TypeKind::Array(element, len) => {
                (0..len).map(|at| (element, at * element.size())).collect()
            }
            TypeKind::Vector(element, len) => {
                (0..len).map(|at| (element, at * element.bits() / 8)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The position, type and offset of the last direct member that starts at or before `offset`.
    pub(crate) fn member_at(self, offset: u64) -> Option<(usize, Self, u64)> {
        match self.kind() {
            TypeKind::Array(element, len) => {
                let position = offset.checked_div(element.size()).filter(|&at| at < len)?;
                Some((position as usize, element, position * element.size()))
            }
            _ => {
                let mut members = self.members().into_iter().enumerate();
                members
                    .rfind(|&(_, (_, start))| start <= offset)
                    .map(|(at, (ty, start))| (at, ty, start))
            }
        }
    }

    /// This type without the names of its structs.
    pub(crate) fn shape(self) -> Shape {
        match self.kind() {
            TypeKind::Array(element, len) => Shape::Array(element.shape().into(), len),
            TypeKind::Struct(fields) => {
                Shape::Struct(fields.into_iter().map(Self::shape).collect())
            }
            _ if self.is_function() => {
                // SAFETY: the type is a function type.
                let result = self.module.ty(unsafe { LLVMGetReturnType(self.raw) });
                Shape::Function(result.shape().into(), self.parameter_shapes())
            }
            _ => Shape::Plain(self.to_string()),
        }
    }

    /// The shapes of a function type's fixed parameters.
    pub(crate) fn parameter_shapes(self) -> Vec<Shape> {
        assert!(self.is_function());
        // SAFETY: the type is a function type, and the list has room for all its parameters.
        unsafe {
            let mut raw = vec![ptr::null_mut(); LLVMCountParamTypes(self.raw) as usize];
            LLVMGetParamTypes(self.raw, raw.as_mut_ptr());
            raw.into_iter().map(|parameter| self.module.ty(parameter).shape()).collect()
        }
    }

    /// The type and byte offset of a struct's field.
    pub fn field(self, index: u32) -> Option<(Type<'m>, u64)> {
        // SAFETY: the field is read only from a sized struct that has it.
        unsafe {
            let exists = LLVMGetTypeKind(self.raw) == LLVMStructTypeKind
                && LLVMTypeIsSized(self.raw) != 0
                && index < LLVMCountStructElementTypes(self.raw);
            exists.then(|| {
                let ty = self.module.ty(LLVMStructGetTypeAtIndex(self.raw, index));
                (ty, LLVMOffsetOfElement(self.module.layout(), self.raw, index))
            })
        }
    }

    /// The array of `len` elements of this type.
    pub fn array(self, len: u64) -> Self {
        // SAFETY: the type is live.
        self.module.ty(unsafe { LLVMArrayType2(self.raw, len) })
    }

    /// The type of a function that takes `params` and returns this type.
    pub(super) fn function(self, params: &[Self]) -> Self {
        let mut params: Vec<_> = params.iter().map(|param| param.raw).collect();
        // SAFETY: the list's length is passed.
        self.module
            .ty(unsafe { LLVMFunctionType(self.raw, params.as_mut_ptr(), params.len() as u32, 0) })
    }

    /// The integer constant of this type, truncated to fit; poison if this is no integer type.
    pub fn constant(self, value: u64) -> Value<'m> {
        let TypeKind::Int(bits) = self.kind() else { return self.poison() };
        let value = if bits < 64 { value & ((1 << bits) - 1) } else { value };
        // SAFETY: the type is an integer type, and the value fits it.
        self.module.value(unsafe { LLVMConstInt(self.raw, value, 0) })
    }

    /// The `null` or `zeroinitializer` of this type; poison if it has no size.
    pub fn zero(self) -> Value<'m> {
        if self.size() == 0 {
            return self.poison();
        }
        // SAFETY: every sized type has a null value.
        self.module.value(unsafe { LLVMConstNull(self.raw) })
    }

    /// The poison value of this type.
    pub fn poison(self) -> Value<'m> {
        // SAFETY: the type is live.
        self.module.value(unsafe { LLVMGetPoison(self.raw) })
    }

    /// The constant array of `elements`, which have this type.
    pub(crate) fn constant_array(self, elements: &[Value<'m>]) -> Value<'m> {
        assert!(elements.iter().all(|element| element.is_constant() && element.ty() == self));
        let mut raw: Vec<_> = elements.iter().map(|element| element.raw).collect();
        // SAFETY: the elements were checked above, and the list's length is passed.
        self.module.value(unsafe { LLVMConstArray2(self.raw, raw.as_mut_ptr(), raw.len() as u64) })
    }

    fn is_function(self) -> bool {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.raw) == LLVMFunctionTypeKind }
    }

    fn measure<T>(
        self,
        query: unsafe extern "C" fn(LLVMTargetDataRef, LLVMTypeRef) -> T,
    ) -> Option<T> {
        // SAFETY: the layout is asked only about sized types.
        unsafe { (LLVMTypeIsSized(self.raw) != 0).then(|| query(self.module.layout(), self.raw)) }
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.raw, other.raw)
    }
}

impl Eq for Type<'_> {}

impl Hash for Type<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the type is live, and the string is ours to free.
        out.write_str(&unsafe { take_message(LLVMPrintTypeToString(self.raw)) })
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
