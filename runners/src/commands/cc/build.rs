//! Takes each source of a command line to an object, and links them.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Output;

use lowering::{Artifact, Build, Error, Lowering, OptLevel, Overrides, Target, Toolchain, Unit};
use tempfile::TempDir;

use super::invocation::{Goal, Input, Invocation};
use crate::cli::lowering_help;
use crate::outcome::{Exit, Outcome, complain, emit};
use crate::session::Environment;

#[derive(clap::Args)]
pub(crate) struct CcArguments {
    /// The GPU, such as gfx942 or sm_90
    #[arg(long, value_name = "T")]
    target: Target,
    #[arg(long, value_name = "L", default_value_t, help = lowering_help("The lowering"))]
    lowering: Lowering,
    /// The usual arguments of clang, hipcc or nvcc
    #[arg(
        value_name = "ARGS",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
}

struct Compiler {
    toolchain: Toolchain,
    build: Build,
    invocation: Invocation,
    scratch: TempDir,
}

pub(crate) fn cc(arguments: &CcArguments, environment: &Environment) -> Outcome {
    let folder = environment.toolchain.as_deref();
    folder.map(Overrides::check_folder).transpose().map_err(Exit::unusable)?;
    let invocation = Invocation::parse(&arguments.arguments, arguments.target.vendor())
        .map_err(Exit::unusable)?;
    // hipcc and nvcc both optimise device code unless they are told not to.
    let opt = invocation.opt.unwrap_or(OptLevel::O3);
    let compiler = Compiler {
        toolchain: Toolchain::find(folder),
        build: Build { opt, ..Build::new(arguments.target, arguments.lowering.clone()) },
        invocation,
        scratch: TempDir::with_prefix("wavecheck-").map_err(Exit::unusable)?,
    };
    compiler.run().map_err(|error| match error {
        Error::Refused(said) | Error::Crashed(said) => {
            complain(said);
            Exit::Unexpected
        }
        other => Exit::unusable(other),
    })
}

fn pass_on(said: Output) {
    emit(&said.stdout);
    _ = io::stderr().write_all(&said.stderr);
}

fn unwritable(why: impl std::fmt::Display) -> Error {
    Error::Toolchain(why.to_string())
}

impl Compiler {
    fn run(&self) -> Result<(), Error> {
        let Invocation { goal, output, inputs, common, host, .. } = &self.invocation;
        let sources: Vec<_> = inputs
            .iter()
            .filter_map(|input| match input {
                Input::Gpu(path) | Input::Host(path, _) => Some(path),
                Input::Linker(_) => None,
            })
            .collect();
        if *goal == Goal::DeviceLink {
            let empty = ["-x", "c", "-c", "/dev/null", "-o"].map(OsString::from);
            let output = output.clone().unwrap_or_else(|| "a_dlink.o".into());
            return self.plain(&[&empty[..], &[output.into()]].concat());
        } else if inputs.is_empty() {
            return self.plain(&[&common[..], host].concat());
        } else if *goal != Goal::Program && output.is_some() && sources.len() > 1 {
            return Err(Error::Invalid(
                "-o names one file, and there are several sources".to_owned(),
            ));
        }
        let outputs = results::Outputs::new(output.iter().chain(&self.invocation.dependencies));
        sources.into_iter().try_for_each(|source| outputs.spare(source)).map_err(unwritable)?;
        let mut for_the_linker = Vec::new();
        for (number, input) in inputs.iter().enumerate() {
            let object = self.scratch.path().join(format!("{number}.o"));
            match input {
                Input::Gpu(path) => self.gpu_source(path, &object)?,
                Input::Host(path, language) => {
                    let language =
                        language.iter().flat_map(|language| ["-x".into(), language.into()]);
                    let all: Vec<_> =
                        self.host_arguments(path, &object).into_iter().chain(language).collect();
                    pass_on(self.toolchain.plain_code(&self.unit(path), &self.build, &all)?);
                    self.tidy_dependencies(path)?;
                }
                Input::Linker(word) => {
                    for_the_linker.push(word.clone());
                    continue;
                }
            }
            for_the_linker.push(object.into());
        }
        if *goal == Goal::Program { self.link(for_the_linker) } else { Ok(()) }
    }

    fn plain(&self, arguments: &[OsString]) -> Result<(), Error> {
        self.toolchain.run_host_compiler(Path::new("."), arguments).map(pass_on)
    }

    /// The file that the command line names, or else the source's name with that extension.
    fn output(&self, source: &Path, extension: &str) -> PathBuf {
        let usual = || Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
        self.invocation.output.clone().unwrap_or_else(usual)
    }

