//! The words of the findings that a running strand can make.

use results::{Cause, Finding};

use super::grid::Memory;
use super::step::{Cpu, Stop};
use crate::memory::address::{self, Region};
use crate::sim::check::record::Kind;
use crate::sim::check::taint::{Holder, Origin, Taint};
use crate::sim::program::{Access, Reach, Row};

/// The most characters in the story of how an undefined value was passed on.
const MAX_STORY: usize = 600;

impl Cpu<'_, '_> {
    pub(super) fn thread_name(&self, lane: usize) -> String {
        self.grid
            .plan
            .geometry
            .describe_thread(self.common.ordinal, self.wave.first_thread + lane as u32)
    }

    pub(super) fn place(&self) -> &str {
        self.program.place(self.strand.pc)
    }

    /// A finding of the form "thread `does` at file:line".
    #[cold]
    pub(super) fn blame(&self, lane: usize, kind: Cause, does: &str) -> Stop {
        kind.because(format!("{} {does} {}", self.thread_name(lane), self.place())).into()
    }

    fn memory(&self, holder: Holder) -> Option<&Memory> {
        match holder {
            Holder::Global(index) => self.grid.memory.get(index as usize),
            Holder::Lds(slot) => self.lds.get(slot as usize),
            Holder::Stack(_) => None,
        }
    }

    fn location(&self, holder: Holder, offset: i64) -> String {
        match (holder, self.memory(holder)) {
            (Holder::Stack(pc), _) => format!("{} at byte {offset}", self.program.slot_name(pc)),
            (_, memory) => memory.map(|memory| memory.object.describe(offset)).unwrap_or_default(),
        }
    }

    fn bad_access(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        (finding, problem): (Cause, &str),
        what: &str,
    ) -> Stop {
        let (thread, size, plural) =
            (self.thread_name(lane), access.size, if access.size == 1 { "" } else { "s" });
        finding
            .because(format!(
                "{problem}: {thread} {} {size} byte{plural} {} {what}",
                kind.verb(),
                self.place()
            ))
            .into()
    }

    /// An access that is near no object that its pointer can reach.
    #[cold]
    pub(super) fn stray(&self, lane: usize, access: &Access, kind: Kind, flat: u64) -> Stop {
        let what = match (address::locate(flat), access.reach) {
            ((Region::Null, offset), _) => format!("through a null pointer, at byte {offset}"),
            ((Region::Lds | Region::Stack, _), Reach::Global) => {
                "through a global pointer that was made from an LDS or a stack address".to_owned()
            }
            ((Region::Lds, offset), _) => {
                format!("from LDS address {offset:#x}, which is near no variable")
            }
            ((Region::Stack, offset), _) => {
                format!("from stack address {offset:#x}, which is near no live local variable")
            }
            _ => format!("from address {flat:#x}, which is near no buffer or variable"),
        };
        self.bad_access(lane, access, kind, (Cause::OutOfBounds, "invalid address"), &what)
    }

    /// An access that `memory` does not allow.
    #[cold]
    pub(super) fn refuse(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        memory: &Memory,
        offset: i64,
    ) -> Stop {
        let object = &memory.object;
        match &memory.flaw {
            Some(flaw) => self.blame(
                lane,
                Cause::Unsupported,
                &format!("{} {}, {flaw},", kind.verb(), object.name),
            ),
            None if kind.writes() && object.read_only && object.contains(offset, access.size) => {
                self.bad_access(
                    lane,
                    access,
                    kind,
                    (Cause::Fault, "read-only memory"),
                    &format!("in {}", object.describe(offset)),
                )
            }
            None => self.out_of_bounds(lane, access, kind, memory.holder, offset, object.len),
        }
    }

    /// An access that leaves an object of `len` bytes, or that is inside it and misaligned.
    #[cold]
    pub(super) fn out_of_bounds(
        &self,
        lane: usize,
        access: &Access,
        kind: Kind,
        holder: Holder,
        offset: i64,
        len: u64,
    ) -> Stop {
        let location = self.location(holder, offset);
        let (problem, what) = if offset >= 0 && offset as u64 + u64::from(access.size) <= len {
            (
                "misaligned access",
                format!("in {location}, which is no multiple of {}", access.alignment),
            )
        } else {
            ("out of bounds", format!("in {location}, but it has {len} bytes"))
        };
        self.bad_access(lane, access, kind, (Cause::OutOfBounds, problem), &what)
    }

    #[cold]
    pub(super) fn race(
        &self,
        holder: Holder,
        offset: u64,
        own: u64,
        other: u64,
        sequel: &str,
    ) -> Finding {
        let [own, other] = [own, other].map(|record| {
            let event = self.grid.format.unpack(record);
            let thread = self.grid.plan.geometry.describe_thread(event.workgroup, event.thread);
            format!("{thread} {} it {}", event.kind.verb(), self.program.place(event.pc))
        });
        let advice = if self.common.has_bare_barrier {
            "; an `s_barrier` orders memory only after a release fence"
        } else {
            ""
        };
        let location = self.location(holder, offset as i64);
        Cause::Race.because(format!(
            "race on {location}: {other} and {own}, in no fixed order{sequel}{advice}"
        ))
    }

    /// Fails if a running lane of `row` is tainted. `purpose` goes before "an undefined value".
    #[inline]
    pub(super) fn require_clean(&self, row: Row, purpose: &str) -> Result<(), Stop> {
        self.wave
            .registers
            .first_taint(row, self.strand.mask)
            .map_or(Ok(()), |(lane, taint)| Err(self.misuse(lane, taint, purpose)))
    }

    #[cold]
    pub(super) fn misuse(&self, lane: usize, taint: Taint, purpose: &str) -> Stop {
        let (thread, place) = (self.thread_name(lane), self.place());
        let undefined = || {
            Cause::Uninitialized.because(format!(
                "{thread} {purpose} an undefined value {place}: {}",
                self.origin(taint)
            ))
        };
        match taint.cause {
            Origin::Unsampled => Stop::Abandon,
            Origin::Race { holder, offset, own, other } => self
                .race(
                    holder,
                    offset,
                    own,
                    other,
                    &format!("; {thread} {purpose} the value {place}"),
                )
                .into(),
            Origin::Memory { holder: Holder::Global(_) | Holder::Lds(_), .. } => {
                Stop::HoldBack(Box::new(undefined()))
            }
            _ => undefined().into(),
        }
    }

    /// A sentence on a lane's store of undefined bits.
    pub(super) fn undefined_store(&self, lane: usize, taint: Taint) -> String {
        format!(
            "{} stored an undefined value there {}: {}",
            self.thread_name(lane),
            self.place(),
            self.origin(taint)
        )
    }

    fn origin(&self, taint: Taint) -> String {
        let place = self.program.place(taint.pc);
        match taint.cause {
            Origin::Variable => {
                format!("it comes from {}, which was never set", self.program.slot_name(taint.pc))
            }
            Origin::InactiveLane => format!("it was read {place} from a lane that took no part"),
            Origin::Memory { holder, offset } => {
                let read =
                    format!("it was read {place} from {}", self.location(holder, offset as i64));
                match self.memory(holder).and_then(|memory| memory.note_at(offset)) {
                    Some(note) if note.len() < MAX_STORY => format!("{read}, and {note}"),
                    Some(_) => read,
                    None => format!("{read}, which holds no defined value"),
                }
            }
            _ => format!("it comes from an `undef` or `poison` {place}"),
        }
    }
}
