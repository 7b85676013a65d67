//! Finding a file's kernels, and writing their suite.

use std::path::{Path, PathBuf};

use harness::Compiler;
use itertools::Itertools;
use lowering::names::demangle;
use lowering::{Error, Lowering, OptLevel, Source, Target, source_name};
use rayon::prelude::*;

use super::draft::{self, Kernel, Launch};
use super::search::search;
use crate::cli::InitArguments;
use crate::commands::file::source;
use crate::commands::progress::Progress;
use crate::commands::start_session;
use crate::outcome::{Exit, Outcome, complain, say};
use crate::session::{Environment, Session};

pub(crate) fn init(arguments: &InitArguments, environment: &Environment) -> Outcome {
    let mut source = source(&arguments.source)?;
    let output = arguments.output.clone().unwrap_or_else(|| source.path.with_extension("yaml"));
    if output.exists() {
        return Err(Exit::unusable(format!(
            "{} exists: name another file with -o",
            output.display()
        )));
    }
    results::check_writable(&output)?;
    source.line_tables = true;
    let session = start_session(environment)?;
    let (targets, kernels) = examine(&session, &source, arguments)?;
    complain(format_args!("Looking for a launch of {}.", names(&kernels)));
    let launches = search(&session, &source, targets[0], &kernels)?;
    for (Kernel { name, .. }, launch) in kernels.iter().zip(&launches) {
        match launch {
            Launch::Clean { .. } => {}
            Launch::Faulty(_, finding) => complain(format_args!(
                "no guess at a launch of `{name}` passed: its test needs your sizes, or the kernel a fix\n  {finding}"
            )),
            Launch::Unsupported(_, finding) => {
                complain(format_args!("`{name}` cannot be tried on the CPU: {finding}"));
            }
            Launch::None => complain(format_args!(
                "`{name}` has no launch, since no guess made it store anything: its test only compiles it"
            )),
        }
    }

    let folder =
        std::path::absolute(&output).ok().and_then(|path| path.parent()?.canonicalize().ok());
    let from_folder =
        |path: &Path| pathdiff::diff_paths(path.canonicalize().ok()?, folder.as_ref()?);
    let text = draft::text(&relocated(&source, from_folder), &targets, &kernels, &launches);
    results::write_atomically(&output, text.as_bytes())?;
    let path = output.to_string_lossy();
    say(format_args!(
        "Wrote {path}, with tests of {}. Run it with: wavecheck --suite {}",
        names(&kernels),
        shlex::try_quote(&path).unwrap_or_default()
    ));
    Ok(())
}

fn names(kernels: &[Kernel]) -> String {
    kernels.iter().map(|kernel| &kernel.name).join(", ")
}

/// The targets that the file compiles for, of which there is at least one, and its kernels.
fn examine(
    session: &Session,
    source: &Source,
    arguments: &InitArguments,
) -> Result<(Vec<Target>, Vec<Kernel>), Exit> {
    let compile = |target| {
        let compiler =
            Compiler::new(&*session.pool, session.timeout, source.clone(), target, OptLevel::O2)?;
        Ok::<_, Error>((compiler.build(&Lowering::default())?, compiler))
    };
    let targets = arguments.targets.iter().copied().unique().collect_vec();
    let progress = Progress::new(targets.len(), "targets", "compiling");
    let compiled =
        targets.into_par_iter().map(|target| compile(target).map_err(|why| (target, why)));
    let compiled: Vec<_> = compiled.inspect(|_| progress.advance(1)).collect();
    drop(progress);
    session.check_interrupted()?;
    let (built, refused): (Vec<_>, Vec<_>) = compiled.into_iter().partition_result();
    for (target, why) in &refused {
        complain(format_args!("{target} is left out: {why}"));
    }
    let Some((artifact, compiler)) = built.first() else {
        // Only a missing tool is not the file's fault.
        let lacks_tools = refused.iter().all(|(_, why)| matches!(why, Error::Toolchain(_)));
        return Err(if lacks_tools {
            Exit::unusable("no target has its tools")
        } else {
            Exit::Unexpected
        });
    };
    let all = &artifact.interface.kernels;
    let named = arguments
        .source
        .kernels
        .iter()
        .map(|name| Ok::<_, String>((Some(name), artifact.interface.kernel(name)?)));
    let chosen = match named.try_collect::<_, Vec<_>, _>().map_err(Exit::unusable)? {
        _ if all.is_empty() => {
            return Err(Exit::unusable(
                "the file has no kernel: a template needs its arguments, as in --kernel 'sum<float, 256>'",
            ));
        }
        none if none.is_empty() => all.iter().map(|signature| (None, signature)).collect(),
        named => named,
    };
    let reaches = compiler.survey().unwrap_or_default();
    let mut kernels = Vec::<Kernel>::new();
    for (given, signature) in chosen {
        let symbol = &signature.symbol;
        let spellings = [source_name(symbol), demangle(symbol)];
        let unambiguous =
            spellings.into_iter().find(|name| artifact.interface.kernel(name).is_ok());
        let name = given.cloned().or(unambiguous).unwrap_or_else(|| symbol.clone());
        let mut label = name
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .join("_");
        while kernels.iter().any(|other| other.label == label) {
            label.push('_');
        }
        let mut reached =
            reaches.iter().filter(|(kernel, _)| kernel == symbol).flat_map(|(_, reached)| reached);
        kernels.push(Kernel {
            label,
            name,
            signature: signature.clone(),
            has_dynamic_lds: reached.any(|variable| variable.size == 0),
            lds: built.iter().filter_map(|(artifact, _)| artifact.lds.get(symbol)?.reported).max(),
        });
    }
    Ok((built.iter().map(|(artifact, _)| artifact.target).collect(), kernels))
}

/// `source`, with each of its paths changed where `moved` can.
fn relocated(source: &Source, moved: impl Fn(&Path) -> Option<PathBuf>) -> Source {
    let moved = |path: &PathBuf| moved(path).unwrap_or_else(|| path.clone());
    let or_here = |folder: PathBuf| if folder.as_os_str().is_empty() { ".".into() } else { folder };
    Source {
        path: moved(&source.path),
        include: source.include.iter().map(moved).map(or_here).collect(),
        ..source.clone()
    }
}