    /// Where a source's headers are listed, if that is in a file.
    fn dependencies(&self, source: &Path) -> Option<PathBuf> {
        let Invocation { host, dependencies, .. } = &self.invocation;
        let is_beside = host.iter().any(|option| option == "-MD" || option == "-MMD");
        dependencies
            .clone()
            .or_else(|| is_beside.then(|| self.output(source, "o").with_extension("d")))
    }

    /// What to make of a source's host side. `passing` is where an object goes that is to be linked.
    fn host_arguments(&self, source: &Path, passing: &Path) -> Vec<OsString> {
        let Invocation { goal, output, host, .. } = &self.invocation;
        let mut arguments = host.clone();
        arguments.extend(
            self.dependencies(source).into_iter().flat_map(|file| ["-MF".into(), file.into()]),
        );
        let output = match goal {
            Goal::Text => output.clone(),
            Goal::Program => Some(passing.to_owned()),
            _ => Some(self.output(source, "o")),
        };
        arguments.extend((*goal != Goal::Text).then(|| "-c".into()));
        arguments.extend(output.into_iter().flat_map(|file| ["-o".into(), file.into()]));
        arguments
    }

    fn gpu_source(&self, path: &Path, passing: &Path) -> Result<(), Error> {
        let (goal, toolchain) = (self.invocation.goal, &self.toolchain);
        let unit = self.unit(path);
        let artifact = (goal != Goal::Text).then(|| self.device_side(&unit)).transpose()?;
        let (extension, bytes) = match (goal, artifact) {
            (Goal::FatBinary, Some(artifact)) => ("fatbin", self.fat_binary(&artifact)?),
            (Goal::Assembly, Some(artifact)) => {
                ("ptx", artifact.assembly.unwrap_or_default().into())
            }
            (Goal::Binary, Some(artifact)) => ("cubin", artifact.binary.unwrap_or_default()),
            (_, artifact) => {
                let arguments = self.host_arguments(path, passing);
                let fat_binary = artifact.as_ref().map(|it| self.fat_binary(it)).transpose()?;
                let device = fat_binary.as_deref().zip(artifact.as_ref().map(|it| &it.bitcode[..]));
                let mut said = toolchain.host_code(&unit, &self.build, device, &arguments)?;
                if arguments.iter().any(|option| option == "-M" || option == "-MM") {
                    said.stdout =
                        without_passing_files(&String::from_utf8_lossy(&said.stdout)).into();
                }
                pass_on(said);
                return self.tidy_dependencies(path);
            }
        };
        results::write_atomically(&self.output(path, extension), &bytes).map_err(unwritable)
    }

    fn unit(&self, path: &Path) -> Unit {
        Unit {
            folder: ".".into(),
            path: path.to_owned(),
            arguments: self.invocation.common.clone(),
        }
    }

    fn fat_binary(
        &self,
        Artifact { target, binary, assembly, .. }: &Artifact,
    ) -> Result<Vec<u8>, Error> {
        self.toolchain.fat_binary(*target, binary.as_deref(), assembly.as_deref())
    }

    fn device_side(&self, unit: &Unit) -> Result<Artifact, Error> {
        let (ir, warnings) = self.toolchain.device_ir(unit, &self.build)?;
        _ = io::stderr().write_all(warnings.as_bytes());
        let artifact = self.toolchain.build(&ir, &unit.path.to_string_lossy(), &self.build)?;
        artifact.warnings.iter().for_each(|warning| complain(format_args!("warning: {warning}")));
        Ok(artifact)
    }

    fn tidy_dependencies(&self, source: &Path) -> Result<(), Error> {
        let Some(file) = self.dependencies(source) else { return Ok(()) };
        let Ok(rules) = fs::read_to_string(&file) else { return Ok(()) };
        fs::write(&file, without_passing_files(&rules)).map_err(unwritable)
    }

    fn link(&self, mut arguments: Vec<OsString>) -> Result<(), Error> {
        if arguments.iter().any(|word| word == "-lcuda") {
            // A machine without a GPU has no driver to link with.
            gpu_runtime::write_driver_library(self.scratch.path(), &self.toolchain)?;
            arguments.extend(["-L".into(), self.scratch.path().into()]);
        }
        arguments.extend(self.invocation.common.iter().cloned());
        arguments.extend(self.invocation.output.iter().flat_map(|file| ["-o".into(), file.into()]));
        self.toolchain.link_program(Path::new("."), self.build.target, &arguments).map(pass_on)
    }
}

/// A Makefile's rules without wavecheck's own headers, which are gone when `make` looks for them.
fn without_passing_files(rules: &str) -> String {
    let is_gone = |word: &str| {
        let path = word.trim_end().trim_end_matches(':');
        path.starts_with('/') && path.contains("/wavecheck-") && !Path::new(path).exists()
    };
    let words = rules.split_inclusive([' ', '\n']);
    words.map(|word| if is_gone(word) { &word[word.len() - 1..] } else { word }).collect()
}
