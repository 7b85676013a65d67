//! The functions that can flow to an indirect call.
//!
//! The called pointer is traced back to function names, through constant tables, tables on the
//! stack, and the vtables of objects on the stack. If any trail ends elsewhere there is no answer,
//! and the call graph falls back on the call's type.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Access, Effect, Flow, Node, accesses};
use crate::ir::{Call, Function, Module, Opcode, Type, Value, ValueKind};

/// Steps spent on one call, not counting the functions found. This keeps the whole graph linear.
const STEPS_PER_CALL: usize = 2_000;
/// Loads within loads, as in object, vtable, function.
const DEEPEST_LOAD: usize = 6;

/// A value, and the bytes added to it if they are fixed.
type Address<'m> = (Value<'m>, Option<i64>);

/// A vtable address, and the objects that it is stored in; `None` if that can be any object.
type VtableStore<'m> = (Address<'m>, Option<Vec<Address<'m>>>);

/// The functions that a call can reach. Calls through one table share them.
pub(super) type Candidates<'m> = Rc<[Function<'m>]>;

/// The places that a call's pointer is loaded from, and the call's type.
type Lookup<'m> = (Vec<Address<'m>>, Type<'m>);

pub(super) struct Callees<'a, 'm> {
    module: &'m Module,
    flow: &'a Flow<'m>,
    steps_left: Cell<usize>,
    vtable_stores: OnceCell<Vec<VtableStore<'m>>>,
    lookups: RefCell<FxHashMap<Lookup<'m>, Option<Candidates<'m>>>>,
}

impl<'a, 'm> Callees<'a, 'm> {
    pub(super) fn new(module: &'m Module, flow: &'a Flow<'m>) -> Self {
        let (steps_left, vtable_stores, lookups) = Default::default();
        Self { module, flow, steps_left, vtable_stores, lookups }
    }

