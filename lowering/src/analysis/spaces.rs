//! The address space that each generic pointer points into: a fixed point over the [`Flow`].

use rustc_hash::FxHashMap;

use super::{Flow, Node};
use crate::Vendor;
use crate::ir::{Call, Opcode, Space, Value, ValueKind, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Region {
    /// Nothing has been seen to flow here.
    Nowhere,
    Only(Space),
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Fact {
    region: Region,
    /// Null belongs to no space. It does not hinder an access, which proves the pointer is not
    /// null, but it does not survive a cast to a space and back on every GPU.
    may_be_null: bool,
    /// Arithmetic that is not `inbounds` can take a pointer far outside its object, and back. Out
    /// there it does not survive a cast to LDS or to the stack either, whose addresses are shorter.
    may_stray: bool,
}

impl Fact {
    const fn of(region: Region) -> Self {
        Self { region, may_be_null: false, may_stray: false }
    }

    fn join(self, other: Self) -> Self {
        let region = match (self.region, other.region) {
            (Region::Nowhere, region) | (region, Region::Nowhere) => region,
            (a, b) if a == b => a,
            _ => Region::Anywhere,
        };
        Self {
            region,
            may_be_null: self.may_be_null || other.may_be_null,
            may_stray: self.may_stray || other.may_stray,
        }
    }
}

pub(crate) struct Spaces<'m>(FxHashMap<Node<'m>, Fact>);

impl<'m> Spaces<'m> {
    /// Solves for `pointers` and everything that flows to them.
    pub(crate) fn solve(
        flow: &Flow<'m>,
        vendor: Vendor,
        pointers: impl IntoIterator<Item = Value<'m>>,
    ) -> Self {
        let mut facts = FxHashMap::default();
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        let mut changed = Vec::new();
        let mut unseen: Vec<_> = pointers.into_iter().map(Node::Value).collect();
        while let Some(node) = unseen.pop() {
            facts.entry(node).or_insert_with(|| {
                match (evident(node, vendor), flow.sources(node)) {
                    (None, Some(sources)) => {
                        sources
                            .iter()
                            .for_each(|&source| readers.entry(source).or_default().push(node));
                        unseen.extend(sources);
                        Fact { may_stray: strays(node), ..Fact::of(Region::Nowhere) }
                    }
                    (fact, _) => {
                        changed.push(node);
                        fact.unwrap_or(Fact::of(Region::Anywhere))
                    }
                }
            });
        }
        while let Some(source) = changed.pop() {
            for &reader in readers.get(&source).into_iter().flatten() {
                let joined = facts[&reader].join(facts[&source]);
                if facts.insert(reader, joined) != Some(joined) {
                    changed.push(reader);
                }
            }
        }
        Self(facts)
    }

    /// The one space that a generic `pointer` points into unless it is null.
    pub(crate) fn pointee(&self, pointer: Value<'m>) -> Option<Space> {
        match self.0.get(&Node::Value(pointer))?.region {
            Region::Only(space) if pointer.space() == Some(Space::GENERIC) => Some(space),
            _ => None,
        }
    }

    /// The space that a generic `parameter` can take, given that it gets `argument`.
    ///
    /// The function casts it back for every use but an access, and that must give `argument` again.
    pub(crate) fn for_parameter(&self, argument: Value<'m>, parameter: Value<'m>) -> Option<Space> {
        let space = self.pointee(argument)?;
        let Fact { may_be_null, may_stray, .. } = self.0[&Node::Value(argument)];
        let is_cut_short = may_stray && matches!(space, Space::LDS | Space::PRIVATE);
        (!may_be_null && (!is_cut_short || is_only_accessed(parameter))).then_some(space)
    }
}

/// Whether the node is an offset or a mask that may lead out of its object.
fn strays(node: Node<'_>) -> bool {
    let Node::Value(value) = node else { return false };
    let Some(step) = value.displacement() else {
        return value.as_call().and_then(Call::intrinsic_name).as_deref() == Some("ptrmask");
    };
    let base = value.operand(0);
    let is_cast = base.operation() == Some(Opcode::AddrSpaceCast);
    let room =
        (if is_cast { base.operand(0) } else { base }).as_variable().map_or(0, Variable::size);
    !value.is_in_bounds() && !step.fixed().is_some_and(|bytes| (0..=room as i64).contains(&bytes))
}

/// Whether `pointer` and its offsets are used only as the addresses of plain loads and stores.
fn is_only_accessed(pointer: Value<'_>) -> bool {
    let mut pending = vec![pointer];
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter_map(Value::as_instruction) {
            match user.opcode() {
                Opcode::GetElementPtr if user.space().is_some() => pending.push(user.value()),
                Opcode::Load if user.atomicity().is_none() => {}
                Opcode::Store if user.atomicity().is_none() && user.operand(0) != pointer => {}
                _ => return false,
            }
        }
    }
    true
}

/// What is known of a node without looking at where it comes from.
fn evident(node: Node<'_>, vendor: Vendor) -> Option<Fact> {
    let Node::Value(value) = node else { return None };
    let region = match value.space() {
        _ if value.kind() == ValueKind::Undefined => Region::Nowhere,
        Some(Space::GENERIC) if value.kind() == ValueKind::Zero => {
            return Some(Fact { may_be_null: true, ..Fact::of(Region::Nowhere) });
        }
        Some(Space::GENERIC) if value.operation() == Some(Opcode::AddrSpaceCast) => {
            match value.operand(0).space() {
                Some(space @ (Space::GLOBAL | Space::LDS | Space::CONSTANT | Space::PRIVATE)) => {
                    Region::Only(space)
                }
                _ => Region::Anywhere,
            }
        }
        Some(Space::GENERIC) if vendor == Vendor::Nvidia && is_kernel_pointer(value) => {
            Region::Only(Space::GLOBAL)
        }
        Some(Space::GENERIC) | None => return None,
        // It has become generic through an integer or memory, and not by a cast. Only a global
        // address has the same bits in both spaces.
        Some(Space::GLOBAL) => Region::Only(Space::GLOBAL),
        Some(_) => Region::Anywhere,
    };
    Some(Fact::of(region))
}

/// CUDA's pointer arguments are generic in the IR, but the host can pass only global addresses.
fn is_kernel_pointer(value: Value<'_>) -> bool {
    value.as_parameter().is_some_and(|(function, position)| {
        function.is_kernel() && function.passed_in_memory(position).is_none()
    })
}
