//! The findings that a running strand can make.

use itertools::Itertools;
use results::{AccessKind, Cause, Finding, Location, Place, Thread};

use super::step::{Cpu, Stop};
use super::strands::Strand;
use crate::check::{Event, Kind, MemoryId, Origin, Race, Taint};
use crate::lanes::first_lane;
use crate::machine::Allocation;
use crate::memory::address::{self, Region};
use crate::sim::program::{Access, Action, Reach, Row, slot};

/// The most characters in the story of how an undefined value was passed on.
const MAX_STORY: usize = 600;

impl Cpu<'_, '_> {
    fn thread(&self, lane: usize) -> Thread {
        let thread = self.wave.first_thread + lane as u32;
        self.grid.attempt.geometry.describe_thread(self.common.ordinal, thread)
    }

    fn place(&self) -> Place {
        self.program.place(self.strand.pc).clone()
    }

    /// A finding of the form "thread `does` at file:line".
    #[cold]
    pub(super) fn blame(&self, lane: usize, cause: Cause, does: &str) -> Stop {
        let (thread, place) = (self.thread(lane), self.place());
        cause
            .because(format!("{thread} {does} {place}"))
            .by(AccessKind::Execute, thread, place)
            .into()
    }

    /// A sentence on where a strand waits, and the same as data.
    fn waiter(&self, strand: &Strand, how: &str) -> (String, results::Access) {
        let (thread, path) = (self.thread(first_lane(strand.mask)), strand.path().collect_vec());
        let places = path.iter().rev().take(3).map(|&pc| self.program.place(pc)).join(", called ");
        let place = self.program.place(strand.pc).clone();
        let sentence = format!("{thread} waits {how} {places}");
        (sentence, results::Access { kind: AccessKind::Execute, thread, place })
    }

    /// Two strands of the wave that can never meet, each with how it waits.
    #[cold]
    pub(super) fn deadlock(&self, cause: Cause, waits: [(&Strand, &str); 2]) -> Finding {
        let [(first, a), (second, b)] = waits.map(|(strand, how)| self.waiter(strand, how));
        Finding { accesses: vec![a, b], ..cause.because(format!("{first}, but {second}")) }
    }

    /// A lane that has gone around the barrier at which others wait.
    #[cold]
    pub(super) fn bypass(&self, waiting: &Strand, lane: usize, goes_on_to: &str) -> Finding {
        let (waiter, wait) = self.waiter(waiting, "at the barrier");
        let (thread, place) = (self.thread(lane), self.place());
        let message =
            format!("{waiter}, but {thread} skips it and goes on to {goes_on_to} {place}");
        let finding = Finding { accesses: vec![wait], ..Cause::Barrier.because(message) };
        finding.by(AccessKind::Execute, thread, place)
    }

    fn memory(&self, id: MemoryId) -> Option<&Allocation> {
        match id {
            MemoryId::Lds(slot) => self.lds.get(slot as usize),
            _ => self.grid.attempt.memory.get(id),
        }
    }

    fn location(&self, id: MemoryId, offset: i64) -> Location {
        let name = if let MemoryId::Stack(pc) = id { self.program.slot_name(pc) } else { "memory" };
        let unnamed = || Location { name: name.to_owned(), offset, element: None };
        self.memory(id).map_or_else(unnamed, |memory| memory.object.describe(offset))
    }

    fn bad_access(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        (cause, problem): (Cause, &str),
        what: &str,
    ) -> Finding {
        let (thread, place, kind) = (self.thread(lane), self.place(), AccessKind::from(kind));
        let (verb, size, plural) =
            (kind.verb(), access.size, if access.size == 1 { "" } else { "s" });
        cause
            .because(format!("{problem}: {thread} {verb} {size} byte{plural} {place} {what}"))
            .by(kind, thread, place)
    }

    /// An access that is near no object that its pointer can reach.
    #[cold]
    pub(super) fn stray(&self, lane: usize, access: &Access, kind: Kind, flat: u64) -> Stop {
        let what = match (address::locate(flat), access.reach) {
            ((Region::Null, offset), _) => format!("through a null pointer, at byte {offset}"),
            ((Region::Lds | Region::Stack, _), Reach::Global) => {
                "through a global pointer that was made from an LDS or a stack address".to_owned()
            }
            ((Region::Lds | Region::Stack, offset), _) if slot::is_near_nowhere(offset) => {
                "through a pointer that is far outside its variable, or was cast to the wrong address space".to_owned()
            }
            ((Region::Lds, offset), _) => {
                format!("from LDS address {offset:#x}, which is near no variable")
            }
            ((Region::Stack, offset), _) => {
                format!("from stack address {offset:#x}, which is near no live local variable")
            }
            _ => format!("from address {flat:#x}, which is near no buffer or variable"),
        };
        self.bad_access(lane, access, kind, (Cause::OutOfBounds, "invalid address"), &what).into()
    }

    /// An access that `memory` does not allow.
    #[cold]
    pub(super) fn refuse(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        memory: &Allocation,
        offset: i64,
    ) -> Stop {
        let object = &memory.object;
        match &memory.flaw {
            Some(flaw) => self.blame(
                lane,
                Cause::Unsupported,
                &format!("{} {}, {flaw},", AccessKind::from(kind).verb(), object.name),
            ),
            None if kind.writes() && object.read_only && object.contains(offset, access.size) => {
                let (problem, location) =
                    ((Cause::Fault, "read-only memory"), object.describe(offset));
                let finding =
                    self.bad_access(lane, access, kind, problem, &format!("in {location}"));
                finding.about(location).into()
            }
            None => self.out_of_bounds(lane, access, kind, memory.id, offset, object.len),
        }
    }

