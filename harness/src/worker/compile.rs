//! Compiling, in a worker.

use std::mem::take;

use device::Code;
use lowering::ir::Machine;
use lowering::{
    Build, Driver, Error, FrontEndOutput, HeaderStore, Interface, Lowering, Reach, Toolchain,
    Vendor,
};

use crate::cache::Reuse;
use crate::protocol::{
    Assemble, Built, Compile, Compiled, Form, FrontEnd, Input, Print, Survey, Transcribe,
};

pub(super) struct Compilers {
    /// The command line's toolchain, which a request may override.
    pub toolchain: Toolchain,
    pub reuse: Reuse,
}

impl Compilers {
    pub(super) fn compile(
        &self,
        Compile { front_end, output }: &Compile,
    ) -> Result<Compiled, Error> {
        let toolchain = self.toolchain.with(&front_end.toolchain);
        let toolchain = if front_end.is_reference { toolchain.independent() } else { toolchain };
        let (made, interface, is_self_contained) =
            self.reuse.front_end(&toolchain, front_end, |store| {
                run_front_end(&toolchain, front_end, store)
            })?;
        let FrontEndOutput { bytes: ir, files, instance_error, headers, .. } = made;
        let code = Code { target: front_end.target, ir, binary: None, ptx: None };
        let digest = output.write(&code).map_err(Error::Toolchain)?;
        Ok(Compiled { interface, files, instance_error, headers, is_self_contained, digest })
    }

    pub(super) fn assemble(&self, Assemble { input, output }: &Assemble) -> Result<Built, Error> {
        let (toolchain, ir) = self.open(input)?;
        let mut artifact = self.reuse.build(&toolchain, &ir, input)?;
        let target = artifact.target;
        let code = Code {
            target,
            ir: take(&mut artifact.bitcode),
            binary: artifact.binary.take(),
            ptx: artifact.assembly.clone().filter(|_| target.vendor() == Vendor::Nvidia),
        };
        artifact.assembly.take_if(|_| !input.build.assembly);
        let digest = output.write(&code).map_err(Error::Toolchain)?;
        Ok(Built { artifact, has_ir: !code.ir.is_empty(), digest })
    }

    pub(super) fn print(&self, Print(input, form): &Print) -> Result<(String, Vec<String>), Error> {
        let (Input { name, build, .. }, (toolchain, ir)) = (input, self.open(input)?);
        if matches!(form, Form::Assembly) && !toolchain.is_in_process() {
            let artifact =
                toolchain.build(&ir, name, &Build { assembly: true, ..build.clone() })?;
            return Ok((artifact.assembly.unwrap_or_default(), artifact.warnings));
        }
        let (mut module, _) = toolchain.lower(&ir, name, build)?;
        let text = match form {
            Form::Ir => module.text(),
            Form::Assembly => Machine::new(build.target, build.opt)?.assembly(&mut module)?,
        };
        Ok((text, module.take_warnings()))
    }

    pub(super) fn survey(
        &self,
        Survey(input): &Survey,
    ) -> Result<Vec<(String, Vec<Reach>)>, Error> {
        let (toolchain, ir) = self.open(input)?;
        let (module, _) = toolchain.lower(&ir, &input.name, &input.build)?;
        Ok(lowering::survey(&module, input.build.target))
    }

    pub(super) fn transcribe(&self, question: &Transcribe) -> Result<(), Error> {
        let Transcribe { front_end: FrontEnd { source, toolchain: overrides, .. }, build, folder } =
            question;
        let toolchain = self.toolchain.with(overrides).recording_in(folder);
        let ir = toolchain.front_end(source, build.target, build.opt, build.code_object)?;
        if overrides.driver == Driver::Clang && !source.language()?.is_machine_code() {
            let name = Transcribe::IR_NAMES[usize::from(str::from_utf8(&ir).is_err())];
            std::fs::write(folder.join(name), &*ir)
                .map_err(|why| Error::Toolchain(why.to_string()))?;
        }
        toolchain.build(&ir, &source.file_name(), build).map(drop)
    }

    fn open(&self, input: &Input) -> Result<(Toolchain, Vec<u8>), Error> {
        Ok((self.toolchain.with(&input.toolchain), input.ir.read().map_err(Error::Toolchain)?.ir))
    }
}

fn run_front_end(
    toolchain: &Toolchain,
    request: &FrontEnd,
    store: Option<&dyn HeaderStore>,
) -> Result<(FrontEndOutput, Interface), Error> {
    let &FrontEnd { ref source, target, opt, code_object, is_reference, .. } = request;
    let mut ir = toolchain.front_end_with(source, target, opt, code_object, store)?;
    let unlowered = Build::new(target, Lowering::default());
    if source.language()?.is_machine_code() {
        let built = toolchain.build(&ir, &source.file_name(), &Build { opt, ..unlowered })?;
        return Ok((ir, built.interface));
    } else if !is_reference && !toolchain.is_in_process() {
        return Ok((ir, Interface::default()));
    }
    let (module, _) = toolchain.lower(&ir, &source.file_name(), &unlowered)?;
    if !request.toolchain.features.is_empty() {
        ir.bytes = module.bitcode();
    }
    Ok((ir, Interface::of(&module)))
}
