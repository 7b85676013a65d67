//! Random sequences of what the waves of a small launch do.

use std::ops::Range;

use lowering::ir::SyncScope;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::check::{Kind, MemoryId, Order, Spaces};

pub(super) const WORKGROUPS: usize = 2;
pub(super) const WAVES: usize = 2;
pub(super) const WAVE_SIZE: usize = 4;
pub(super) const OBJECT_BYTES: u64 = 1024;

const WHOLE_WAVE: u64 = (1 << WAVE_SIZE) - 1;
const MOST_STEPS: usize = 120;

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub workgroup: usize,
    pub wave: usize,
    pub mask: u64,
    pub act: Act,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Act {
    /// A write stores `value` in every byte. An atomic has an order.
    Access {
        touch: Touch,
        value: u8,
        order: Option<Order>,
    },
    Fence(Order),
    Synchronise,
    Barrier {
        needs_fence: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub kind: Kind,
    pub memory: MemoryId,
    pub size: u32,
    start: u64,
    stride: u64,
}

impl Touch {
    pub(super) fn bytes(self, lane: usize) -> Range<u64> {
        let start = self.start + lane as u64 * self.stride;
        start..start + u64::from(self.size)
    }
}

fn memory() -> impl Strategy<Value = MemoryId> {
    select(&[MemoryId::Lds(0), MemoryId::Global(0)])
}

fn mask() -> impl Strategy<Value = u64> {
    prop_oneof![select(&[1, 2, WHOLE_WAVE]), 1..=WHOLE_WAVE]
}

/// They crowd around the boundary between two lines.
fn plain_access() -> impl Strategy<Value = (u64, Act)> {
    let shape = (select(&[1, 4, 4, 4, 8, 12]), 0..4u64, 0..3u64);
    (mask(), select(&[Kind::Read, Kind::Write]), memory(), shape, 0..2u8).prop_map(
        |(mask, kind, memory, (size, word, gap), value)| {
            let (start, stride) = (504 + 4 * word, gap * u64::from(size));
            let touch = Touch { kind, memory, size, start, stride };
            (mask, Act::Access { touch, value, order: None })
        },
    )
}

fn order() -> impl Strategy<Value = Order> {
    let scope = select(&[SyncScope::Workgroup, SyncScope::Device, SyncScope::Device]);
    (any::<[bool; 2]>(), scope, 0..6).prop_map(|([acquires, releases], scope, spaces)| Order {
        acquires,
        releases,
        scope,
        spaces: Spaces { lds: spaces != 0, global: spaces != 1 },
    })
}

/// Most are of a flag that plain accesses leave alone.
fn atomic() -> impl Strategy<Value = (u64, Act)> {
    (select(&[1, 2]), any::<bool>(), memory(), select(&[0, 0, 0, 512]), order()).prop_map(
        |(mask, writes, memory, start, order)| {
            let kind = if writes { Kind::AtomicWrite } else { Kind::AtomicRead }(order.scope);
            let touch = Touch { kind, memory, size: 4, start, stride: 0 };
            (mask, Act::Access { touch, value: 0, order: Some(order) })
        },
    )
}

fn steps(act: impl Strategy<Value = (u64, Act)>) -> impl Strategy<Value = Vec<Step>> {
    let step = (0..WORKGROUPS, 0..WAVES, act).prop_map(|(workgroup, wave, (mask, act))| Step {
        workgroup,
        wave,
        mask,
        act,
    });
    vec(step, ..MOST_STEPS)
}

pub(super) fn with_atomics() -> impl Strategy<Value = Vec<Step>> {
    steps(prop_oneof![
        8 => plain_access(),
        8 => atomic(),
        3 => (mask(), order().prop_map(Act::Fence)),
        2 => (mask(), Just(Act::Synchronise)),
        1 => Just((WHOLE_WAVE, Act::Barrier { needs_fence: false })),
    ])
}

pub(super) fn with_bare_barriers() -> impl Strategy<Value = Vec<Step>> {
    steps(prop_oneof![
        4 => plain_access(),
        2 => (Just(WHOLE_WAVE), order().prop_map(Act::Fence)),
        2 => Just((WHOLE_WAVE, Act::Barrier { needs_fence: true })),
    ])
}
