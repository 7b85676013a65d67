//! Where a pointer comes from, one step at a time, across the whole module.
//!
//! A pointer is followed through offsets, casts, phis, selects, the parameters of functions whose
//! callers are all known, returns, and the stack slots in which unoptimised code keeps its locals.

use rustc_hash::FxHashMap;

use super::{Effect, Exposure, whole_accesses};
use crate::ir::{Function, Instruction, Module, Opcode, Value, ValueKind};

/// Something that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node<'m> {
    Value(Value<'m>),
    /// The contents of a stack slot that behaves like a register.
    Slot(Instruction<'m>),
    /// Whatever the function returns.
    Return(Function<'m>),
}

#[derive(Default)]
pub(crate) struct Flow<'m> {
    exposures: FxHashMap<Function<'m>, Exposure<'m>>,
    slots: FxHashMap<Instruction<'m>, Slot<'m>>,
    slot_accessed_by: FxHashMap<Instruction<'m>, Instruction<'m>>,
}

#[derive(Default)]
struct Slot<'m> {
    stored: Vec<Value<'m>>,
    loads: Vec<Value<'m>>,
}

impl<'m> Flow<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let exposures =
            module.functions().map(|function| (function, Exposure::of(function))).collect();
        Self { exposures, ..Self::with_slots(module.instructions()) }
    }

    /// The flow inside one function, in which the trail ends at every parameter.
    pub(crate) fn within(function: Function<'m>) -> Self {
        Self::with_slots(function.instructions())
    }

    fn with_slots(instructions: impl Iterator<Item = Instruction<'m>>) -> Self {
        let mut flow = Self::default();
        for alloca in instructions {
            for access in whole_accesses(alloca).unwrap_or_default() {
                let slot = flow.slots.entry(alloca).or_default();
                match access.effect {
                    Effect::Store(value) => slot.stored.push(value),
                    _ => slot.loads.push(access.by.value()),
                }
                flow.slot_accessed_by.insert(access.by, alloca);
            }
        }
        flow
    }

    /// The register-like stack slot that a load or a store accesses.
    pub(crate) fn slot_accessed_by(&self, access: Instruction<'m>) -> Option<Instruction<'m>> {
        self.slot_accessed_by.get(&access).copied()
    }

    pub(crate) fn loads_of(&self, slot: Instruction<'m>) -> &[Value<'m>] {
        &self.slots[&slot].loads
    }

    /// How a function that existed when the flow was made is used.
    pub(crate) fn exposure(&self, function: Function<'m>) -> &Exposure<'m> {
        &self.exposures[&function]
    }

    /// Everything that `node` can be a copy or an offset of. `None` where the trail ends.
    pub(crate) fn sources(&self, node: Node<'m>) -> Option<Vec<Node<'m>>> {
        match node {
            Node::Value(value) => self.value_sources(value),
            Node::Slot(slot) => Some(nodes(self.slots[&slot].stored.iter().copied())),
            Node::Return(function) => {
                let returns = function.instructions().filter(|at| at.opcode() == Opcode::Return);
                Some(nodes(returns.flat_map(|at| at.operands())))
            }
        }
    }

    fn value_sources(&self, value: Value<'m>) -> Option<Vec<Node<'m>>> {
        if let Some((function, position)) = value.as_parameter() {
            let exposure = self.exposures.get(&function)?;
            let is_passed_on =
                exposure.is_closed() && function.passed_in_memory(position).is_none();
            return is_passed_on
                .then(|| nodes(exposure.calls.iter().map(|call| call.operand(position))));
        }
        let first = || Some(nodes([value.operand(0)]));
        if value.kind() == ValueKind::Alias {
            return first();
        }
        match value.operation()? {
            Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Freeze => first(),
            Opcode::BitCast | Opcode::IntToPtr | Opcode::PtrToInt
                if value.ty().bits() == value.operand(0).ty().bits() =>
            {
                first()
            }
            Opcode::Phi => Some(nodes(value.operands())),
            Opcode::Select => Some(nodes(value.operands().skip(1))),
            Opcode::Load => Some(vec![Node::Slot(self.slot_accessed_by(value.as_instruction()?)?)]),
            Opcode::Call => {
                let call = value.as_call()?;
                let callee =
                    call.target().filter(|callee| callee.value_type() == call.callee_type())?;
                match callee.intrinsic_name().as_deref() {
                    Some("ptrmask" | "launder.invariant.group" | "strip.invariant.group") => {
                        first()
                    }
                    _ => callee.is_definitive().then(|| vec![Node::Return(callee)]),
                }
            }
            _ => None,
        }
    }
}

fn nodes<'m>(values: impl IntoIterator<Item = Value<'m>>) -> Vec<Node<'m>> {
    values.into_iter().map(Node::Value).collect()
}
