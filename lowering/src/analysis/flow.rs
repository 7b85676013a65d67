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

pub(crate) struct Flow<'m> {
    exposures: FxHashMap<Function<'m>, Exposure<'m>>,
    slot_read_by: FxHashMap<Value<'m>, Instruction<'m>>,
    stored_in: FxHashMap<Instruction<'m>, Vec<Value<'m>>>,
}

impl<'m> Flow<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        let exposures =
            module.functions().map(|function| (function, Exposure::of(function))).collect();
        let mut flow =
            Self { exposures, slot_read_by: FxHashMap::default(), stored_in: FxHashMap::default() };
        for slot in module.instructions() {
            for access in whole_accesses(slot).unwrap_or_default() {
                match access.effect {
                    Effect::Store(value) => flow.stored_in.entry(slot).or_default().push(value),
                    _ => _ = flow.slot_read_by.insert(access.by.value(), slot),
                }
            }
        }
        flow
    }

    /// How a function that existed when the flow was made is used.
    pub(crate) fn exposure(&self, function: Function<'m>) -> &Exposure<'m> {
        &self.exposures[&function]
    }

    /// Everything that `node` can be a copy or an offset of. `None` where the trail ends.
    pub(crate) fn sources(&self, node: Node<'m>) -> Option<Vec<Node<'m>>> {
        match node {
            Node::Value(value) => self.value_sources(value),
            Node::Slot(slot) => {
                Some(nodes(self.stored_in.get(&slot).into_iter().flatten().copied()))
            }
            Node::Return(function) => {
                let returns = function.instructions().filter(|at| at.opcode() == Opcode::Return);
                Some(nodes(returns.flat_map(|at| at.operands())))
            }
        }
    }

    fn value_sources(&self, value: Value<'m>) -> Option<Vec<Node<'m>>> {
        if let Some((function, position)) = value.as_parameter() {
            let exposure = self.exposure(function);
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
            Opcode::Load => Some(vec![Node::Slot(*self.slot_read_by.get(&value)?)]),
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
