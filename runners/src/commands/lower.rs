//! `wavecheck lower`

use std::io::{self, Write};

use harness::Form;
use lowering::{Error, Tool};

use super::file::{front_end, refusal};
use super::session::Session;
use crate::cli::{Emit, Environment, LowerArguments};
use crate::outcome::{Exit, Outcome, complain};

pub(crate) fn lower(arguments: &LowerArguments, environment: &Environment) -> Outcome {
    let output = arguments.output.as_deref().filter(|path| path.as_os_str() != "-");
    output.map(results::check_writable).transpose()?;
    let session = Session::start(environment)?;
    let compiler = front_end(&arguments.input, &session)?;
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
            Ok((artifact.binary.clone().ok_or_else(missing)?, artifact.warnings.clone()))
        }),
    }
    .map_err(refusal)?;
    warnings.iter().for_each(|warning| complain(format_args!("warning: {warning}")));
    match output {
        Some(path) => Ok(results::write_atomically(path, &bytes)?),
        None => match io::stdout().write_all(&bytes) {
            Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
                Err(Exit::unusable(format!("cannot write the output: {why}")))
            }
            _ => Ok(()),
        },
    }
}
