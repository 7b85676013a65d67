//! Recomputing generic pointers in the address space that they are known to point into.
//!
//! Only accesses and calls switch to the narrow pointer. Comparisons and stored copies keep the
//! generic one, so null, which differs between spaces, never changes its meaning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::promises::repair_after_narrowing;
use crate::ir::{Builder, Call, Function, Instruction, Opcode, Place, Space, Value};

#[derive(Default)]
pub(crate) struct Narrower<'m> {
    narrowed: FxHashMap<(Value<'m>, Space), Value<'m>>,
    /// The generic instructions that may have lost their last use, in a repeatable order.
    superseded: Vec<Instruction<'m>>,
}

impl<'m> Narrower<'m> {
    /// `pointer` as a pointer into `space`, available wherever `pointer` is.
    pub(crate) fn narrow(&mut self, pointer: Value<'m>, space: Space) -> Value<'m> {
        // A phi is made first and gets its inputs later, so a cycle of pointers ends at it.
        let mut unfilled = Vec::new();
        let narrow = self.narrow_up_to_phis(pointer, space, &mut unfilled);
        while let Some((old, new)) = unfilled.pop() {
            for (value, block) in old.incoming() {
                new.add_incoming(self.narrow_up_to_phis(value, space, &mut unfilled), block);
            }
        }
        narrow
    }

    /// Redirects `call` to `callee`, narrowing each argument whose parameter has changed its space.
    pub(crate) fn redirect(&mut self, call: Call<'m>, callee: Function<'m>) {
        let mut arguments: Vec<_> = call.arguments().collect();
        for (position, (argument, parameter)) in
            arguments.iter_mut().zip(callee.parameters()).enumerate()
        {
            if let Some(space) = parameter.space().filter(|_| parameter.ty() != argument.ty()) {
                *argument = self.narrow(*argument, space);
                repair_after_narrowing(call.attributes(Place::Parameter(position)));
            }
        }
        call.redirect(callee, &arguments);
    }

    /// Removes the generic pointers that nothing uses any more, cycles of them included.
    pub(crate) fn finish(self) {
        let is_pure = |at: &Instruction<'m>| {
            !at.is_retired()
                && matches!(
                    at.opcode(),
                    Opcode::GetElementPtr | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select
                )
        };
        let mut dead: FxHashSet<_> =
            self.superseded.iter().copied().filter(is_pure).map(|at| at.value()).collect();
        let mut live: Vec<_> = dead
            .iter()
            .copied()
            .filter(|value| value.users().iter().any(|user| !dead.contains(user)))
            .collect();
        while let Some(value) = live.pop() {
            if dead.remove(&value) {
                live.extend(value.operands());
            }
        }
        self.superseded.into_iter().filter(|at| dead.contains(at)).for_each(Instruction::retire);
    }

    /// This does not recurse, because a chain of offsets can be as long as the function.
    fn narrow_up_to_phis(
        &mut self,
        pointer: Value<'m>,
        space: Space,
        unfilled: &mut Vec<(Instruction<'m>, Instruction<'m>)>,
    ) -> Value<'m> {
        let (mut pending, mut opened) = (vec![pointer], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if self.narrowed.contains_key(&(value, space)) {
                continue;
            }
            if opened.insert(value) {
                pending.push(value);
                pending.extend(pointer_inputs(value));
                continue;
            }
            let narrow = self.rebuild(value, space);
            self.narrowed.insert((value, space), narrow);
            self.superseded.extend(value.as_instruction());
            unfilled.extend(
                value
                    .as_instruction()
                    .zip(narrow.as_instruction())
                    .filter(|(old, _)| old.opcode() == Opcode::Phi),
            );
        }
        self.narrowed[&(pointer, space)]
    }

    fn rebuild(&self, value: Value<'m>, space: Space) -> Value<'m> {
        // In unreachable code an instruction can be its own input, which then has no narrow twin.
        let nowhere = value.module().pointer_type(space).poison();
        let input = |at| self.narrowed.get(&(value.operand(at), space)).copied().unwrap_or(nowhere);
        let builder = Builder::after(value);
        let rebuilt = match value.operation() {
            Some(Opcode::AddrSpaceCast) => {
                Some(value.operand(0)).filter(|source| source.space() == Some(space))
            }
            Some(Opcode::Phi) => {
                value.as_instruction().map(|phi| Builder::phi(phi.block(), nowhere.ty()).value())
            }
            _ if pointer_inputs(value).is_empty() => None,
            Some(Opcode::Select) => Some(builder.select(value.operand(0), input(1), input(2))),
            _ => builder.repeat(
                value,
                &[input(0)].into_iter().chain(value.operands().skip(1)).collect::<Vec<_>>(),
            ),
        };
        rebuilt.unwrap_or_else(|| builder.cast_to_space(value, space))
    }
}

/// The pointers that an offset or a choice is made from.
fn pointer_inputs(value: Value<'_>) -> Vec<Value<'_>> {
    match value.operation() {
        Some(Opcode::GetElementPtr) => vec![value.operand(0)],
        Some(Opcode::Select) => vec![value.operand(1), value.operand(2)],
        _ => Vec::new(),
    }
}
