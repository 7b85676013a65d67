//! The attempts at one launch, and which finding stands.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::access::MemoryId;
use super::attempt::{Attempt, Shape};
use super::detail::{Detail, Interrupt};
use super::global::SharedShadow;
use super::ordering::Graph;
use super::suspects::Suspects;
use crate::lock;

/// The workgroups that are reversed together. They fit on a GPU at once, so a kernel that waits for
/// lower workgroups still ends.
const REVERSED_TOGETHER: u64 = 64;
/// The turns that a launch goes on for after a finding has been deferred.
const MOST_TURNS_DEFERRED: u32 = 256;

/// Calls `attempt` until it has run the launch with enough detail, and gives the verdict.
///
/// Each call has to start from the memory that the first one found. The last call, if there is no
/// finding, runs the workgroups in their usual order.
pub(crate) fn run_checked(
    detail: &mut Detail,
    shape: Shape,
    mut attempt: impl FnMut(&Checker<'_>) -> Result<(), Interrupt>,
) -> Result<(), Finding> {
    if u32::try_from(shape.workgroups).is_err() {
        let what = format!("{} workgroups are more than can be checked", shape.workgroups);
        return Err(Cause::Unsupported.because(what));
    }
    let (mut suspects, mut is_replay, mut has_reversed) = (Suspects::default(), false, false);
    loop {
        let is_reversed = detail.varies_order && !has_reversed;
        let checker = Checker {
            attempt: Attempt {
                shape,
                detail,
                suspects: &suspects,
                new_suspects: Mutex::default(),
                has_synchronised: false.into(),
                late_refinement: OnceLock::new(),
                guards: Mutex::default(),
            },
            is_replay: std::mem::replace(&mut is_replay, true),
            is_reversed,
            shadows: Mutex::default(),
            graph: Mutex::default(),
            deferred: OnceLock::new(),
            turns_deferred: 0.into(),
        };
        let outcome = match (attempt(&checker), checker.attempt.late_refinement.get()) {
            (Err(Interrupt::Finding(finding)), _) if is_final(&finding) => {
                return Err(checker
                    .deferred
                    .into_inner()
                    .filter(|_| finding.cause != Cause::Race)
                    .unwrap_or(finding));
            }
            (_, Some(&refinement)) => Err(refinement.into()),
            (outcome, None) => outcome,
        };
        let new_suspects = std::mem::take(&mut *lock(&checker.attempt.new_suspects));
        let finding = match outcome {
            Err(Interrupt::Replay(refinement)) => {
                detail.refine(refinement);
                // Suspects are known by their times, which more detail can change.
                suspects = Suspects::default();
                continue;
            }
            Err(Interrupt::Finding(finding)) => checker.deferred.into_inner().or(Some(finding)),
            Ok(()) => checker.deferred.into_inner().or(lock(&checker.attempt.guards).verdict()),
        };
        if suspects.absorb(new_suspects) {
            continue;
        }
        match finding {
            Some(finding) => return Err(finding),
            None if is_reversed => (has_reversed, suspects) = (true, Suspects::default()),
            None => return Ok(()),
        }
    }
}

/// A race would explain any other finding, but after a timeout there is no time to look for one.
fn is_final(finding: &Finding) -> bool {
    matches!(finding.cause, Cause::Race | Cause::Timeout)
}

/// The checks of one attempt at a launch.
pub(crate) struct Checker<'a> {
    pub(super) attempt: Attempt<'a>,
    /// The order of accesses to global memory. Each workgroup has its own graph for LDS.
    pub(super) graph: Mutex<Graph>,
    is_replay: bool,
    is_reversed: bool,
    shadows: Mutex<FxHashMap<MemoryId, Arc<SharedShadow>>>,
    deferred: OnceLock<Finding>,
    turns_deferred: AtomicU32,
}

impl Checker<'_> {
    /// Whether an earlier attempt has changed memory.
    pub(crate) fn is_replay(&self) -> bool {
        self.is_replay
    }

    /// Whether the workgroups must all run on one CPU thread, so that their order is known.
    pub(crate) fn is_serial(&self) -> bool {
        self.attempt.detail.varies_order || !self.attempt.suspects.is_empty()
    }

    /// Whether each workgroup's waves should take their turns in the opposite order.
    pub(crate) fn is_reversed(&self) -> bool {
        self.is_reversed
    }

    /// The ordinal of the workgroup to start, when `started` others have.
    pub(crate) fn workgroup_after(&self, started: u64) -> u64 {
        if !self.is_reversed {
            return started;
        }
        let first = started - started % REVERSED_TOGETHER;
        (first + REVERSED_TOGETHER).min(self.attempt.shape.workgroups) - 1 - (started - first)
    }

    /// Keeps a use of undefined memory for later, in case the missing write turns up and shows a
    /// race. The lanes that made the use should stop, and the others go on.
    pub(crate) fn defer(&self, finding: Finding) {
        self.deferred.get_or_init(|| finding);
    }

    /// To be called before each turn of a workgroup. Fails once a deferred finding has waited enough.
    pub(crate) fn start_turn(&self) -> Result<(), Finding> {
        let is_due =
            |_: &&Finding| self.turns_deferred.fetch_add(1, Relaxed) >= MOST_TURNS_DEFERRED;
        self.deferred.get().filter(is_due).cloned().map_or(Ok(()), Err)
    }

    pub(super) fn shadow(&self, memory: MemoryId, len: u64) -> Arc<SharedShadow> {
        let detail =
            || self.attempt.detail.objects.get(&memory.class()).cloned().unwrap_or_default();
        let new = || Arc::new(SharedShadow::new(detail(), len));
        lock(&self.shadows).entry(memory).or_insert_with(new).clone()
    }
}
