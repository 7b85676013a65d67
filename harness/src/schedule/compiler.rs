//! Compiling one file in workers, outside any suite.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lowering::{Artifact, Build, Error, Lowering, OptLevel, Reach, Source, Target};
use rayon::prelude::*;

use super::plan::Made;
use crate::matrix::Case;
use crate::protocol::{
    Assemble, CodeFile, Compile, Compiled, Form, FrontEnd, Input, Loss, Print, Question, Survey,
    Workers, ask,
};

/// A file that has been through the front end. A crash of LLVM comes back as [`Error::Crashed`].
pub struct Compiler<'a> {
    workers: Asker<'a>,
    front_end: FrontEnd,
    ir: Made<Compiled>,
}

/// Workers, and the time that they have for each answer.
#[derive(Clone, Copy)]
struct Asker<'a>(&'a dyn Workers, Duration);

impl<'a> Compiler<'a> {
    pub fn new(
        workers: &'a dyn Workers,
        timeout: Duration,
        source: Source,
        target: Target,
        opt: OptLevel,
    ) -> Result<Self, Error> {
        let (toolchain, code_object, is_reference) = (Arc::default(), None, false);
        let front_end = FrontEnd { source, target, opt, code_object, toolchain, is_reference };
        Self::start(Asker(workers, timeout), front_end)
    }

    /// The source of `case`, through the very front-end run that the case itself asks for.
    pub fn of_case(
        workers: &'a dyn Workers,
        timeout: Duration,
        case: &Case<'_>,
    ) -> Result<Self, Error> {
        Self::start(Asker(workers, timeout), FrontEnd::of(case, case.source()))
    }

    fn start(workers: Asker<'a>, front_end: FrontEnd) -> Result<Self, Error> {
        let code = workers.new_file()?;
        let about =
            workers.ask(Compile { front_end: front_end.clone(), output: code.clone() })??;
        about.instance_error.clone().map_or(Ok(()), |why| Err(Error::Refused(why)))?;
        Ok(Self { workers, front_end, ir: Made { about, code } })
    }

    /// The source and the headers that were read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.ir.about.files.iter().map(|file| self.front_end.source.folder().join(file))
    }

    /// Each kernel's symbol, with the LDS variables that it can reach.
    pub fn survey(&self) -> Result<Vec<(String, Vec<Reach>)>, Error> {
        self.workers.ask(Survey(self.input(&Lowering::default())))?
    }

    /// The lowered file as text, with LLVM's warnings.
    pub fn text(&self, lowering: &Lowering, form: Form) -> Result<(String, Vec<String>), Error> {
        self.workers.ask(Print(self.input(lowering), form))?
    }

    /// The lowered file as machine code.
    pub fn build(&self, lowering: &Lowering) -> Result<Artifact, Error> {
        let file = self.workers.new_file()?;
        let built =
            self.workers.ask(Assemble { input: self.input(lowering), output: file.clone() })??;
        let code = file.read().map_err(Error::Toolchain)?;
        Ok(Artifact { bitcode: code.ir, binary: code.binary, assembly: code.ptx, ..built.artifact })
    }

    /// [`Compiler::build`] for several lowerings at once.
    pub fn build_each(&self, lowerings: &[Lowering]) -> Vec<Result<Artifact, Error>> {
        lowerings.par_iter().map(|lowering| self.build(lowering)).collect()
    }

    fn input(&self, lowering: &Lowering) -> Input {
        let &FrontEnd { target, opt, code_object, .. } = &self.front_end;
        let build = Build { opt, code_object, ..Build::new(target, lowering.clone()) };
        self.front_end.then(&self.ir, build)
    }
}

impl Asker<'_> {
    fn ask<Q: Question>(self, question: Q) -> Result<Q::Answer, Error> {
        let Self(workers, timeout) = self;
        ask(workers, question, timeout).map_err(|loss| match loss {
            Loss::Died(how) => Error::Crashed(format!("the compiler died: {how}")),
            Loss::TimedOut => {
                Error::Crashed(format!("the compiler did not end within {timeout:?}"))
            }
            Loss::Environment(why) => Error::Toolchain(why),
            Loss::Interrupted => Error::Toolchain("the compiler was interrupted".to_owned()),
        })
    }

    fn new_file(self) -> Result<CodeFile, Error> {
        CodeFile::new_in(self.0.folder()).map_err(|why| Error::Toolchain(why.to_string()))
    }
}
