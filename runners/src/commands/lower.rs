//! `wavecheck lower`

use std::path::Path;

use harness::Form;
use lowering::{Error, Tool};
use results::Outputs;

use super::file::{front_end, refusal};
use crate::cli::{Emit, LowerArguments};
use crate::commands::start_session;
use crate::outcome::{Outcome, complain, emit};
use crate::session::Environment;

pub(crate) fn lower(arguments: &LowerArguments, environment: &Environment) -> Outcome {
    let output = arguments.output.as_deref().filter(|path| path.as_os_str() != "-");
    output.map(results::check_writable).transpose()?;
    let session = start_session(environment)?;
    let compiler = front_end(&arguments.input, &session)?;
    let outputs = Outputs::new(output);
    let plugins = arguments.lowering.plugins().map(Path::to_owned);
    let mut inputs = compiler.files().chain(plugins).chain([arguments.input.source.file.clone()]);
    inputs.try_for_each(|input| outputs.spare(&input))?;
    let text = |form| {
        compiler
            .text(&arguments.lowering, form)
            .map(|(text, warnings)| (text.into_bytes(), warnings))
    };
    let (bytes, warnings) = match arguments.emit {
        Emit::Llvm => text(Form::Ir),
        Emit::Asm => text(Form::Assembly),
        Emit::Binary => compiler.build(&arguments.lowering).and_then(|artifact| {
            let missing = || {
                session
                    .toolchain
                    .path(Tool::Ptxas)
                    .err()
                    .unwrap_or(Error::Toolchain("there is no cubin".to_owned()))
            };
            Ok((artifact.binary.ok_or_else(missing)?, artifact.warnings))
        }),
    }
    .map_err(refusal)?;
    warnings.iter().for_each(|warning| complain(format_args!("warning: {warning}")));
    match output {
        Some(path) => results::write_atomically(path, &bytes)?,
        None => emit(&bytes),
    }
    Ok(())
}
