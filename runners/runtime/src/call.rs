//! One call by a program, and what most functions need in order to answer it.

use std::sync::Mutex;

use cpu_devices::Touch;
use itertools::Itertools;
use results::{Cause, Finding, Place};

use crate::failure::{Failure, Interface, Outcome, Status};
use crate::library::Caller;
use crate::lock;
use crate::server::{Report, Settings};
use crate::state::{Conflict, Operation, Origin, Process, StreamId, Streams, Thread, Work};

/// The most warnings that a run keeps.
const MOST_WARNINGS: usize = 16;

pub(crate) struct Call<'a> {
    pub caller: &'a mut Caller,
    pub thread: &'a mut Thread,
    pub process: &'a mut Process,
    pub settings: &'a Settings,
    pub report: &'a Mutex<Report>,
    /// The function, as the program names it.
    pub name: &'a str,
    pub interface: Interface,
    /// Whether the program was compiled so that each thread has a default stream of its own.
    pub is_per_thread: bool,
    /// The return address.
    pub site: u64,
}

impl Call<'_> {
    /// The stream that a handle means. Everything that queues or awaits work comes through here.
    pub(crate) fn stream(&mut self, handle: u64) -> Outcome<StreamId> {
        const LEGACY: u64 = 1;
        const PER_THREAD: u64 = 2;
        self.process.fault.map_or(Ok(()), Err)?;
        let streams = &mut self.process.streams;
        match handle {
            _ if handle == PER_THREAD || (handle == 0 && self.is_per_thread) => {
                Ok(*self.thread.own_stream.get_or_insert_with(|| streams.create(0, 0)))
            }
            0 | LEGACY => Ok(Streams::DEFAULT),
            _ => Ok(streams.get(handle).map(|_| handle).ok_or(Status::InvalidHandle)?),
        }
    }

    /// This call, as the copy or the fill that it is.
    pub(crate) fn operation(&self) -> Operation {
        Operation { name: self.name.to_owned(), site: self.site }
    }

    /// Fails if the operation conflicts with one that may still be running.
    pub(crate) fn queue(
        &mut self,
        stream: StreamId,
        operation: &Operation,
        touches: Vec<Touch>,
    ) -> Outcome {
        if !self.settings.program.options.check_races {
            return Ok(());
        }
        let Some(Conflict { address, sides }) =
            self.process.streams.queue(stream, operation, touches)
        else {
            return Ok(());
        };
        let [first, second] = sides.map(|work| self.describe_side(&work, address));
        let location = self.process.machine.location(address);
        let memory = location.as_ref().map_or_else(|| "memory".to_owned(), ToString::to_string);
        let message = format!(
            "race on {memory}: {first} and {second}, and no stream, event or synchronisation orders them"
        );
        let finding = Finding { memory: location.map(Box::new), ..Cause::Race.because(message) };
        Err(self.with_origin(finding).into())
    }

    fn describe_side(&mut self, work: &Work, address: u64) -> String {
        let (operation, stream) = (self.describe(&work.operation), Streams::name(work.stream));
        let brief = |place: &Place| Place { instruction: None, ..place.clone() };
        let places =
            work.places_at(address).map(|it| format!(" {}", brief(it))).unique().join(" or");
        format!("{operation} in {stream} {} it{places}", work.kind.verb())
    }

    /// Such as "hipMemcpy (main.hip:12)".
    pub(crate) fn describe(&mut self, operation: &Operation) -> String {
        let line = self.source_line(operation.site).map(|line| format!(" ({line})"));
        format!("{}{}", operation.name, line.unwrap_or_default())
    }

    /// The file and the line of a call, if the program has line tables.
    fn source_line(&mut self, return_address: u64) -> Option<String> {
        let (file, address) = self.caller.locate(return_address.wrapping_sub(1)).ok()?;
        self.settings.program.toolchain.source_line(&file, address)
    }

    /// Says where the program made, and freed, the memory that a finding is about.
    fn with_origin(&mut self, finding: Finding) -> Finding {
        let name = finding.memory.as_ref().map(|memory| memory.name.trim_start_matches("freed "));
        let Some((name, &Origin { made, freed })) =
            name.and_then(|name| self.process.allocations.origins.get_key_value(name))
        else {
            return finding;
        };
        let name = name.clone();
        let Some(made) = self.source_line(made) else { return finding };
        let freed = freed.and_then(|site| self.source_line(site));
        let freed = freed.map(|line| format!(" and freed at {line}")).unwrap_or_default();
        finding.adding(&format!("{name} was made at {made}{freed}"))
    }

    /// Says which operation a finding of the machine's is from.
    pub(crate) fn blame(&mut self, operation: &Operation, finding: Finding) -> Finding {
        let message = format!("{}: {finding}", self.describe(operation));
        self.with_origin(Finding { message, ..finding })
    }

    /// Passes on what the machine has done for this call.
    pub(crate) fn checked<T>(&mut self, outcome: Result<T, Finding>) -> Outcome<T> {
        outcome.map_err(|finding| self.blame(&self.operation(), finding).into())
    }

    pub(crate) fn unsupported(&mut self, why: &str) -> Failure {
        self.blame(&self.operation(), Cause::Unsupported.because(why)).into()
    }

    /// Notes something that may explain a failure, once for each call in the program's source.
    pub(crate) fn warn(&mut self, operation: &Operation, what: &str) {
        let is_new = {
            let mut report = lock(self.report);
            report.run.warnings.len() < MOST_WARNINGS && report.warned_at.insert(operation.site)
        };
        if is_new {
            let warning = format!("{} {what}", self.describe(operation));
            lock(self.report).run.warnings.push(warning);
        }
    }

    /// Reads a C string.
    pub(crate) fn text(&mut self, address: u64) -> Outcome<String> {
        crate::failure::require(address != 0, Status::InvalidValue)?;
        Ok(String::from_utf8_lossy(&self.caller.read_text(address)?).into_owned())
    }
}
