//! The findings that a running wave can make.

use results::{AccessKind, Cause, Finding, Location, Place, Thread};

use super::executor::{Executed, Executor, Stop};
use super::races::LATE;
use crate::check::{Event, Interrupt, Kind, MemoryId, Origin, Race, Refinement, Site, Taint};
use crate::emu::flight::Load;
use crate::emu::uses::{FIRST_VECTOR, Role, Slot};
use crate::emu::wave::named;
use crate::lanes::first_lane;
use crate::lock;

/// The most characters in the story of how an undefined value was passed on.
const MAX_STORY: usize = 600;

impl Executor<'_, '_> {
    pub(super) fn first_active(&self) -> usize {
        first_lane(self.wave.exec())
    }

    pub(super) fn thread_number(&self, lane: usize) -> usize {
        self.wave.number * self.dispatch.descriptor.decoder.wave_size as usize + lane
    }

    fn thread(&self, lane: usize) -> Thread {
        self.dispatch.geometry.describe_thread(self.common.ordinal, self.thread_number(lane) as u32)
    }

    fn place(&self, site: Site) -> Place {
        self.dispatch.code().place(site & !LATE)
    }

    fn location(&self, id: MemoryId, offset: u64) -> Location {
        let image = self.dispatch.image;
        let is_image = self.dispatch.object_near(image.start).is_some_and(|(it, _)| it.id == id);
        let variable = is_image.then(|| image.variable_at(offset)).flatten();
        let in_object = || Some(self.dispatch.memory(id, self.lds)?.object.describe(offset as i64));
        let unnamed =
            || Location { name: "memory".to_owned(), offset: offset as i64, element: None };
        variable.or_else(in_object).unwrap_or_else(unnamed)
    }

    fn register_name(&self, slot: Slot) -> String {
        let decoder = &self.dispatch.descriptor.decoder;
        match slot.checked_sub(FIRST_VECTOR) {
            Some(vector) => decoder.name_of_vector(vector),
            None if slot & !1 == Slot::from(named::VCC) => "vcc".to_owned(),
            None => format!("s{slot}"),
        }
    }

    /// The running instruction fails in the first lane of `mask`, or with none, in the whole wave.
    #[cold]
    pub(super) fn fault(&self, mask: u64, finding: Finding) -> Box<Stop> {
        let thread = self.thread(if mask == 0 { self.first_active() } else { first_lane(mask) });
        let position = self.dispatch.code().describe(self.site);
        let message = format!("{finding}: {position}, in {thread}");
        Finding { message, ..finding }.by(AccessKind::Execute, thread, self.place(self.site)).into()
    }

    #[cold]
    pub(super) fn missing_wait(
        &self,
        load: &Load,
        slot: Slot,
        role: Role,
        lanes: u64,
    ) -> Box<Stop> {
        let thread =
            self.thread(if slot < FIRST_VECTOR { self.first_active() } else { first_lane(lanes) });
        let (name, loading, here) =
            (self.register_name(slot), self.place(load.site), self.place(self.site));
        let wait = load
            .ticket
            .counter
            .wait(self.dispatch.isa(), self.wave.flight.count_after(load.ticket));
        let (verb, kind) = match role {
            Role::Write => ("overwrites", AccessKind::Write),
            Role::Read | Role::Address => ("uses", AccessKind::Use),
        };
        let message = format!(
            "race on `{name}`: {thread} loads it {loading} and {verb} it {here}, with no `{wait}` between"
        );
        let finding = Cause::Race.because(message).by(AccessKind::Read, thread.clone(), loading);
        finding.by(kind, thread, here).into()
    }

    /// Names the wait whose absence leaves a store unordered, if there is one.
    fn missing_store_wait(&self, store: Event, rival: Event) -> Option<String> {
        let (code, isa) = (self.dispatch.code(), self.dispatch.isa());
        if store.site & LATE != 0 {
            let late = self.common.late_for_barrier.get(&(store.site & !LATE));
            let &(next, counter, count) = late.filter(|_| store.workgroup == rival.workgroup)?;
            let (wait, next) = (counter.wait(isa, count), code.describe(next));
            return Some(format!(
                "the write is still in flight at {next}, with no `{wait}` before it"
            ));
        }
        let (atomic, counter) = *lock(&self.dispatch.late_for_atomic).get(&store.site)?;
        let (wait, atomic) = (counter.wait(isa, 0), code.describe(atomic));
        Some(format!("without `{wait}` before it, {atomic} does not pass the write on"))
    }

