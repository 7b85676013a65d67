//! The owner of a piece of IR: parsing, checking, printing and freeing it.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::{iter, ptr, slice};

use inkwell::context::Context;
use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::bit_reader::LLVMParseBitcodeInContext2;
use inkwell::llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use inkwell::llvm_sys::ir_reader::LLVMParseIRInContext2;
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::{LLVMGetModuleDataLayout, LLVMTargetDataRef};
use inkwell::llvm_sys::{LLVMDiagnosticSeverity, LLVMModuleFlagBehavior};

use super::{Function, Instruction, Symbol, Type, Value, Variable};
use crate::Error;

/// What LLVM said while it worked on a module.
#[derive(Default)]
pub(super) struct Diagnostics {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

/// Something that has left the IR and waits for `Module::sweep`.
enum Retired {
    Instruction(LLVMValueRef),
    Symbol { old: LLVMValueRef, successor: LLVMValueRef },
}

/// An LLVM module, with a context of its own.
pub struct Module {
    pub(super) raw: LLVMModuleRef,
    retired: RefCell<Vec<Retired>>,
    context: Context,
    // Boxed and dropped last, because the context holds its address.
    pub(super) diagnostics: Box<RefCell<Diagnostics>>,
}

// SAFETY: the module owns its context, and every handle into either borrows the module.
unsafe impl Send for Module {}

impl Module {
    /// Parses and verifies IR text or bitcode. `name` is the file name shown in errors.
    pub fn parse(ir: &[u8], name: &str) -> Result<Self, Error> {
        let module = Self::parse_unverified(ir, name)?;
        module.verify().map_err(|why| Error::Invalid(format!("{name} is not valid IR: {why}")))?;
        Ok(module)
    }

    /// The caller verifies the module before it hands out a handle.
    pub(super) fn parse_unverified(ir: &[u8], name: &str) -> Result<Self, Error> {
        let context = Context::create();
        let diagnostics = Box::<RefCell<Diagnostics>>::default();
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the buffer is a copy, and the parser does not keep it. `diagnostics` outlives
        // the context's use of it.
        unsafe {
            let sink = ptr::from_ref(&*diagnostics).cast_mut().cast();
            LLVMContextSetDiagnosticHandler(context.raw(), Some(record_diagnostic), sink);
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                ir.as_ptr().cast(),
                ir.len(),
                c_string(name).as_ptr(),
            );
            let failed = LLVMParseIRInContext2(context.raw(), buffer, &mut raw, &mut message);
            LLVMDisposeMemoryBuffer(buffer);
            if failed != 0 {
                return Err(Error::Invalid(take_message(message)));
            }
        }
        Ok(Self { raw, retired: RefCell::default(), context, diagnostics })
    }

    /// Runs LLVM's verifier.
    pub fn verify(&self) -> Result<(), String> {
        let mut message = ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        // SAFETY: the module is live, and LLVM always sets `message`.
        let (broken, message) =
            unsafe { (LLVMVerifyModule(self.raw, action, &mut message), take_message(message)) };
        if broken == 0 { Ok(()) } else { Err(message) }
    }

    /// Adds everything in `other`, as a linker does.
    pub(crate) fn link(&mut self, other: &Self) -> Result<(), Error> {
        self.sweep();
        // SAFETY: no handle borrows the module. The copy is in its context, and the link frees it.
        let failed = unsafe {
            let (buffer, mut copy) = (LLVMWriteBitcodeToMemoryBuffer(other.raw), ptr::null_mut());
            let is_unread = LLVMParseBitcodeInContext2(self.context(), buffer, &mut copy) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            is_unread || LLVMLinkModules2(self.raw, copy) != 0
        };
        let errors = std::mem::take(&mut self.diagnostics.borrow_mut().errors);
        if failed { Err(Error::Refused(errors.join("\n"))) } else { Ok(()) }
    }

    /// The module as IR text.
    pub fn text(&self) -> String {
        // SAFETY: the module is live, and the string is ours to free.
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    /// The module as bitcode.
    pub fn bitcode(&self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is ours to free.
        unsafe { take_buffer(LLVMWriteBitcodeToMemoryBuffer(self.raw)) }
    }

    /// The target triple, which may be empty.
    pub fn triple(&self) -> String {
        // SAFETY: LLVM returns a C string that the module owns.
        unsafe { CStr::from_ptr(LLVMGetTarget(self.raw)).to_string_lossy().into_owned() }
    }

    /// Adds a warning to those that LLVM has given.
    pub(crate) fn warn(&self, text: String) {
        self.diagnostics.borrow_mut().warnings.push(text);
    }

    /// Removes all debug information.
    pub(crate) fn strip_debug_info(&mut self) {
        // SAFETY: no handle borrows the module.
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
    }

    /// The value of an integer module flag.
    pub fn flag(&self, key: &str) -> Option<u64> {
        // SAFETY: the key's length is passed, and a flag's metadata belongs to this context.
        let wrapped = unsafe {
            let flag = LLVMGetModuleFlag(self.raw, key.as_ptr().cast(), key.len());
            (!flag.is_null()).then(|| self.value(LLVMMetadataAsValue(self.context(), flag)))
        };
        wrapped?.metadata_operands().first()?.as_unsigned()
    }

    /// Sets a 32-bit module flag, unless the module has it already.
    pub(crate) fn default_flag(&self, key: &str, value: u32) {
        let behaviour = LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError;
        let value = self.int_type(32).constant(value.into());
        // SAFETY: the key's length is passed, and the constant belongs to this context.
        unsafe {
            if LLVMGetModuleFlag(self.raw, key.as_ptr().cast(), key.len()).is_null() {
                let value = LLVMValueAsMetadata(value.raw);
                LLVMAddModuleFlag(self.raw, behaviour, key.as_ptr().cast(), key.len(), value);
            }
        }
    }

    /// Every function, declarations included, in module order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.list(LLVMGetFirstFunction, LLVMGetNextFunction).filter_map(Value::as_function)
    }

