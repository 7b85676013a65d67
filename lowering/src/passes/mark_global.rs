//! `mark-global`: pointers that the host passed inside a kernel's arguments point to global memory.
//!
//! ```llvm
//! define ptx_kernel void @k(ptr byval({ ptr }) %args) {
//!   %out = load ptr, ptr %args                %out = load ptr, ptr %args
//!                                             %global = addrspacecast ptr %out to ptr addrspace(1)
//!                                             %flat = addrspacecast ptr addrspace(1) %global to ptr
//!   store i32 1, ptr %out                     store i32 1, ptr %flat
//! ```
//!
//! The host has no address of LDS or of a stack to give. That covers pointers in by-value structs
//! (`byval` on NVPTX, `byref` on AMDGPU), and integer arguments or fields that are only ever turned
//! into pointers. The pass only says so: `infer-args` or the back end then narrows the accesses.
//!
//! A kernel may overwrite its own copy of a struct with any address, so a field counts only if no
//! write can touch it. LLVM 22's NVPTX back end marks such fields regardless. To keep it off them,
//! a parameter that is written, or whose address escapes, is copied to the stack first.

use itertools::Itertools;

use super::Unit;
use crate::Error;
use crate::analysis::{Access, Effect, accesses, whole_accesses};
use crate::ir::{Builder, Function, Opcode, Place, Space, Type, TypeKind, Value, ValueKind};

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    for kernel in unit.module.kernels().collect_vec() {
        for (position, parameter) in kernel.parameters().enumerate() {
            let from_host = match kernel.passed_in_memory(position) {
                Some(ty) => {
                    copy_if_changed(kernel, position, parameter, ty);
                    unchanged_fields(parameter)
                }
                // A pointer parameter is in the right space already, or the back end puts it there.
                None if parameter.space().is_some() => continue,
                None => vec![parameter],
            };
            from_host.into_iter().flat_map(pointers_in).for_each(mark);
        }
    }
    Ok(())
}

fn copy_if_changed<'m>(kernel: Function<'m>, position: usize, parameter: Value<'m>, ty: Type<'m>) {
    let attributes = kernel.attributes(Place::Parameter(position));
    // A grid constant is read-only, and must keep its address.
    let is_writable = attributes.has("byval") && !attributes.has("nvvm.grid_constant");
    if !is_writable || accesses(parameter).is_some_and(|all| !all.iter().any(Access::writes)) {
        return;
    }
    let Some(space) = parameter.space() else { return };
    let alignment = attributes.number("align").unwrap_or(ty.alignment());
    let builder = Builder::at_entry(kernel);
    let copy = builder.cast_to_space(builder.alloca(ty, alignment), space);
    parameter.replace_uses(copy);
    builder.copy(copy, parameter, ty.size(), alignment);
    kernel
        .instructions()
        .filter_map(|instruction| instruction.as_call())
        .for_each(|call| call.clear_tail_marker());
}

/// The loads that read what the host put in `parameter`, directly or in a copy on the stack.
fn unchanged_fields(parameter: Value<'_>) -> Vec<Value<'_>> {
    let mut loads = Vec::new();
    for access in accesses(parameter).unwrap_or_default() {
        match access.effect {
            Effect::Load => loads.push(access.by.value()),
            Effect::CopyOut => {
                let copy =
                    stack_object(access.by.operand(0)).and_then(accesses).unwrap_or_default();
                let overwrites = copy
                    .iter()
                    .filter(|other| other.writes() && other.by != access.by)
                    .collect_vec();
                let is_unchanged = |read: &&Access<'_>| {
                    read.effect == Effect::Load
                        && !overwrites.iter().any(|write| write.may_overlap(read))
                };
                loads.extend(copy.iter().filter(is_unchanged).map(|read| read.by.value()));
            }
            _ => {}
        }
    }
    loads
}

fn stack_object(pointer: Value<'_>) -> Option<Value<'_>> {
    Some(pointer.underlying_object()).filter(|object| object.operation() == Some(Opcode::Alloca))
}

/// The generic pointers that are, or are taken from, a value that the host gave.
fn pointers_in(value: Value<'_>) -> Vec<Value<'_>> {
    match value.ty().kind() {
        TypeKind::Pointer(_) => vec![value],
        TypeKind::Int(64) => conversions(value).unwrap_or_default(),
        TypeKind::Struct(_) | TypeKind::Array(..) => {
            let members = value
                .users()
                .into_iter()
                .filter(|user| user.operation() == Some(Opcode::ExtractValue));
            members.flat_map(pointers_in).collect()
        }
        _ => Vec::new(),
    }
}

/// The `inttoptr`s of `integer`, if it has no other use but to be kept in a local variable.
fn conversions(integer: Value<'_>) -> Option<Vec<Value<'_>>> {
    let (mut found, mut pending) = (Vec::new(), integer.users());
    while let Some(user) = pending.pop() {
        match user.operation()? {
            Opcode::IntToPtr => found.push(user),
            Opcode::Store => {
                let local = whole_accesses(stack_object(user.operand(1))?.as_instruction()?)?;
                let (writes, reads): (Vec<_>, Vec<_>) = local.into_iter().partition(Access::writes);
                writes.into_iter().exactly_one().ok()?;
                pending.extend(reads.into_iter().flat_map(|read| read.by.users()));
            }
            _ => return None,
        }
    }
    Some(found)
}

fn mark(pointer: Value<'_>) {
    let says_so = |user: &Value<'_>| {
        user.operation() == Some(Opcode::AddrSpaceCast) && user.space() == Some(Space::GLOBAL)
    };
    if pointer.space() != Some(Space::GENERIC)
        || pointer.kind() != ValueKind::Instruction
        || pointer.users().iter().all(says_so)
    {
        return;
    }
    let builder = Builder::after(pointer);
    let global = builder.cast_to_space(pointer, Space::GLOBAL);
    pointer.replace_uses(builder.cast_to_space(global, Space::GENERIC));
    global.as_instruction().into_iter().for_each(|cast| cast.set_operand(0, pointer));
}
