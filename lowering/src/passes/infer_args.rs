//! `infer-args`: a pointer parameter takes the address space that all its callers agree on.
//!
//! ```llvm
//! define internal i32 @get(ptr %p) {        define internal i32 @get(ptr addrspace(3) %p) {
//!   %v = load i32, ptr %p                     %v = load i32, ptr addrspace(3) %p
//! }                                         }
//! %flat = addrspacecast @tile to ptr
//! call i32 @get(ptr %flat)                  call i32 @get(ptr addrspace(3) @tile)
//! ```
//!
//! A generic access is slower than one that knows its space. The spaces are one fixed point over
//! the whole module, through phis, selects, recursion, returns and the stack slots of unoptimised
//! code, and every access whose space is known is rewritten here, without help from LLVM.
//!
//! Only a local function whose every use is a plain call of it counts. A parameter that can be
//! null stays generic, since null differs between spaces, but its accesses are still narrowed. So
//! does one that can point far outside its LDS or stack object, unless it is only accessed.

use itertools::Itertools;

use super::Unit;
use crate::Error;
use crate::analysis::{Flow, Spaces};
use crate::ir::{Call, Instruction, Opcode, Space};
use crate::rewrite::{Narrower, narrow_parameters};

pub(super) fn run(unit: &mut Unit<'_>) -> Result<(), Error> {
    let module = &*unit.module;
    let flow = Flow::of(module);
    let closed =
        module.functions().filter(|&function| flow.exposure(function).is_closed()).collect_vec();
    let accesses = module
        .instructions()
        .flat_map(|at| address_operands(at).map(move |operand| (at, operand)))
        .collect_vec();
    let pointers = closed
        .iter()
        .flat_map(|function| function.parameters())
        .chain(accesses.iter().map(|(at, operand)| at.operand(*operand)));
    let spaces = Spaces::solve(
        &flow,
        unit.machine.target().vendor(),
        pointers.filter(|pointer| pointer.space() == Some(Space::GENERIC)),
    );

    // Decided first, because changing a signature replaces the values that `spaces` knows.
    let narrow_accesses = accesses
        .into_iter()
        .filter_map(|(at, operand)| Some((at, operand, spaces.pointee(at.operand(operand))?)))
        .filter(|&(at, operand, space)| can_access(at, operand, space))
        .into_group_map_by(|&(at, ..)| at);
    let mut changed = Vec::new();
    for function in closed {
        let shape = function
            .parameters()
            .map(|parameter| spaces.for_parameter(parameter, parameter))
            .collect_vec();
        if shape.iter().any(Option::is_some) {
            changed.push((function, narrow_parameters(function, &shape)));
        }
    }

    let mut narrower = Narrower::default();
    for instruction in module.instructions().collect_vec() {
        let Some(operands) = narrow_accesses.get(&instruction) else { continue };
        match instruction.as_call() {
            Some(call) => narrow_intrinsic(&mut narrower, call, operands),
            None => operands.iter().for_each(|&(at, operand, space)| {
                at.set_operand(operand, narrower.narrow(at.operand(operand), space))
            }),
        }
    }
    for (function, successor) in changed {
        flow.exposure(function).calls.iter().for_each(|&call| narrower.redirect(call, successor));
    }
    narrower.finish();
    Ok(())
}

/// The operands through which an instruction reads or writes memory.
fn address_operands(instruction: Instruction<'_>) -> std::ops::Range<usize> {
    if let Some(operand) = instruction.address_operand() {
        return operand..operand + 1;
    }
    let intrinsic =
        instruction.as_call().filter(|call| call.is_rewritable()).and_then(Call::intrinsic_name);
    match intrinsic.as_deref() {
        Some("memcpy" | "memcpy.inline" | "memmove") => 0..2,
        Some("memset" | "memset.inline") => 0..1,
        _ => 0..0,
    }
}

/// Whether the back ends have an instruction for this access in `space`.
fn can_access(access: Instruction<'_>, operand: usize, space: Space) -> bool {
    let only_reads =
        access.opcode() == Opcode::Load || (access.opcode() == Opcode::Call && operand == 1);
    match space {
        Space::GLOBAL | Space::LDS => true,
        _ => access.atomicity().is_none() && (space == Space::PRIVATE || only_reads),
    }
}

/// A memory intrinsic has its pointers' spaces in its name.
fn narrow_intrinsic<'m>(
    narrower: &mut Narrower<'m>,
    call: Call<'m>,
    operands: &[(Instruction<'m>, usize, Space)],
) {
    let module = call.module();
    let mut types =
        address_operands(*call).chain([2]).map(|operand| call.operand(operand).ty()).collect_vec();
    operands.iter().for_each(|&(_, operand, space)| types[operand] = module.pointer_type(space));
    let name = format!("llvm.{}", call.intrinsic_name().unwrap_or_default());
    narrower.redirect(call, module.intrinsic(&name, &types));
}