    /// A race, unless its accesses may be atomic. `used` has the lane and the purpose of a use.
    #[cold]
    pub(super) fn race(&self, race: Race, used: Option<(usize, &str)>) -> Box<Stop> {
        let kernel = self.dispatch.kernel;
        let atomics = kernel.intent.likely_atomics(race, self.dispatch.code());
        if !atomics.is_empty() {
            lock(&kernel.atomics).extend(atomics);
            return Interrupt::Replay(Refinement::Reinterpret).into();
        }
        self.describe_race(race, used).into()
    }

    fn describe_race(&self, race: Race, used: Option<(usize, &str)>) -> Finding {
        let access = |Event { workgroup, thread, site, kind }| results::Access {
            kind: kind.into(),
            thread: self.dispatch.geometry.describe_thread(workgroup.into(), thread.into()),
            place: self.place(site),
        };
        let location = self.location(race.memory, race.offset);
        let mut finding = Finding::race(location, [race.other, race.own].map(access));
        if let Some((lane, purpose)) = used {
            finding = finding.used(self.thread(lane), purpose, self.place(self.site));
        }
        let sides = [(race.other, race.own), (race.own, race.other)];
        match sides.into_iter().find_map(|(store, rival)| self.missing_store_wait(store, rival)) {
            Some(advice) => finding.adding(&advice),
            None => finding,
        }
    }

    /// A lane branches on a tainted value. That may only decide whether an atomic is worth making.
    #[cold]
    pub(super) fn branch_on(&self, lane: usize, taint: Taint) -> Executed {
        const PURPOSE: &str = "branches on";
        match taint.origin {
            Origin::Race(race @ Race { own, other, .. })
                if own.kind == Kind::Read
                    && matches!(other.kind, Kind::AtomicWrite(_))
                    && other.site & LATE == 0
                    && self
                        .dispatch
                        .kernel
                        .intent
                        .likely_atomics(race, self.dispatch.code())
                        .is_empty() =>
            {
                let finding = || self.describe_race(race, Some((lane, PURPOSE)));
                self.common.checks.report_unless_guard(own.site, finding);
                Ok(())
            }
            _ => Err(self.misuse(lane, taint, PURPOSE)),
        }
    }

    /// A lane depends on a tainted value. `purpose` goes before "an undefined value".
    #[cold]
    pub(super) fn misuse(&self, lane: usize, taint: Taint, purpose: &str) -> Box<Stop> {
        if let Origin::Race(race) = taint.origin {
            return self.race(race, Some((lane, purpose)));
        }
        let (thread, place) = (self.thread(lane), self.place(self.site));
        let message =
            format!("{thread} {purpose} an undefined value {place}: {}", self.origin(taint));
        let mut finding =
            Cause::Uninitialized.because(message).by(AccessKind::Use, thread.clone(), place);
        if let Origin::Memory { memory, offset } = taint.origin {
            let read = self.place(taint.site);
            finding =
                finding.about(self.location(memory, offset)).by(AccessKind::Read, thread, read);
        }
        Box::new(Stop::Wave(finding))
    }

    /// A sentence on a lane's store of undefined bits.
    pub(super) fn undefined_store(&self, lane: usize, taint: Taint) -> String {
        let (thread, place) = (self.thread(lane), self.place(self.site));
        format!("{thread} stored an undefined value there {place}: {}", self.origin(taint))
    }

    fn origin(&self, taint: Taint) -> String {
        let read = format!("it was read {}", self.place(taint.site));
        let Origin::Memory { memory, offset } = taint.origin else { return read };
        let read = format!("{read} from {}", self.location(memory, offset));
        match self.dispatch.memory(memory, self.lds).and_then(|memory| memory.note_at(offset)) {
            Some(note) if note.len() < MAX_STORY => format!("{read}, and {note}"),
            Some(_) => read,
            None => format!("{read}, which holds no defined value"),
        }
    }
}
