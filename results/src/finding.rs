//! A check that did not hold, as data, and its words.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::words::{Cause, Stage};

/// A check that did not hold.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, thiserror::Error,
)]
#[error("{message}")]
pub struct Finding {
    /// The kind of check.
    pub cause: Cause,
    /// The step of the case that found it. A device leaves this to the harness.
    pub stage: Option<Stage>,
    /// What happened, for people. Programs read the other fields.
    pub message: String,
    /// The memory that it is about.
    #[serde(default)]
    pub memory: Option<Box<Location>>,
    /// What threads did, in the order that the message tells it.
    #[serde(default)]
    pub accesses: Vec<Access>,
}

/// A byte in or near a buffer or a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    /// The buffer or the variable, as messages call it.
    pub name: String,
    /// The bytes from its start.
    pub offset: i64,
    /// The index of the element, in an array.
    pub element: Option<i64>,
}

/// One thread's part in a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Who does it.
    pub thread: Thread,
    /// Where.
    pub place: Place,
}

/// What a thread does in a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AccessKind {
    /// A plain load.
    Read,
    /// A plain store.
    Write,
    /// An atomic load, or a compare-and-swap that fails.
    AtomicRead,
    /// An atomic store or update.
    AtomicWrite,
    /// It depends on a racy or undefined value.
    Use,
    /// Anything else, such as a trap or a wait at a barrier.
    Execute,
}

/// A thread of a launch. Each position has as many coordinates as the launch has dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Thread {
    /// Its position in its workgroup.
    pub id: Vec<u32>,
    /// That workgroup's position in the grid.
    pub workgroup: Vec<u32>,
}

/// A place in a kernel's code, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// The function, demangled.
    pub function: Option<String>,
    /// The source file, as the compiler was given it.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u32>,
    /// That line's text, if the file could be read.
    #[serde(default)]
    pub text: Option<String>,
    /// The machine instruction, as assembly.
    pub instruction: Option<String>,
    /// The bytes from the function's start to that instruction.
    pub offset: Option<u64>,
}

impl Cause {
    /// A finding of this kind.
    pub fn because(self, message: impl Into<String>) -> Finding {
        let message = message.into();
        Finding { cause: self, stage: None, message, memory: None, accesses: Vec::new() }
    }
}

impl Finding {
    /// Two accesses to `memory` that nothing orders.
    pub fn race(memory: Location, accesses: [Access; 2]) -> Self {
        let [first, second] = accesses
            .each_ref()
            .map(|Access { kind, thread, place }| format!("{thread} {} it {place}", kind.verb()));
        let message = format!("race on {memory}: {first} and {second}, in no fixed order");
        Self { accesses: accesses.into(), ..Cause::Race.because(message).about(memory) }
    }

    /// The same race, whose racy value a thread goes on to use. `how` is such as "branches on".
    #[must_use]
    pub fn used(self, thread: Thread, how: &str, place: Place) -> Self {
        self.adding(&format!("{thread} {how} the value {place}")).by(AccessKind::Use, thread, place)
    }

    /// The same finding, with one more clause in its message.
    #[must_use]
    pub fn adding(self, clause: &str) -> Self {
        Self { message: format!("{}; {clause}", self.message), ..self }
    }

    /// The same finding, as found by `stage`.
    #[must_use]
    pub fn at(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// The same finding, about `memory`.
    #[must_use]
    pub fn about(self, memory: Location) -> Self {
        Self { memory: Some(Box::new(memory)), ..self }
    }

    /// The same finding, with one more thread's part in it.
    #[must_use]
    pub fn by(mut self, kind: AccessKind, thread: Thread, place: Place) -> Self {
        self.accesses.push(Access { kind, thread, place });
        self
    }
}

impl AccessKind {
    /// What messages say that the thread does.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::AtomicRead => "atomically reads",
            Self::AtomicWrite => "atomically writes",
            Self::Use => "uses",
            Self::Execute => "executes",
        }
    }
}

/// Such as "`tile` at byte 12 (element 3)".
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at byte {}", self.name, self.offset)?;
        self.element.map_or(Ok(()), |element| write!(out, " (element {element})"))
    }
}

/// Such as "thread (3, 1) of workgroup 7".
impl fmt::Display for Thread {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [id, workgroup] = [&self.id, &self.workgroup].map(|position| match position[..] {
            [only] => only.to_string(),
            _ => format!("({})", itertools::join(position, ", ")),
        });
        write!(out, "thread {id} of workgroup {workgroup}")
    }
}

/// Such as "at scan.hip:9", "in `scan`" or "with `ds_read_b32 v1, v0` at `scan`+0x1c".
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(instruction) = &self.instruction {
            write!(out, "with `{instruction}` ")?;
        }
        match (&self.file, self.line, &self.function, self.offset) {
            (Some(file), Some(line), ..) => write!(out, "at {file}:{line}"),
            (.., Some(function), Some(offset)) => write!(out, "at `{function}`+{offset:#x}"),
            (.., Some(function), None) => write!(out, "in `{function}`"),
            _ => write!(out, "at an unknown place"),
        }
    }
}