    /// An access that leaves an object of `len` bytes, or that is inside it and misaligned.
    #[cold]
    pub(super) fn out_of_bounds(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        id: MemoryId,
        offset: i64,
        len: u64,
    ) -> Stop {
        let location = self.location(id, offset);
        let (problem, what) = if offset >= 0 && offset as u64 + u64::from(access.size) <= len {
            (
                "misaligned access",
                format!("in {location}, which is no multiple of {}", access.alignment),
            )
        } else {
            ("out of bounds", format!("in {location}, but it has {len} bytes"))
        };
        self.bad_access(lane, access, kind, (Cause::OutOfBounds, problem), &what)
            .about(location)
            .into()
    }

    fn bare_race(&self, race: Race) -> Finding {
        let access = |Event { workgroup, thread, site, kind }| results::Access {
            kind: kind.into(),
            thread: self.grid.attempt.geometry.describe_thread(workgroup.into(), thread.into()),
            place: self.program.place(site).clone(),
        };
        Finding::race(
            self.location(race.memory, race.offset as i64),
            [race.other, race.own].map(access),
        )
    }

    /// Adds what the race's author most likely overlooked.
    fn with_advice(&self, finding: Finding, race: Race) -> Finding {
        let is_copy = |event: &Event| {
            matches!(self.program.ops[event.site as usize].action, Action::Copies(_))
        };
        if [race.own, race.other]
            .iter()
            .all(|event| !matches!(event.kind, Kind::Read | Kind::Write))
        {
            finding.adding("the atomics' scopes do not include both threads")
        } else if [race.own, race.other].iter().any(is_copy) {
            finding.adding("an asynchronous copy ends only when it is waited for")
        } else if self.checks.lacks_fence(race.memory.space()) {
            finding.adding(
                "an `s_barrier` orders memory only after a release fence or a wait that covers it",
            )
        } else {
            finding
        }
    }

    #[cold]
    pub(super) fn race(&self, race: Race) -> Finding {
        self.with_advice(self.bare_race(race), race)
    }

    /// A race whose value a lane uses. `purpose` is such as "branches on".
    #[cold]
    pub(super) fn used_race(&self, race: Race, lane: usize, purpose: &str) -> Finding {
        self.with_advice(self.bare_race(race).used(self.thread(lane), purpose, self.place()), race)
    }

    /// Fails if a running lane of `row` is tainted. `purpose` goes before "an undefined value".
    #[inline]
    pub(super) fn require_clean(&self, row: Row, purpose: &str) -> Result<(), Stop> {
        self.require_clean_lanes(row, self.strand.mask, purpose)
    }

    #[inline]
    pub(super) fn require_clean_lanes(
        &self,
        row: Row,
        mask: u64,
        purpose: &str,
    ) -> Result<(), Stop> {
        let first = self.wave.registers.first_taint(row, mask);
        first.map_or(Ok(()), |(lane, taint)| Err(self.misuse(lane, taint, purpose)))
    }

    #[cold]
    pub(super) fn misuse(&self, lane: usize, taint: Taint, purpose: &str) -> Stop {
        let (thread, place) = (self.thread(lane), self.place());
        let read_from = match taint.origin {
            Origin::Unsampled => return Stop::Workgroup,
            Origin::Race(race) => return self.used_race(race, lane, purpose).into(),
            Origin::Memory { memory, offset } => Some((memory, offset as i64)),
            _ => None,
        };
        let message =
            format!("{thread} {purpose} an undefined value {place}: {}", self.origin(taint));
        let finding =
            Cause::Uninitialized.because(message).by(AccessKind::Use, thread.clone(), place);
        let Some((memory, offset)) = read_from else { return finding.into() };
        let read = self.program.place(taint.site).clone();
        let finding =
            finding.about(self.location(memory, offset)).by(AccessKind::Read, thread, read);
        match memory {
            MemoryId::Stack(_) => finding.into(),
            _ => Stop::Strand(Box::new(finding)),
        }
    }

    /// A sentence on a lane's store of undefined bits.
    pub(super) fn undefined_store(&self, lane: usize, taint: Taint) -> String {
        format!(
            "{} stored an undefined value there {}: {}",
            self.thread(lane),
            self.place(),
            self.origin(taint)
        )
    }

    fn origin(&self, taint: Taint) -> String {
        let place = self.program.place(taint.site);
        match taint.origin {
            Origin::Variable => {
                format!("it comes from {}, which was never set", self.program.slot_name(taint.site))
            }
            Origin::Poison(cause) => format!("it comes from {cause} {place}"),
            Origin::InactiveLane => format!("it was read {place} from a lane that took no part"),
            Origin::Memory { memory: id, offset } => {
                let read = format!("it was read {place} from {}", self.location(id, offset as i64));
                match self.memory(id).and_then(|memory| memory.note_at(offset)) {
                    Some(note) if note.len() < MAX_STORY => format!("{read}, and {note}"),
                    Some(_) => read,
                    None => format!("{read}, which holds no defined value"),
                }
            }
            _ => format!("it comes from an `undef` or `poison` {place}"),
        }
    }
}
