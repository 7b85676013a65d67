//! What the scheduler asks of workers, and what they answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use device::{Code, DeviceInfo, Observed, Options, Probe};
use lowering::{
    Artifact, Build, FrontEndOutput, Interface, OptLevel, Overrides, Reach, Source, Target,
};
use results::Finding;
use serde::{Deserialize, Serialize};

use crate::program::Program;

/// Somewhere to do work that may crash or hang.
pub trait Workers: Sync {
    /// Has a worker answer `request`, and gives up on it after `timeout`.
    fn submit(&self, request: &Request, timeout: Duration) -> Result<Response, Loss>;

    /// Looks for one kind of device, in a worker because a driver may crash as it starts.
    fn probe(&self, name: &str, timeout: Duration) -> Probe {
        let found = match self.submit(&Request(Task::Probe(name.to_owned())), timeout) {
            Ok(Response(Answer::Probed(found))) => found,
            Err(Loss::Died(why)) => Err(format!("the driver crashed: {why}")),
            _ => Err("the driver did not answer".to_owned()),
        };
        Probe { name: name.to_owned(), found }
    }
}

/// Why a request got no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The worker died. This says how, with its last output.
    Died(String),
    TimedOut,
    /// The run is being stopped.
    Interrupted,
}

/// Work for a worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request(pub(super) Task);

/// A worker's answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Response(pub(super) Answer);

impl Request {
    /// The GPU that this needs, or any other of the same model; `None` if any worker will do.
    pub fn gpu(&self) -> Option<&DeviceInfo> {
        match &self.0 {
            Task::Run(job) if job.device.gpu.is_some() => Some(&job.device),
            _ => None,
        }
    }
}

impl Response {
    /// Whether a kernel faulted, which leaves a GPU's context unusable.
    pub fn is_fault(&self) -> bool {
        matches!(&self.0, Answer::Ran(Ran { observed: None, failures }) if failures.iter().any(|it| it.cause == results::Cause::Fault))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Task {
    Probe(String),
    FrontEnd(FrontEnd),
    Build(Input),
    Print(Input, Form),
    Survey(Input),
    Run(Box<Job>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Answer {
    Probed(Result<Vec<DeviceInfo>, String>),
    Compiled(Result<Arc<Compiled>, lowering::Error>),
    Built(Result<Arc<Artifact>, lowering::Error>),
    Printed(Result<(String, Vec<String>), lowering::Error>),
    Surveyed(Result<Vec<(String, Vec<Reach>)>, lowering::Error>),
    Ran(Ran),
    /// The machine let the worker down, as with a full disk. That is no verdict on the case.
    Broken(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct FrontEnd {
    pub source: Source,
    pub target: Target,
    pub opt: OptLevel,
    pub code_object: Option<u32>,
    pub toolchain: Arc<Overrides>,
    /// Whether it is for a reference run, which does not trust the compiler under test.
    pub is_reference: bool,
}

/// A source file as IR.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Compiled {
    pub ir: FrontEndOutput,
    /// Empty if the IR is not for our LLVM to read.
    pub interface: Interface,
}

/// IR, and how to build it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Input {
    /// The name of the file that it came from.
    pub name: String,
    pub ir: Arc<Compiled>,
    pub build: Build,
    pub toolchain: Arc<Overrides>,
}

/// A text that a lowered module can be printed as.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Form {
    Ir,
    /// AMD assembly, or PTX.
    Assembly,
}

/// One execution of a program, with its checks.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Job {
    pub device: DeviceInfo,
    pub code: Code,
    pub interface: Interface,
    pub program: Program,
    /// The seed of random inputs.
    pub seed: u64,
    pub options: Options,
    pub time_limit: Duration,
    /// The folder that holds the reference run's outputs.
    pub reference: PathBuf,
    /// Whether this is the reference run, which saves its outputs and compares none.
    pub is_reference: bool,
    /// A folder for every buffer, should a check fail.
    pub keep_in: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ran {
    /// `None` if the launches did not run to their end.
    pub observed: Option<Observed>,
    pub failures: Vec<Finding>,
}
