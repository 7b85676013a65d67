//! What every workgroup's checks share during one attempt at a launch.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use lowering::ir::SyncScope;

use super::access::{MemoryId, Order};
use super::detail::{Detail, Refinement};
use super::guards::Guards;
use super::suspects::Suspects;

/// A launch, as far as the checker cares.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub workgroups: u64,
    /// The threads in a workgroup.
    pub threads: u32,
    pub wave_size: u32,
    /// Whether a wave acts as one thread, as it does in AMD's machine code.
    pub is_lockstep: bool,
    /// If not, only time is kept.
    pub checks_races: bool,
    /// The workspace of a cooperative launch.
    pub workspace: Option<MemoryId>,
}

impl Shape {
    /// The order that an atomic on `memory` gives. A grid's barrier promises to order everything,
    /// though ROCm's relies on its caches for that and has only relaxed atomics.
    pub(super) fn order_of(self, order: Order, memory: MemoryId) -> Order {
        if self.workspace == Some(memory) {
            Order::new(true, true, SyncScope::Device)
        } else {
            order
        }
    }

    /// The thread whose knowledge a lane shares.
    pub(super) fn actor(self, wave: usize, lane: usize) -> usize {
        wave * self.wave_size as usize + if self.is_lockstep { 0 } else { lane }
    }
}

pub(super) struct Attempt<'a> {
    pub shape: Shape,
    pub detail: &'a Detail,
    /// Those of the earlier attempts, and those of this one.
    pub suspects: &'a Suspects,
    pub new_suspects: Mutex<Suspects>,
    /// Whether an atomic or part of a wave has made an order that only the graph can follow.
    pub has_synchronised: AtomicBool,
    /// What a workgroup found to be needed as it ended.
    pub late_refinement: OnceLock<Refinement>,
    pub guards: Mutex<Guards>,
}
