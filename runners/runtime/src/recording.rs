//! Keeps launches with all the memory that they use, so that they can be run without the program.

use std::ops::Range;
use std::sync::Arc;

use cpu_devices::{Machine, Owner, Touch};
use device::{Code, Launch};
use results::AccessKind;
use rustc_hash::FxHashSet;

/// The most bytes of buffers in a recording, before and after launches together.
const MOST_RECORDED_BYTES: u64 = 256 << 20;
/// The most launches in a recording.
const MOST_RECORDED_LAUNCHES: usize = 1000;

/// The launches that could be kept.
#[derive(Default)]
pub struct Recording {
    /// In the order in which they were made.
    pub launches: Vec<RecordedLaunch>,
    /// Each reason for which launches were left out, with their number.
    pub left_out: Vec<(&'static str, u64)>,
    bytes: u64,
    /// The symbols of the kernels that are in it.
    kernels: FxHashSet<String>,
}

/// One launch, and what it did.
pub struct RecordedLaunch {
    /// Its number in its process, from 1.
    pub number: u64,
    /// Its module.
    pub code: Arc<Code>,
    /// Its kernel and its shape.
    pub launch: Launch,
    /// The bytes of each parameter, with the program's addresses in them.
    pub arguments: Vec<Vec<u8>>,
    /// The module's variables, and the allocations that the arguments point into.
    pub buffers: Vec<RecordedBuffer>,
    /// Whether it ended in a finding, so that no buffer has contents after it.
    pub has_failed: bool,
}

/// An allocation or a variable.
pub struct RecordedBuffer {
    /// Where the program had it.
    pub addresses: Range<u64>,
    /// The variable's symbol.
    pub symbol: Option<String>,
    /// The contents before the launch, unless nothing had set any and none is needed.
    pub before: Option<Vec<u8>>,
    /// The contents after the launch, if it wrote any.
    pub after: Option<Vec<u8>>,
    /// Whether atomics updated it, in an order that another run need not repeat.
    pub is_accumulated: bool,
    was_unset: bool,
}

const TOO_LARGE: &str = "the recording has reached its size";
const HAS_POINTERS: &str = "they use pointers that are stored in memory";
const NO_EFFECT: &str = "they store nothing";

fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}

impl RecordedBuffer {
    fn len(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    fn read(&self, machine: &Machine) -> Option<Vec<u8>> {
        machine.read(self.addresses.start, self.len()).ok()
    }

    /// Whether nothing has set all of its bytes, or else any. `None` if each is set.
    fn unset(&self, machine: &Machine) -> Option<bool> {
        machine
            .unset_bytes(self.addresses.start, self.len())
            .map_or(Some(false), |it| Some(it?.is_all))
    }
}

impl RecordedLaunch {
    /// A launch that is about to be made, with no contents yet.
    pub(crate) fn new(
        (number, code): (u64, Arc<Code>),
        (launch, arguments): (&Launch, &[Vec<u8>]),
        variables: Vec<(String, Range<u64>)>,
        machine: &Machine,
    ) -> Self {
        let pointed_at = arguments.iter().flat_map(|bytes| words(bytes)).filter_map(|word| {
            let found =
                machine.allocation_at(word).or_else(|| machine.allocation_at(word.wrapping_sub(1)));
            found.filter(|(_, owner)| matches!(owner, Owner::Device | Owner::Host))
        });
        let all = variables.into_iter().map(|(symbol, addresses)| (addresses, Some(symbol)));
        let mut buffers: Vec<RecordedBuffer> = Vec::new();
        for (addresses, symbol) in pointed_at.map(|(addresses, _)| (addresses, None)).chain(all) {
            if !addresses.is_empty() && buffers.iter().all(|known| known.addresses != addresses) {
                let (before, after, is_accumulated, was_unset) = Default::default();
                buffers.push(RecordedBuffer {
                    addresses,
                    symbol,
                    before,
                    after,
                    is_accumulated,
                    was_unset,
                });
            }
        }
        let (launch, arguments) = (launch.clone(), arguments.to_vec());
        Self { number, code, launch, arguments, buffers, has_failed: false }
    }

    /// The most bytes that it can add to a recording.
    fn most_bytes(&self) -> u64 {
        self.buffers.iter().map(|buffer| 2 * buffer.len()).sum()
    }

    fn contents(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.buffers.iter().flat_map(|buffer| buffer.before.iter().chain(&buffer.after))
    }
}

impl Recording {
    /// Notes that a launch is missing, and why.
    pub fn leave_out(&mut self, why: &'static str) {
        match self.left_out.iter_mut().find(|(known, _)| *known == why) {
            Some((_, count)) => *count += 1,
            None => self.left_out.push((why, 1)),
        }
    }

    /// Reads the buffers, if there is room. Half of it is kept for kernels that have not run yet.
    pub(crate) fn start(
        &mut self,
        mut launch: RecordedLaunch,
        machine: &Machine,
    ) -> Option<RecordedLaunch> {
        let share = if self.kernels.contains(&launch.launch.kernel) { 2 } else { 1 };
        if self.bytes + launch.most_bytes() > MOST_RECORDED_BYTES / share as u64
            || self.launches.len() >= MOST_RECORDED_LAUNCHES / share
        {
            self.leave_out(TOO_LARGE);
            return None;
        }
        for buffer in &mut launch.buffers {
            (buffer.before, buffer.was_unset) =
                (buffer.read(machine), buffer.unset(machine) == Some(true));
        }
        Some(launch)
    }

    /// Adds a launch that has run. `touches` is `None` if it ended in a finding.
    pub(crate) fn finish(
        &mut self,
        mut launch: RecordedLaunch,
        touches: Option<&[Touch]>,
        machine: &Machine,
    ) {
        launch.has_failed = touches.is_none();
        for buffer in &mut launch.buffers {
            let (start, end) = (buffer.addresses.start, buffer.addresses.end);
            let has = |kind| {
                let ranges = touches
                    .into_iter()
                    .flatten()
                    .filter(|it| it.kind == kind)
                    .flat_map(|it| &it.addresses);
                ranges.into_iter().any(|range| range.start < end && start < range.end)
            };
            buffer.is_accumulated = has(AccessKind::AtomicWrite);
            if buffer.is_accumulated || has(AccessKind::Write) {
                buffer.after = buffer.read(machine);
            }
            // Filler that the launch leaves in a result has to be there from the start.
            if buffer.was_unset && (buffer.after.is_none() || buffer.unset(machine).is_none()) {
                buffer.before = None;
            }
        }
        let is_address = |word: u64| word >> 40 != 0 && machine.allocation_at(word).is_some();
        if launch.contents().any(|bytes| words(bytes).any(is_address)) {
            self.leave_out(HAS_POINTERS);
        } else if !launch.has_failed && launch.buffers.iter().all(|buffer| buffer.after.is_none()) {
            self.leave_out(NO_EFFECT);
        } else {
            self.bytes += launch.contents().map(|bytes| bytes.len() as u64).sum::<u64>();
            self.kernels.insert(launch.launch.kernel.clone());
            self.launches.push(launch);
        }
    }
}
