//! Which loads and stores are atomic.
//!
//! Machine code often does not say: an atomic load from LDS is a `ds_read` like any other, and
//! before gfx942 no atomic store is marked. So every unmarked access is first taken to be plain. If
//! two then race that may both have been meant as atomic, they are taken to be so, and the launch
//! is replayed. What they order is then ordered, and any other race still shows.

use std::sync::OnceLock;

use lowering::ir::{self, Opcode, SyncScope};

use super::instruction::{Exit, Step, Transfer, Update};
use super::isa::Isa;
use super::program::Code;
use crate::check::{Event, Kind, Race, Site, Space};

/// The most basic blocks in a loop that polls.
const POLLING_BLOCKS: usize = 6;

/// What a module's IR says about its atomics.
#[derive(Default)]
struct Declared {
    /// By space, then for loads and for stores: the widest scope of those that leave no mark.
    unmarked: [[Option<SyncScope>; 2]; 2],
    /// Whether there is IR, and neither assembly nor a volatile access may stand for an atomic.
    is_complete: bool,
}

/// A module's IR, which is read only once there is a race.
pub(super) struct Intent {
    ir: Vec<u8>,
    isa: Isa,
    declared: OnceLock<Declared>,
}

fn accesses_memory(assembly: &str) -> bool {
    ["load", "store", "ds_read", "ds_write"].iter().any(|word| assembly.contains(word))
}

fn declared_atomics(text: &[u8], isa: Isa) -> Declared {
    let Ok(module) = ir::Module::parse(text, "kernel") else { return Declared::default() };
    let Declared { mut unmarked, .. } = Declared::default();
    let mut is_complete = module.kernels().next().is_some();
    for instruction in module.instructions() {
        let assembly = instruction.as_call().and_then(|call| call.callee().inline_asm());
        is_complete &= !assembly.is_some_and(|(text, _)| accesses_memory(&text));
        let is_store = match instruction.opcode() {
            Opcode::Load => false,
            Opcode::Store => true,
            // The back end makes a load of an update that changes nothing.
            Opcode::AtomicRMW if instruction.operand(1).as_signed() == Some(0) => false,
            _ => continue,
        };
        is_complete &= !instruction.is_volatile();
        let Some((_, scope)) = instruction.atomicity() else { continue };
        let space = instruction.operand(usize::from(is_store)).space();
        let is_marked = scope == SyncScope::Device && (!is_store || isa.marks_atomic_stores());
        let reaches =
            [space != Some(ir::Space::GLOBAL), space != Some(ir::Space::LDS) && !is_marked];
        for (widest, _) in unmarked.iter_mut().zip(reaches).filter(|&(_, reaches)| reaches) {
            widest[usize::from(is_store)] = widest[usize::from(is_store)].max(Some(scope));
        }
    }
    Declared { unmarked, is_complete }
}

/// One of the two instructions in a race.
#[derive(Clone, Copy)]
struct Party {
    event: Event,
    bytes: u32,
    update: Option<Update>,
}

impl Party {
    /// Gives nothing for an instruction that cannot be atomic, or that was not waited for.
    fn new(event: Event, code: Code<'_>) -> Option<Self> {
        let (bytes, update) = match &code.block_at(event.site)?.lines.first()?.step {
            Step::Access(access) if !access.to_lds => match &access.transfers[..] {
                [(_, Transfer::Atomic(atomic))] => (atomic.bytes, Some(atomic.update)),
                [(_, transfer)] => (transfer.bytes(), None),
                _ => return None,
            },
            Step::ScalarLoad(load) => (load.element.bytes, None),
            _ => return None,
        };
        let party = Self { event, bytes, update };
        (bytes <= 8 || !party.is_plain()).then_some(party)
    }

    fn is_plain(self) -> bool {
        matches!(self.event.kind, Kind::Read | Kind::Write)
    }

    /// The back end builds the atomics that the hardware lacks from a plain load and a loop that
    /// compares and swaps, and those of less than a word from updates of the whole word.
    fn is_part_of_expansion(self, other: Self) -> bool {
        other.update == Some(Update::CompareSwap) || other.update.is_some() && self.bytes < 4
    }
}

/// Whether a few blocks that neither store nor meet a barrier lead from `from` back to `site`.
fn polls(code: Code<'_>, site: Site, from: Site, blocks_left: usize) -> bool {
    let Some(block) = code.block_at(from).filter(|_| blocks_left > 0) else { return false };
    if blocks_left < POLLING_BLOCKS && block.lines.iter().any(|line| line.site == site) {
        return true;
    }
    let stores = |step: &Step| matches!(step, Step::Access(access) if access.is_shared_store());
    let Exit::Branch { target, .. } = block.exit else { return false };
    !block.lines.iter().any(|line| stores(&line.step))
        && [target, block.next]
            .into_iter()
            .any(|to| polls(code, site, code.site(to), blocks_left - 1))
}

impl Intent {
    pub(super) fn new(ir: &[u8], isa: Isa) -> Self {
        Self { ir: ir.to_vec(), isa, declared: OnceLock::new() }
    }

    /// The instructions to take as atomic because of `race`. If there are none, it stands.
    pub(super) fn likely_atomics(&self, race: Race, code: Code<'_>) -> Vec<Site> {
        let [Some(own), Some(other)] = [race.own, race.other].map(|it| Party::new(it, code)) else {
            return Vec::new();
        };
        let space = race.memory.space();
        let distance = match own.event.workgroup == other.event.workgroup {
            false => SyncScope::Device,
            true if code.wave_of(own.event.thread) == code.wave_of(other.event.thread) => {
                SyncScope::Wave
            }
            true => SyncScope::Workgroup,
        };
        let declared = self.declared.get_or_init(|| declared_atomics(&self.ir, self.isa));
        let is_declared = |(party, rival): (Party, Party)| {
            let widest = declared.unmarked[space as usize][usize::from(party.event.kind.writes())];
            widest >= Some(distance) || party.is_part_of_expansion(rival)
        };
        // Otherwise only the shape of a flag or a lock tells.
        let looks_atomic = |&(party, rival): &(Party, Party)| match party.event {
            Event { kind: Kind::Write, .. } => {
                let is_marked = space == Space::Global && self.isa.marks_atomic_stores();
                !is_marked && !rival.is_plain() && rival.update != Some(Update::Combine)
            }
            Event { site, .. } => {
                distance < SyncScope::Device && polls(code, site, site, POLLING_BLOCKS)
            }
        };
        let plain = [(own, other), (other, own)].into_iter().filter(|(party, _)| party.is_plain());
        let are_declared = plain.clone().all(is_declared);
        let atomic =
            plain.filter(|pair| are_declared || !declared.is_complete && looks_atomic(pair));
        atomic.map(|(party, _)| party.event.site).collect()
    }
}
