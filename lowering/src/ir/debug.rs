//! Keeping debug information when functions are copied and variables move.
//!
//! LLVM's C API can make debug nodes, but cannot copy one or read most of its fields. So a node is
//! made blank here, and then given the operands of its model.

use std::ptr;

use inkwell::llvm_sys::LLVMDbgRecordKind;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use rustc_hash::FxHashMap;

use super::builder::UNNAMED;
use super::{Function, Instruction, Module, Value, Variable};

/// The operands of a `DISubprogram` that a copy shares: the file, the name, the type and the unit.
const SUBPROGRAM_OPERANDS: [u32; 4] = [0, 2, 4, SUBPROGRAM_UNIT];
const SUBPROGRAM_UNIT: u32 = 5;
/// Those of a `DIGlobalVariable`: the name, the file and the type.
const VARIABLE_OPERANDS: [u32; 3] = [1, 2, 3];
/// The operand of a `DICompileUnit` that lists its variables.
const UNIT_VARIABLES: u32 = 6;

const DW_OP_PLUS_UCONST: u64 = 0x23;
const DW_OP_LLVM_FRAGMENT: u64 = 0x1000;

struct DebugBuilder<'m> {
    raw: LLVMDIBuilderRef,
    module: &'m Module,
}

impl<'m> DebugBuilder<'m> {
    fn new(module: &'m Module) -> Self {
        // SAFETY: the module is live.
        Self { raw: unsafe { LLVMCreateDIBuilder(module.raw) }, module }
    }

    /// # Safety
    /// `node` is a node of this module's context. Here and below, null stands for no node.
    unsafe fn operands(&self, node: LLVMMetadataRef) -> Vec<LLVMMetadataRef> {
        if node.is_null() {
            return Vec::new();
        }
        // SAFETY: the list has room for all the node's operands.
        unsafe {
            let node = LLVMMetadataAsValue(self.module.context(), node);
            let mut values = vec![ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
            LLVMGetMDNodeOperands(node, values.as_mut_ptr());
            let unwrap = |value: LLVMValueRef| {
                if value.is_null() { ptr::null_mut() } else { LLVMValueAsMetadata(value) }
            };
            values.into_iter().map(unwrap).collect()
        }
    }

    /// # Safety
    /// `node` is a node of this module's context that has an operand at `position`.
    unsafe fn set_operand(&self, node: LLVMMetadataRef, position: u32, operand: LLVMMetadataRef) {
        // SAFETY: the caller's promise.
        unsafe {
            let node = LLVMMetadataAsValue(self.module.context(), node);
            LLVMReplaceMDNodeOperandWith(node, position, operand);
        }
    }

    /// # Safety
    /// Both are nodes of one kind, which has operands at `positions`.
    unsafe fn copy_operands(
        &self,
        model: LLVMMetadataRef,
        node: LLVMMetadataRef,
        positions: &[u32],
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let operands = self.operands(model);
            positions.iter().for_each(|&at| self.set_operand(node, at, operands[at as usize]));
        }
    }
}

impl Drop for DebugBuilder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeDIBuilder(self.raw) }
    }
}

/// Describes a copy of a function as a new function into which the original has been inlined. So
/// the original's scopes and variables serve both.
struct Relocator<'m> {
    builder: DebugBuilder<'m>,
    /// Each location in the original, and the one in the copy. No location maps to the inlined call.
    locations: FxHashMap<LLVMMetadataRef, LLVMMetadataRef>,
    loops: FxHashMap<LLVMValueRef, LLVMValueRef>,
}

/// Gives `copy` the source lines and the local variables of `original`.
pub(super) fn copy_debug_info<'m>(
    original: Function<'m>,
    copy: Function<'m>,
    instructions: &[(Instruction<'m>, Instruction<'m>)],
    twin: impl Fn(Value<'m>) -> Value<'m>,
) {
    let module = original.module;
    // SAFETY: the verifier has checked the kinds of the original's nodes, and the new ones match them.
    unsafe {
        let model = LLVMGetSubprogram(original.raw);
        if model.is_null() {
            return;
        }
        let (builder, none) = (DebugBuilder::new(module), ptr::null_mut());
        let (file, line) = (LLVMDIScopeGetFile(model), LLVMDISubprogramGetLine(model));
        let subprogram = LLVMDIBuilderCreateFunction(
            builder.raw,
            file,
            UNNAMED,
            0,
            UNNAMED,
            0,
            file,
            line,
            none,
            1,
            1,
            line,
            LLVMDIFlagArtificial,
            0,
        );
        builder.copy_operands(model, subprogram, &SUBPROGRAM_OPERANDS);
        LLVMSetSubprogram(copy.raw, subprogram);
        let call = LLVMDIBuilderCreateDebugLocation(module.context(), 0, 0, subprogram, none);
        let locations = FxHashMap::from_iter([(none, call)]);
        let mut relocator = Relocator { builder, locations, loops: FxHashMap::default() };
        for &(old, new) in instructions {
            relocator.relocate(old, new, &twin);
        }
    }
}

