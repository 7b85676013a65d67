//! Putting a question to a worker, and getting the type of answer that belongs to it.

use std::path::Path;
use std::time::Duration;

use device::{DeviceInfo, Probe};
use lowering::{Overrides, Tool};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::questions::{FindDevices, Question, Task, Version};

/// Somewhere to do work that may crash or hang.
pub trait Workers: Sync {
    /// Has a worker answer `request`, and gives up on it after `timeout`.
    fn submit(&self, request: &Request, timeout: Duration) -> Result<Response, Loss>;

    /// A temporary folder that every worker can read and write.
    fn folder(&self) -> &Path;
}

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The worker died. This says how, with its last output.
    Died(String),
    TimedOut,
    /// The machine failed, as with a full disk. That is no verdict on a case.
    Environment(String),
    /// The run is being stopped.
    Interrupted,
}

/// Work for a worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request(pub(crate) Task);

/// A worker's answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Response {
    /// The encoded answer, or how the machine failed.
    answer: Result<ByteBuf, String>,
    /// Whether a kernel faulted, which leaves a GPU's context unusable.
    pub is_fault: bool,
}

impl Request {
    /// The GPU that this needs, or any other of the same model; `None` if any worker will do.
    pub fn gpu(&self) -> Option<&DeviceInfo> {
        match &self.0 {
            Task::Job(job) if job.device.gpu.is_some() => Some(&job.device),
            Task::Start(start) if start.device.gpu.is_some() => Some(&start.device),
            _ => None,
        }
    }
}

impl Response {
    /// The question is there to fix the answer's type.
    pub(crate) fn to<Q: Question>(_: &Q, answer: Result<Q::Answer, String>) -> Self {
        let encode = |answer| rmp_serde::to_vec(&answer).map_err(|why| why.to_string());
        Self { answer: answer.and_then(encode).map(ByteBuf::from), is_fault: false }
    }
}

pub(crate) fn ask<Q: Question>(
    workers: &dyn Workers,
    question: Q,
    timeout: Duration,
) -> Result<Q::Answer, Loss> {
    let answer = workers.submit(&Request(question.into()), timeout)?.answer;
    let decode = |bytes: ByteBuf| rmp_serde::from_slice(&bytes).map_err(|why| why.to_string());
    answer.and_then(decode).map_err(Loss::Environment)
}

/// Looks for one kind of device, in a worker because a driver may crash as it starts.
pub fn probe(workers: &dyn Workers, name: &str, timeout: Duration) -> Probe {
    let found = ask(workers, FindDevices(name.to_owned()), timeout).unwrap_or_else(|loss| {
        Err(match loss {
            Loss::Died(how) => format!("the driver crashed: {how}"),
            Loss::Environment(why) => why,
            Loss::TimedOut | Loss::Interrupted => "the driver did not answer".to_owned(),
        })
    });
    Probe { name: name.to_owned(), found }
}

/// A tool's version, if it gives one in time. A tool under test may hang even on this.
pub fn version(
    workers: &dyn Workers,
    toolchain: &Overrides,
    tool: Tool,
    timeout: Duration,
) -> Option<String> {
    ask(workers, Version { toolchain: toolchain.clone(), tool }, timeout).ok()?
}