    /// The kernels that the module defines.
    pub fn kernels(&self) -> impl Iterator<Item = Function<'_>> {
        self.functions().filter(|function| function.is_kernel() && function.is_defined())
    }

    /// Every instruction of every function.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.functions().flat_map(Function::instructions)
    }

    /// Every global variable, in module order.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.list(LLVMGetFirstGlobal, LLVMGetNextGlobal).filter_map(Value::as_variable)
    }

    /// Every alias, in module order.
    pub fn aliases(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.list(LLVMGetFirstGlobalAlias, LLVMGetNextGlobalAlias).filter_map(Value::as_symbol)
    }

    /// Looks a function up by its symbol name.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        // SAFETY: the name's length is passed.
        let raw =
            unsafe { LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()) };
        self.optional(raw)?.as_function()
    }

    /// Looks a global variable up by its symbol name, whatever its linkage.
    pub fn variable(&self, name: &str) -> Option<Variable<'_>> {
        // SAFETY: the name's length is passed.
        let raw =
            unsafe { LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len()) };
        self.optional(raw)?.as_variable()
    }

    /// Frees what has been retired since the last sweep.
    pub(crate) fn sweep(&mut self) {
        for retired in self.retired.take() {
            // SAFETY: `&mut self` proves that no handle is left, and each item was retired once.
            unsafe {
                match retired {
                    Retired::Instruction(raw) => LLVMDeleteInstruction(raw),
                    Retired::Symbol { old, successor } => {
                        LLVMReplaceAllUsesWith(old, successor);
                        if LLVMIsAFunction(old).is_null() {
                            LLVMDeleteGlobal(old);
                        } else {
                            LLVMDeleteFunction(old);
                        }
                    }
                }
            }
        }
    }

    pub(super) fn retire_instruction(&self, instruction: Instruction<'_>) {
        self.retired.borrow_mut().push(Retired::Instruction(instruction.raw));
    }

    pub(super) fn retire_symbol(&self, old: Symbol<'_>, successor: Value<'_>) {
        old.set_name("");
        self.retired.borrow_mut().push(Retired::Symbol { old: old.raw, successor: successor.raw });
    }

    pub(super) fn context(&self) -> LLVMContextRef {
        self.context.raw()
    }

    pub(super) fn layout(&self) -> LLVMTargetDataRef {
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleDataLayout(self.raw) }
    }

    pub(super) fn value(&self, raw: LLVMValueRef) -> Value<'_> {
        Value { raw, module: self }
    }

    pub(super) fn optional(&self, raw: LLVMValueRef) -> Option<Value<'_>> {
        (!raw.is_null()).then(|| self.value(raw))
    }

    pub(super) fn ty(&self, raw: LLVMTypeRef) -> Type<'_> {
        Type { raw, module: self }
    }

    pub(super) fn metadata_kind(&self, name: &str) -> u32 {
        // SAFETY: the name's length is passed.
        unsafe { LLVMGetMDKindIDInContext(self.context(), name.as_ptr().cast(), name.len() as u32) }
    }

    fn list(
        &self,
        first: unsafe extern "C" fn(LLVMModuleRef) -> LLVMValueRef,
        next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
    ) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: the callers pair `first` and `next`, and symbols are freed only by a sweep.
        unsafe {
            iter::successors(self.optional(first(self.raw)), move |at| self.optional(next(at.raw)))
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.sweep();
        // SAFETY: the module is ours, and its context is dropped after it.
        unsafe { LLVMDisposeModule(self.raw) }
    }
}

/// With a handler set, LLVM reports success even after an error, so errors are kept for the caller.
extern "C" fn record_diagnostic(info: LLVMDiagnosticInfoRef, sink: *mut c_void) {
    // SAFETY: `sink` is the box that `Module::parse` registered, and `info` is live for this call.
    let (sink, severity, text) = unsafe {
        (
            &*sink.cast::<RefCell<Diagnostics>>(),
            LLVMGetDiagInfoSeverity(info),
            take_message(LLVMGetDiagInfoDescription(info)),
        )
    };
    match severity {
        LLVMDiagnosticSeverity::LLVMDSError => sink.borrow_mut().errors.push(text),
        LLVMDiagnosticSeverity::LLVMDSWarning => sink.borrow_mut().warnings.push(text),
        _ => {}
    }
}

/// `text` for an LLVM call that stops at the first NUL anyway.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// # Safety
/// `start` is null, or points to `len` readable bytes.
pub(super) unsafe fn borrowed_text(start: *const c_char, len: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { slice::from_raw_parts(start.cast(), len) }).into_owned()
}

/// # Safety
/// `message` is a string that LLVM allocated for the caller.
pub(super) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().trim_end().to_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `buffer` is a memory buffer that the caller owns.
pub(super) unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: the caller's promise.
    unsafe {
        let start = LLVMGetBufferStart(buffer).cast::<u8>();
        let bytes = slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}