    /// The functions that `call` can reach, if they are known.
    pub(super) fn of(&self, call: Call<'m>) -> Option<Candidates<'m>> {
        if self.vtable_stores.get().is_none() {
            let stores = self.find_vtable_stores();
            self.vtable_stores.get_or_init(|| stores);
        }
        let Some(lookup) = self.lookup(call) else { return self.trace(call) };
        self.lookups.borrow_mut().entry(lookup).or_insert_with(|| self.trace(call)).clone()
    }

    /// Reading a table again for each call through it would take quadratic time.
    fn lookup(&self, call: Call<'m>) -> Option<Lookup<'m>> {
        let load = call.callee().as_instruction().filter(|load| load.opcode() == Opcode::Load)?;
        self.steps_left.set(STEPS_PER_CALL);
        Some((self.origins(load.operand(0), 1)?, call.callee_type()))
    }

    fn trace(&self, call: Call<'m>) -> Option<Candidates<'m>> {
        self.steps_left.set(STEPS_PER_CALL);
        let found = self
            .origins(call.callee(), 0)?
            .into_iter()
            .filter_map(|(origin, _)| origin.as_function())
            .unique();
        let (fitting, others): (Vec<_>, Vec<_>) =
            found.partition(|function| function.value_type() == call.callee_type());
        // A table read at a variable index yields its neighbours of other types too.
        Some(if fitting.is_empty() { others } else { fitting }.into())
    }

    /// The functions, variables and stack objects that `pointer` can point into.
    fn origins(&self, pointer: Value<'m>, depth: usize) -> Option<Vec<Address<'m>>> {
        let mut found = Vec::new();
        let mut seen = FxHashMap::<_, Option<i64>>::default();
        let mut pending = vec![(Node::Value(pointer), Some(0))];
        while let Some((node, offset)) = pending.pop() {
            // A node met at two offsets is visited once more, at an unknown one.
            let offset = match seen.get(&node) {
                Some(&before) if before == offset || before.is_none() => continue,
                Some(_) => None,
                None => offset,
            };
            seen.insert(node, offset);
            let Node::Value(value) = node else {
                pending.extend(self.flow.sources(node)?.into_iter().map(|source| (source, offset)));
                continue;
            };
            match (value.kind(), value.operation()) {
                (ValueKind::Function | ValueKind::Variable, _) | (_, Some(Opcode::Alloca)) => {
                    found.push((value, offset));
                    continue;
                }
                (ValueKind::Zero | ValueKind::Undefined, _) => continue,
                _ => self.steps_left.set(self.steps_left.get().checked_sub(1)?),
            }
            if let Some(sources) = self.flow.sources(node) {
                let offset = sum(offset, value.displacement().map_or(Some(0), |step| step.fixed()));
                pending.extend(sources.into_iter().map(|source| (source, offset)));
            } else if value.operation() == Some(Opcode::Load) && depth < DEEPEST_LOAD {
                for place in self.origins(value.operand(0), depth + 1)? {
                    let held = self.contents(place, depth + 1)?;
                    pending.extend(
                        held.into_iter().map(|(held, at)| (Node::Value(held), sum(offset, at))),
                    );
                }
            } else {
                return None;
            }
        }
        Some(found)
    }

    /// The addresses that can be stored at `place`.
    fn contents(&self, place: Address<'m>, depth: usize) -> Option<Vec<Address<'m>>> {
        let (object, offset) = place;
        if let Some(table) = object.as_variable() {
            return Some(entries(table.fixed_contents()?, offset));
        }
        let alloca = object.as_instruction().filter(|_| depth < DEEPEST_LOAD)?;
        let Some(accesses) = accesses(object) else { return self.vtables_at(place) };
        let read = Access { by: alloca, effect: Effect::Load, offset, size: Some(8) };
        let mut held = Vec::new();
        for access in accesses.iter().filter(|access| access.may_overlap(&read)) {
            match access.effect {
                Effect::Store(value) => held.extend(entries(value, None)),
                Effect::CopyFrom(source) => {
                    for (source, _) in self.origins(source, depth + 1)? {
                        held.extend(self.contents((source, None), depth + 1)?);
                    }
                }
                Effect::Load | Effect::CopyOut | Effect::Fill => {}
            }
        }
        Some(held)
    }

    /// An object escapes into its own methods, but only constructors write its vtable pointer.
    fn vtables_at(&self, place: Address<'m>) -> Option<Vec<Address<'m>>> {
        let stores = self.vtable_stores.get().filter(|_| place.1.is_some())?;
        let is_vtable_pointer =
            stores.iter().any(|(_, into)| into.as_ref().is_some_and(|into| into.contains(&place)));
        let may_be_here =
            |into: &Vec<Address<'m>>| into.contains(&place) || into.contains(&(place.0, None));
        let candidates = stores.iter().filter(|(_, into)| into.as_ref().is_none_or(may_be_here));
        is_vtable_pointer.then(|| candidates.map(|&(vtable, _)| vtable).collect())
    }

    fn find_vtable_stores(&self) -> Vec<VtableStore<'m>> {
        let mut stores = Vec::new();
        for vtable in self.module.variables().filter(|variable| variable.name().starts_with("_ZTV"))
        {
            let mut seen = FxHashSet::default();
            let mut pending = vec![vtable.value()];
            while let Some(address) = pending.pop() {
                for user in address.users().into_iter().filter(|&user| seen.insert((user, address)))
                {
                    match user.operation() {
                        Some(
                            Opcode::GetElementPtr
                            | Opcode::AddrSpaceCast
                            | Opcode::Phi
                            | Opcode::Select,
                        ) => pending.push(user),
                        Some(Opcode::Load | Opcode::ICmp) => {}
                        Some(Opcode::Store) => {
                            self.steps_left.set(STEPS_PER_CALL);
                            stores.push(((address, Some(0)), self.origins(user.operand(1), 0)));
                        }
                        _ => stores.push(((vtable.value(), None), None)),
                    }
                }
            }
        }
        stores
    }
}

fn sum(a: Option<i64>, b: Option<i64>) -> Option<i64> {
    a?.checked_add(b?)
}

/// The parts of `value` that can be addresses: the one at `offset`, or all of them.
fn entries(value: Value<'_>, offset: Option<i64>) -> Vec<Address<'_>> {
    match value.kind() {
        ValueKind::Number | ValueKind::Data | ValueKind::Zero | ValueKind::Undefined => Vec::new(),
        ValueKind::Aggregate => {
            let members = value.operands().zip(value.ty().members());
            members
                .map(|(member, (ty, start))| {
                    (member, ty.size() as i64, sum(offset, Some(-(start as i64))))
                })
                .filter(|&(_, size, within)| {
                    within.is_none_or(|within| (0..size).contains(&within))
                })
                .flat_map(|(member, _, within)| entries(member, within))
                .collect()
        }
        _ => vec![(value, Some(0))],
    }
}
