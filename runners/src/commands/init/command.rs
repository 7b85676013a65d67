//! Finding a file's kernels, and a launch that suits each.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use harness::Compiler;
use itertools::Itertools;
use lowering::names::demangle;
use lowering::{Error, Lowering, OptLevel, Source, Target, source_name};
use results::{Results, Status};

use super::draft::{self, Guess, Kernel};
use crate::cli::{Environment, InitArguments};
use crate::commands::file::{refusal, source};
use crate::commands::session::Session;
use crate::outcome::{Exit, Outcome, complain, say};

/// A wrong guess may loop for ever.
const TRIAL_SECONDS: u32 = 10;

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
    let session = Session::start(environment)?;
    let (targets, kernels) = examine(&session, &source, arguments)?;

    let trial_source = relocated(&source, |path| path.canonicalize().ok());
    let folder =
        std::path::absolute(&output).ok().and_then(|path| path.parent()?.canonicalize().ok());
    let source = relocated(&trial_source, |path| pathdiff::diff_paths(path, folder.as_ref()?));
    let mut text = draft::heading(&source, &targets);
    let guesses =
        try_guesses(&trial_source, targets[0], &kernels, environment).map_err(Exit::unusable)?;
    if session.pool.is_stopped() {
        return Err(Exit::Interrupted);
    }
    for (kernel, guess) in kernels.iter().zip(guesses) {
        if guess.is_none() {
            complain(format_args!(
                "no guess at a launch of `{}` passed: its test needs your sizes, or the kernel a fix",
                kernel.name
            ));
        }
        text += &draft::test(&kernel.label, &source, kernel, guess.unwrap_or_else(Guess::fallback));
    }
    results::write_atomically(&output, text.as_bytes())?;
    let path = output.to_string_lossy();
    say(format_args!(
        "Wrote {path}, with tests of {}. Run it with: wavecheck --suite {}",
        kernels.iter().map(|kernel| &kernel.name).join(", "),
        shlex::try_quote(&path).unwrap_or_default()
    ));
    Ok(())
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
    let (built, refused): (Vec<_>, Vec<_>) = arguments
        .targets
        .iter()
        .unique()
        .map(|&target| compile(target).map_err(|why| (target, why)))
        .partition_result();
    let Some((artifact, compiler)) = built.first() else {
        return Err(refused.into_iter().next().map_or(Exit::Unexpected, |(_, why)| refusal(why)));
    };
    for (target, why) in refused {
        complain(format_args!("{target} is left out: {why}"));
    }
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

/// Runs a suite of every guess, and gives each kernel's first that passes.
fn try_guesses(
    source: &Source,
    target: Target,
    kernels: &[Kernel],
    environment: &Environment,
) -> Result<Vec<Option<Guess>>, Box<dyn std::error::Error>> {
    let label = |kernel: &Kernel, number: usize| format!("{}.{number}", kernel.label);
    let mut text = draft::heading(source, &[target]);
    for (kernel, (number, guess)) in
        kernels.iter().cartesian_product(Guess::all().enumerate().collect_vec())
    {
        text += &draft::test(&label(kernel, number), source, kernel, guess);
        text += &format!("    timeout: {TRIAL_SECONDS}\n");
    }
    let scratch = tempfile::tempdir()?;
    let [suite, report] = ["trial.yaml", "trial.json"].map(|name| scratch.path().join(name));
    fs::write(&suite, text)?;
    Command::new(env::current_exe()?)
        .args(["--device", "sim", "--lowering", "vendor", "--opt", "O2", "--suite"])
        .args([suite.as_path(), "--json".as_ref(), &report])
        .args(environment.no_cache.then_some("--no-cache"))
        .current_dir(scratch.path())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    let cases = Results::read(&report).map(|results| results.cases).unwrap_or_default();
    let passed =
        |label: String| cases.iter().any(|case| case.test == label && case.status == Status::Pass);
    let first =
        |kernel| Guess::all().enumerate().find(|(number, _)| passed(label(kernel, *number)));
    Ok(kernels.iter().map(|kernel| Some(first(kernel)?.1)).collect())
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
