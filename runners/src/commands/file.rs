//! What `init`, `lower` and `lds` share: one file, compiled without a suite.

use harness::Compiler;
use lowering::{Error, Source};

use crate::cli::{FileArguments, SourceArguments};
use crate::outcome::{Exit, complain};
use crate::session::Session;

pub(super) fn source(input: &SourceArguments) -> Result<Source, Exit> {
    let mut source = Source::new(&input.file);
    if source.language().map_err(Exit::unusable)?.is_machine_code() {
        let why = "is machine code, which has no IR to lower: name it as a `source` in a suite";
        return Err(Exit::unusable(format!("{} {why}", input.file.display())));
    }
    input
        .file
        .metadata()
        .map_err(|why| Exit::unusable(format!("cannot read {}: {why}", input.file.display())))?;
    for define in &input.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        source.defines.push((name.to_owned(), value.to_owned()));
    }
    let instances = input.kernels.iter().filter(|name| name.ends_with('>')).cloned().collect();
    Ok(Source { include: input.include.clone(), flags: input.flags.clone(), instances, ..source })
}

pub(super) fn front_end<'a>(
    input: &FileArguments,
    session: &'a Session,
) -> Result<Compiler<'a>, Exit> {
    Compiler::new(&*session.pool, session.timeout, source(&input.source)?, input.target, input.opt)
        .map_err(refusal)
}

/// Says why the file was turned down. Only a missing tool is not the file's fault.
pub(super) fn refusal(error: Error) -> Exit {
    if let Error::Toolchain(why) = error {
        return Exit::unusable(why);
    }
    complain(format_args!("wavecheck: {error}"));
    Exit::Unexpected
}
