//! What the scheduler asks of workers, and the answer that each question has.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use device::{DeviceInfo, Observed, Options, ProgramRun};
use lowering::{
    Artifact, Build, Error, Interface, OptLevel, Overrides, Reach, Source, Target, Tool,
};
use results::Finding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::code_file::CodeFile;
use crate::program::{BufferSpec, Program};
use crate::suite::Run;

pub(crate) trait Question: Into<Task> {
    type Answer: Serialize + DeserializeOwned;
}

macro_rules! questions {
    ($($question:ident => $answer:ty,)*) => {
        /// Any question.
        #[derive(Debug, Serialize, Deserialize)]
        pub(crate) enum Task {
            $($question(Box<$question>),)*
        }

        $(impl Question for $question {
            type Answer = $answer;
        }

        impl From<$question> for Task {
            fn from(question: $question) -> Self {
                Self::$question(Box::new(question))
            }
        })*
    };
}

questions! {
    FindDevices => Result<Vec<DeviceInfo>, String>,
    Version => Option<String>,
    CheckFormulas => Result<(), String>,
    Compile => Result<Compiled, Error>,
    Assemble => Result<Built, Error>,
    Print => Result<(String, Vec<String>), Error>,
    Survey => Result<Vec<(String, Vec<Reach>)>, Error>,
    Transcribe => Result<(), Error>,
    Job => Ran,
    SaveInputs => (),
    Link => Result<(), Error>,
    Start => ProgramRun,
}

/// Finds the devices of the kind that has this name.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FindDevices(pub String);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Version {
    pub toolchain: Overrides,
    pub tool: Tool,
}

/// Finds the first index at which the buffer's `init` or `expect` has no value.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CheckFormulas(pub BufferSpec);

/// Runs the front end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Compile {
    pub front_end: FrontEnd,
    pub output: CodeFile,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FrontEnd {
    pub source: Source,
    pub target: Target,
    pub opt: OptLevel,
    pub code_object: Option<u32>,
    pub toolchain: Arc<Overrides>,
    /// Whether it is for a reference run, which does not trust the compiler under test.
    pub is_reference: bool,
}

/// What is known of a source file once it is IR.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Compiled {
    /// Empty if the IR is not for our LLVM to read.
    pub interface: Interface,
    /// The files that were read, from the source's folder.
    pub files: Vec<PathBuf>,
    /// Why the templates were not instantiated, if the file compiles only without them.
    pub instance_error: Option<String>,
    /// What the source was compiled against.
    pub headers: Option<String>,
    /// Whether the machine code depends on nothing but the IR and the toolchain.
    pub is_self_contained: bool,
    pub digest: [u8; 32],
}

/// IR, and how to build it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    /// The name of the file that it came from.
    pub name: String,
    pub ir: CodeFile,
    pub is_self_contained: bool,
    pub build: Build,
    pub toolchain: Arc<Overrides>,
}

/// Runs the lowering and the back end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Assemble {
    pub input: Input,
    pub output: CodeFile,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Built {
    /// Without the IR and the binary, and with the assembly only if the build asked for it.
    pub artifact: Artifact,
    /// Whether there is lowered IR that our LLVM can read.
    pub has_ir: bool,
    pub digest: [u8; 32],
}

/// Gives the lowered module as text, with LLVM's warnings.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Print(pub Input, pub Form);

/// A text that a lowered module can be printed as.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Form {
    Ir,
    /// AMD assembly, or PTX.
    Assembly,
}

/// Gives each kernel's symbol, with the LDS variables that it can reach.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Survey(pub Input);

/// Compiles a source from start to end, and records each tool's run in `folder`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Transcribe {
    pub front_end: FrontEnd,
    pub build: Build,
    pub folder: PathBuf,
}

impl Transcribe {
    /// What the front end's IR is saved as, if it is text and if it is bitcode.
    pub(crate) const IR_NAMES: [&str; 2] = ["front-end.ll", "front-end.bc"];
}

/// Executes a program once, and checks it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub device: DeviceInfo,
    pub code: CodeFile,
    pub interface: Interface,
    pub program: Program,
    /// The seed of random inputs.
    pub seed: u64,
    pub options: Options,
    pub time_limit: Duration,
    pub purpose: Purpose,
}

/// What becomes of a [`Job`]'s buffers.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// Nothing: only the device's own checks count.
    Sanitize,
    /// Those that say `expect: reference` are saved in this folder.
    Record(PathBuf),
    /// They are compared with what is expected.
    Verify {
        /// The folder that a [`Purpose::Record`] has filled.
        reference: PathBuf,
        /// A folder for every buffer, should a check fail.
        keep_in: Option<PathBuf>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ran {
    /// What the kernels have printed, cut to the length that a result keeps.
    pub printed: String,
    /// `None` if the launches did not run to their end.
    pub observed: Option<Observed>,
    pub findings: Vec<Finding>,
    /// Each recorded buffer that any kernel would match, with the reason.
    pub vacuous: Vec<(String, String)>,
}

/// Saves each buffer's `init` in a folder.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SaveInputs {
    pub program: Program,
    pub seed: u64,
    pub folder: PathBuf,
}

/// Compiles the host code of a whole program, and links it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Link {
    /// Each with what was built from its device code, if it has any.
    pub sources: Vec<(Source, Option<CodeFile>)>,
    pub build: Build,
    pub toolchain: Arc<Overrides>,
    pub output: PathBuf,
}

/// Runs a whole program once, and checks it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Start {
    pub device: DeviceInfo,
    pub executable: PathBuf,
    pub run: Run,
    pub target: Target,
    pub options: Options,
    pub time_limit: Duration,
    /// A folder for the program and its output, should a check fail.
    pub keep_in: Option<PathBuf>,
}
