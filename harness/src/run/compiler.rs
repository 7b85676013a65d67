//! Compiling one file in workers, outside any suite.

use std::sync::Arc;
use std::time::Duration;

use lowering::{Artifact, Build, Error, Lowering, OptLevel, Reach, Source, Target};
use rayon::prelude::*;

use super::protocol::{Answer, Compiled, Form, FrontEnd, Input, Task};
use super::{Loss, Request, Response, Workers};
use crate::Case;

/// A file that has been through the front end. A crash of LLVM comes back as [`Error::Crashed`].
pub struct Compiler<'a> {
    workers: &'a dyn Workers,
    timeout: Duration,
    front_end: FrontEnd,
    ir: Arc<Compiled>,
}

/// Asks `$workers` to do `$task`, and takes the payload of the answer of the kind `$answer`.
macro_rules! ask {
    ($workers:expr, $timeout:expr, $task:expr, $answer:ident) => {
        match $workers.submit(&Request($task), $timeout) {
            Ok(Response(Answer::$answer(outcome))) => outcome,
            Err(Loss::Died(how)) => Err(Error::Crashed(format!("the compiler died: {how}"))),
            Err(Loss::TimedOut) => {
                Err(Error::Crashed(format!("the compiler did not end within {:?}", $timeout)))
            }
            _ => Err(Error::Toolchain("the compiler was interrupted".to_owned())),
        }
    };
}

impl<'a> Compiler<'a> {
    pub fn new(
        workers: &'a dyn Workers,
        timeout: Duration,
        source: Source,
        target: Target,
        opt: OptLevel,
    ) -> Result<Self, Error> {
        let front_end = FrontEnd {
            source,
            target,
            opt,
            code_object: None,
            toolchain: Arc::default(),
            is_reference: false,
        };
        Self::start(workers, timeout, front_end)
    }

    /// The source of `case`, through the very front-end run that the case itself asks for.
    pub fn of_case(
        workers: &'a dyn Workers,
        timeout: Duration,
        case: &Case<'_>,
    ) -> Result<Self, Error> {
        let front_end = FrontEnd {
            source: case.variant.source.clone(),
            target: case.target,
            opt: case.opt,
            code_object: case.device.gpu.as_ref().and_then(|gpu| gpu.code_object),
            toolchain: Arc::clone(&case.toolchain.overrides),
            is_reference: case.has_installed_tools,
        };
        Self::start(workers, timeout, front_end)
    }

    fn start(
        workers: &'a dyn Workers,
        timeout: Duration,
        front_end: FrontEnd,
    ) -> Result<Self, Error> {
        let ir = ask!(workers, timeout, Task::FrontEnd(front_end.clone()), Compiled)?;
        ir.ir.instance_error.clone().map_or(Ok(()), |why| Err(Error::Refused(why)))?;
        Ok(Self { workers, timeout, front_end, ir })
    }

    /// Each kernel's symbol, with the LDS variables that it can reach.
    pub fn survey(&self) -> Result<Vec<(String, Vec<Reach>)>, Error> {
        ask!(self.workers, self.timeout, Task::Survey(self.input(&Lowering::default())), Surveyed)
    }

    /// The lowered file as text, with LLVM's warnings.
    pub fn text(&self, lowering: &Lowering, form: Form) -> Result<(String, Vec<String>), Error> {
        ask!(self.workers, self.timeout, Task::Print(self.input(lowering), form), Printed)
    }

    /// The lowered file as machine code.
    pub fn build(&self, lowering: &Lowering) -> Result<Arc<Artifact>, Error> {
        ask!(self.workers, self.timeout, Task::Build(self.input(lowering)), Built)
    }

    /// [`Compiler::build`] for several lowerings at once.
    pub fn build_each(&self, lowerings: &[Lowering]) -> Vec<Result<Arc<Artifact>, Error>> {
        lowerings.par_iter().map(|lowering| self.build(lowering)).collect()
    }

    fn input(&self, lowering: &Lowering) -> Input {
        let FrontEnd { source, target, opt, .. } = &self.front_end;
        Input {
            name: source.file_name(),
            ir: Arc::clone(&self.ir),
            build: Build { opt: *opt, ..Build::new(*target, lowering.clone()) },
            toolchain: Arc::default(),
        }
    }
}
