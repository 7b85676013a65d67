//! The address space that each generic pointer points into: a fixed point over the [`Flow`].

use rustc_hash::FxHashMap;

use super::{Flow, Node};
use crate::Vendor;
use crate::ir::{Opcode, Space, Value, ValueKind};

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
}

impl Fact {
    const fn of(region: Region) -> Self {
        Self { region, may_be_null: false }
    }

    fn join(self, other: Self) -> Self {
        let region = match (self.region, other.region) {
            (Region::Nowhere, region) | (region, Region::Nowhere) => region,
            (a, b) if a == b => a,
            _ => Region::Anywhere,
        };
        Self { region, may_be_null: self.may_be_null || other.may_be_null }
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
                        Fact::of(Region::Nowhere)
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

    /// The space that a generic `pointer` can be cast to and back without change.
    pub(crate) fn exact(&self, pointer: Value<'m>) -> Option<Space> {
        self.pointee(pointer).filter(|_| !self.0[&Node::Value(pointer)].may_be_null)
    }
}

/// What is known of a node without looking at where it comes from.
fn evident(node: Node<'_>, vendor: Vendor) -> Option<Fact> {
    let Node::Value(value) = node else { return None };
    let region = match value.space() {
        _ if value.kind() == ValueKind::Undefined => Region::Nowhere,
        Some(Space::GENERIC) if value.kind() == ValueKind::Zero => {
            return Some(Fact { region: Region::Nowhere, may_be_null: true });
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
        // Its bits are being reused without a cast, which only a global address survives.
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
