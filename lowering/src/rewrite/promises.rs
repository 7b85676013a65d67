//! Withdrawing the promises that a change makes false.
//!
//! An attribute, a piece of metadata or an assumption that is no longer true lets LLVM miscompile.
//! These are all that LLVM 22 has and that speak of addresses or of memory:
//!
//! | promise | false once variables share a symbol | once they share bytes | once a pointer is narrowed |
//! | --- | --- | --- | --- |
//! | `memory`, `speculatable` | yes: accesses go through a parameter or a slot | | |
//! | `willreturn` | in what now traps | | |
//! | `nosync`, `amdgpu-no-*` | where slots are filled or tables read | | `amdgpu-no-flat-scratch-init` |
//! | `"separate_storage"` | yes: it speaks of whole symbols | | |
//! | `noalias` on parameters and results, `!alias.scope`, `!noalias` | | yes | |
//! | `!tbaa`, `!tbaa.struct`, `!invariant.load`, `!invariant.group` | | yes | |
//! | `writable`, `initializes`, `dead_on_return`, `dead_on_unwind` | | yes: they let stores be added or dropped | |
//! | `nonnull`, `dereferenceable_or_null`, `returned` | | | yes: 0 is an address, and the type differs |
//!
//! The others stay true. `align`, `dereferenceable` and `inbounds` hold because each variable keeps
//! its size and alignment inside a larger object. `readonly`, `writeonly` and `captures` speak only
//! of what is done through one pointer. `!noalias.addrspace` speaks of spaces, which do not change.
//! Variables that a loop uses never share bytes, so `!llvm.access.group` holds, and one that is
//! given to `llvm.invariant.start` or `llvm.objectsize` shares with none.

use itertools::Itertools;

use crate::analysis::{Context, FunctionId};
use crate::ir::{Attributes, Function, Module, Opcode, Place, Space, Value, ValueKind};

const OF_MEMORY: [&str; 2] = ["memory", "speculatable"];
const OF_OWN_BYTES: [&str; 5] =
    ["noalias", "writable", "initializes", "dead_on_return", "dead_on_unwind"];
const OF_ACCESSES: [&str; 6] =
    ["alias.scope", "noalias", "invariant.load", "invariant.group", "tbaa", "tbaa.struct"];
const OF_GENERIC_POINTERS: [&str; 3] = ["nonnull", "dereferenceable_or_null", "returned"];

/// Repairs a module in which the variables that `users` name are about to move.
pub(super) fn repair_before_placing(
    module: &Module,
    context: &Context<'_>,
    users: impl IntoIterator<Item = FunctionId>,
) {
    let graph = &context.graph;
    let affected = graph.with_callers(users);
    if affected.is_clear() {
        return;
    }
    for id in affected.ones().filter(|&id| id < graph.functions.len()) {
        withdraw_from_calls(graph.functions[id], &OF_MEMORY);
        if graph.kernels_reaching(id).is_clear() {
            withdraw_from_calls(graph.functions[id], &["willreturn"]);
        }
    }
    for assumption in module.instructions().filter_map(|at| at.as_call()).collect_vec() {
        if assumption.bundle_tags().iter().any(|tag| tag == "separate_storage")
            && assumption.operands().filter(|&operand| may_be_in_lds(operand)).count() > 1
        {
            assumption.retire();
        }
    }
}

/// Repairs a kernel in which variables share bytes. `carriers` are all that hold their addresses.
pub(crate) fn repair_after_overlay<'m>(
    context: &Context<'m>,
    kernel: FunctionId,
    carriers: impl IntoIterator<Item = Value<'m>>,
) {
    for carrier in carriers {
        if let Some((function, position)) = carrier.as_parameter() {
            withdraw(function.attributes(Place::Parameter(position)), &OF_OWN_BYTES);
        }
        let Some(instruction) = carrier.as_instruction() else { continue };
        OF_ACCESSES.into_iter().for_each(|kind| instruction.remove_metadata(kind));
        if instruction.opcode() == Opcode::Return {
            let function = instruction.function();
            withdraw(function.attributes(Place::Return), &["noalias"]);
            let calls = &context.flow.exposure(function).calls;
            calls.iter().for_each(|call| withdraw(call.attributes(Place::Return), &["noalias"]));
        }
        if let Some(call) = carrier.as_call() {
            let places = (0..call.arguments().len()).map(Place::Parameter);
            places.for_each(|place| withdraw(call.attributes(place), &OF_OWN_BYTES));
        }
    }
    // What a call promises also covers the variables that its callee names.
    let reached = context.graph.with_callees([kernel]);
    let functions = reached.ones().filter_map(|id| context.graph.functions.get(id));
    let calls = functions.flat_map(|it| it.instructions()).filter_map(|at| at.as_call());
    for call in calls.filter(|call| call.intrinsic_name().is_none()) {
        OF_ACCESSES.into_iter().for_each(|kind| call.remove_metadata(kind));
    }
}

/// Repairs a parameter or an argument that has moved from the generic space to another.
pub(super) fn repair_after_narrowing(attributes: Attributes<'_>) {
    withdraw(attributes, &OF_GENERIC_POINTERS);
}

fn withdraw(attributes: Attributes<'_>, promises: &[&str]) {
    promises.iter().for_each(|name| attributes.remove(name));
}

/// Withdraws what a function promises of itself, and of the calls that it makes.
pub(super) fn withdraw_from_calls(function: Function<'_>, promises: &[&str]) {
    withdraw(function.attributes(Place::Function), promises);
    let calls = function.instructions().filter_map(|instruction| instruction.as_call());
    for call in calls.filter(|call| call.callee().kind() != ValueKind::InlineAsm) {
        withdraw(call.attributes(Place::Function), promises);
    }
}

fn may_be_in_lds(pointer: Value<'_>) -> bool {
    let object = pointer.underlying_object();
    let is_elsewhere = object.operation() == Some(Opcode::Alloca) || object.as_function().is_some();
    matches!(object.space(), Some(Space::LDS | Space::GENERIC)) && !is_elsewhere
}