impl<'m> Relocator<'m> {
    fn relocate(
        &mut self,
        old: Instruction<'m>,
        new: Instruction<'m>,
        twin: impl Fn(Value<'m>) -> Value<'m>,
    ) {
        let module = old.module;
        // SAFETY: both are instructions, and each record is read as the kind that it says it is.
        unsafe {
            let location = LLVMInstructionGetDebugLoc(old.raw);
            if !location.is_null() {
                LLVMInstructionSetDebugLoc(new.raw, self.location(location));
            }
            let kind = module.metadata_kind("llvm.loop");
            if let Some(hints) = module.optional(LLVMGetMetadata(old.raw, kind)) {
                LLVMSetMetadata(new.raw, kind, self.loop_hints(hints.raw));
            }
            let present = |record: LLVMDbgRecordRef| (!record.is_null()).then_some(record);
            let records = std::iter::successors(present(LLVMGetFirstDbgRecord(old.raw)), |&at| {
                present(LLVMGetNextDbgRecord(at))
            });
            for record in records {
                let insert = match LLVMDbgRecordGetKind(record) {
                    LLVMDbgRecordKind::LLVMDbgRecordLabel => continue,
                    LLVMDbgRecordKind::LLVMDbgRecordDeclare => {
                        LLVMDIBuilderInsertDeclareRecordBefore
                    }
                    _ => LLVMDIBuilderInsertDbgValueRecordBefore,
                };
                // The C API cannot make a record of several values.
                let is_list = super::module::take_message(LLVMPrintDbgRecordToString(record))
                    .contains("DIArgList");
                let value = (!is_list).then(|| LLVMDbgVariableRecordGetValue(record, 0));
                if let Some(value) = value.and_then(|value| module.optional(value)) {
                    insert(
                        self.builder.raw,
                        twin(value).raw,
                        LLVMDbgVariableRecordGetVariable(record),
                        LLVMDbgVariableRecordGetExpression(record),
                        self.location(LLVMDbgRecordGetDebugLoc(record)),
                        new.raw,
                    );
                }
            }
        }
    }

    /// # Safety
    /// `old` is a `DILocation`, or null.
    unsafe fn location(&mut self, old: LLVMMetadataRef) -> LLVMMetadataRef {
        if let Some(&new) = self.locations.get(&old) {
            return new;
        }
        // SAFETY: the caller's promise.
        let new = unsafe {
            LLVMDIBuilderCreateDebugLocation(
                self.builder.module.context(),
                LLVMDILocationGetLine(old),
                LLVMDILocationGetColumn(old),
                LLVMDILocationGetScope(old),
                self.location(LLVMDILocationGetInlinedAt(old)),
            )
        };
        self.locations.insert(old, new);
        new
    }

    /// A loop's hints name themselves first, and may name the lines at which the loop starts and ends.
    ///
    /// # Safety
    /// `old` is the `!llvm.loop` of an instruction.
    unsafe fn loop_hints(&mut self, old: LLVMValueRef) -> LLVMValueRef {
        if let Some(&new) = self.loops.get(&old) {
            return new;
        }
        let context = self.builder.module.context();
        // SAFETY: an operand is read as a location only if it is one, and the placeholder is replaced.
        let new = unsafe {
            let placeholder = LLVMTemporaryMDNode(context, ptr::null_mut(), 0);
            let mut operands = vec![placeholder];
            for operand in self.builder.operands(LLVMValueAsMetadata(old)).into_iter().skip(1) {
                let is_location = !operand.is_null()
                    && matches!(
                        LLVMGetMetadataKind(operand),
                        LLVMMetadataKind::LLVMDILocationMetadataKind
                    );
                operands.push(if is_location { self.location(operand) } else { operand });
            }
            let node = LLVMMDNodeInContext2(context, operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(placeholder, node);
            LLVMMetadataAsValue(context, node)
        };
        self.loops.insert(old, new);
        new
    }
}

impl<'m> Instruction<'m> {
    /// Gives the instruction line 0 if it has no location and its function has debug information.
    /// A direct call must have a location there.
    pub(crate) fn ensure_location(self) {
        // SAFETY: the scope is the subprogram of the instruction's own function.
        unsafe {
            let scope = LLVMGetSubprogram(self.function().raw);
            if !scope.is_null() && LLVMInstructionGetDebugLoc(self.raw).is_null() {
                let context = self.module.context();
                let location =
                    LLVMDIBuilderCreateDebugLocation(context, 0, 0, scope, ptr::null_mut());
                LLVMInstructionSetDebugLoc(self.raw, location);
            }
        }
    }
}

impl<'m> Variable<'m> {
    /// Tells debuggers that this variable is now `offset` bytes into `home`.
    ///
    /// A variable can have only one location. One that has another in each kernel is described
    /// anew for each, as a static variable of that `kernel`.
    pub(crate) fn describe_at(self, home: Self, offset: u64, kernel: Option<Function<'m>>) {
        let (builder, kind) = (DebugBuilder::new(self.module), self.module.metadata_kind("dbg"));
        let none = ptr::null_mut();
        for (_, old) in self.attachments().into_iter().filter(|&(found, _)| found == kind) {
            // SAFETY: the verifier has checked the kinds of the old nodes, and the new ones match them.
            unsafe {
                let variable = LLVMDIGlobalVariableExpressionGetVariable(old);
                let scope = kernel.map_or(none, |kernel| LLVMGetSubprogram(kernel.raw));
                let expression = LLVMDIGlobalVariableExpressionGetExpression(old);
                let text =
                    self.module.value(LLVMMetadataAsValue(self.module.context(), expression));
                let Some(mut steps) = moved_expression(&text.to_string(), offset) else { continue };
                if kernel.is_some() && scope.is_null() {
                    continue;
                }
                let expression =
                    LLVMDIBuilderCreateExpression(builder.raw, steps.as_mut_ptr(), steps.len());
                let line = LLVMDIVariableGetLine(variable);
                let new = LLVMDIBuilderCreateGlobalVariableExpression(
                    builder.raw,
                    scope,
                    UNNAMED,
                    0,
                    UNNAMED,
                    0,
                    none,
                    line,
                    none,
                    1,
                    expression,
                    none,
                    0,
                );
                // The attachment follows the node if the change makes it equal to another.
                LLVMGlobalAddMetadata(home.raw, kind, new);
                if scope.is_null() {
                    builder.set_operand(new, 0, variable);
                    continue;
                }
                let blank = LLVMDIGlobalVariableExpressionGetVariable(new);
                builder.copy_operands(variable, blank, &VARIABLE_OPERANDS);
                let unit = builder.operands(scope)[SUBPROGRAM_UNIT as usize];
                let mut listed = builder.operands(builder.operands(unit)[UNIT_VARIABLES as usize]);
                listed.push(new);
                let list =
                    LLVMMDNodeInContext2(self.module.context(), listed.as_mut_ptr(), listed.len());
                builder.set_operand(unit, UNIT_VARIABLES, list);
            }
        }
    }
}

/// The steps of a printed `DIExpression`, for a variable that has moved by `offset`. The back end
/// finds the address space by itself. `None` for anything but a whole variable or a fragment of one.
fn moved_expression(text: &str, offset: u64) -> Option<Vec<u64>> {
    let (_, steps) = text.trim_end_matches(')').split_once("!DIExpression(")?;
    let steps: Vec<_> = steps.split(", ").filter(|step| !step.is_empty()).collect();
    let fragment = match &steps[..] {
        ["DW_OP_constu", _, "DW_OP_swap", "DW_OP_xderef", rest @ ..] | rest => match rest {
            [] => Vec::new(),
            ["DW_OP_LLVM_fragment", start, bits] => {
                vec![DW_OP_LLVM_FRAGMENT, start.parse().ok()?, bits.parse().ok()?]
            }
            _ => return None,
        },
    };
    let step = [DW_OP_PLUS_UCONST, offset].into_iter().filter(|_| offset > 0);
    Some(step.chain(fragment).collect())
}
