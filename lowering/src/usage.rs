//! How a kernel uses its parameters, for guessing what to pass it.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::Field;
use crate::ir::{Function, Opcode, Place, Value};
use crate::signature::fields_of;

/// What the IR shows of one parameter, beyond its type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Its name, if the IR has kept one.
    pub name: String,
    /// What is loaded or stored through it.
    pub element: Option<Field>,
    /// Whether the optimiser has proved that nothing is stored through it.
    pub is_read_only: bool,
}

impl Usage {
    pub(crate) fn of(kernel: Function<'_>, position: usize, parameter: Value<'_>) -> Self {
        let attributes = kernel.attributes(Place::Parameter(position));
        let is_pointer = parameter.space().is_some() && kernel.passed_in_memory(position).is_none();
        Self {
            name: parameter.name().trim_end_matches(".coerce").to_owned(),
            element: is_pointer.then(|| element(parameter)).flatten(),
            is_read_only: is_pointer
                && ["readonly", "readnone"].iter().any(|name| attributes.has(name)),
        }
    }
}

/// The type of the first access found through `pointer`, or through a pointer made from it.
fn element(pointer: Value<'_>) -> Option<Field> {
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| seen.insert(user)) {
            let accessed = match user.operation() {
                Some(Opcode::Load | Opcode::AtomicRMW | Opcode::AtomicCmpXchg) => user.ty(),
                Some(Opcode::Store) if user.operand(1) == pointer => user.operand(0).ty(),
                _ => {
                    pending.extend(successors(pointer, user));
                    continue;
                }
            };
            return fields_of(accessed).into_iter().next().map(|(field, _)| field);
        }
    }
    None
}

/// What `user` turns `pointer` into: its own result, or a callee's parameter.
fn successors<'m>(pointer: Value<'m>, user: Value<'m>) -> Vec<Value<'m>> {
    let Some(call) = user.as_call() else {
        return Vec::from_iter(user.space().map(|_| user));
    };
    let pairs =
        call.target().into_iter().flat_map(|callee| call.arguments().zip(callee.parameters()));
    pairs.filter(|(argument, _)| *argument == pointer).map(|(_, parameter)| parameter).collect()
}
