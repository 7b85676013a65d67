//! Finding and running the external programs.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::{Invocation, Toolchain};
use crate::Error;

/// The file in a [`Scratch`] that a tool gets as its standard input, if it is there.
pub(super) const STDIN: &str = "stdin.cu";

/// An external program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Tool {
    /// Compiles HIP and CUDA source to IR.
    Clang,
    /// Runs pass plugins, and the passes of another LLVM.
    Opt,
    /// Generates code, where the LLVM that is linked in cannot be used.
    Llc,
    /// Links AMD code objects.
    Linker,
    /// Assembles PTX, and says how much shared memory it takes.
    Ptxas,
    /// NVIDIA's compiler, as a baseline.
    Nvcc,
    /// AMD's compiler, as a baseline.
    Hipcc,
    /// Shrinks IR that fails.
    Reducer,
}

impl Tool {
    /// Every tool.
    pub const ALL: [Self; 8] = [
        Self::Clang,
        Self::Opt,
        Self::Llc,
        Self::Linker,
        Self::Ptxas,
        Self::Nvcc,
        Self::Hipcc,
        Self::Reducer,
    ];

    /// The program's name.
    pub fn name(self) -> &'static str {
        ["clang", "opt", "llc", "ld.lld", "ptxas", "nvcc", "hipcc", "llvm-reduce"][self as usize]
    }

    /// The program in an LLVM build, or in a ROCm or CUDA installation.
    pub(super) fn within(self, root: &Path) -> Option<PathBuf> {
        let folders = ["bin", "", "llvm/bin", "lib/llvm/bin"];
        let found =
            folders.iter().find_map(|dir| which::which(root.join(dir).join(self.name())).ok());
        std::path::absolute(found?).ok()
    }

    /// The program on `PATH`, where the set-up script installs it, or where its maker does.
    pub(super) fn installed(self) -> Option<PathBuf> {
        let on_path = |name: &str| std::path::absolute(which::which(name).ok()?).ok();
        let set_up = |folder| self.within(&data_folder()?.join(folder));
        let name = self.name();
        match self {
            Self::Ptxas | Self::Nvcc => on_path(name)
                .or_else(|| set_up("cuda"))
                .or_else(|| self.within(Path::new("/usr/local/cuda"))),
            Self::Hipcc => {
                rocm_folders().find_map(|root| self.within(&root)).or_else(|| on_path(name))
            }
            _ => {
                on_path(&format!("{name}-22")).or_else(|| set_up("llvm")).or_else(|| on_path(name))
            }
        }
    }

    pub(super) fn missing(self) -> Error {
        let advice = match self {
            Self::Nvcc => "`scripts/setup --sdks` installs it",
            Self::Hipcc => "install ROCm, or name its folder",
            _ => "`scripts/setup` installs it",
        };
        Error::Toolchain(format!("{} was not found: {advice}", self.name()))
    }
}

/// Where the set-up script installs.
pub(super) fn data_folder() -> Option<PathBuf> {
    let data = folder_from("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
    Some(data?.join("wavecheck"))
}

/// Where ROCm is looked for, in order, before the distribution's packages of it.
pub fn rocm_folders() -> impl DoubleEndedIterator<Item = PathBuf> {
    folder_from("ROCM_PATH").into_iter().chain(["/opt/rocm".into()])
}

pub(super) fn folder_from(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

impl Toolchain {
    /// The tool's version, such as `22.1.8`.
    pub fn version(&self, tool: Tool) -> Result<String, Error> {
        let output = self.run(tool, |command| command.arg("--version"))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let is_version = |word: &&str| {
            word.split('.').count() == 3 && word.starts_with(|c: char| c.is_ascii_digit())
        };
        let version =
            text.split_whitespace().map(|word| word.trim_start_matches('V')).find(is_version);
        Ok(version.unwrap_or("unknown").to_owned())
    }

    /// A new folder for [`Self::run_in`], which is kept if there is a transcript.
    pub(super) fn scratch(&self) -> Result<Scratch, Error> {
        let Some(folder) = &self.transcript else { return Scratch::new() };
        let mut names = (1..).map(|number: usize| number.to_string());
        let name = names.find(|name| !folder.join(name).exists()).unwrap_or_default();
        let mut builder = tempfile::Builder::new();
        let made = builder.prefix(&name).rand_bytes(0).disable_cleanup(true).tempdir_in(folder);
        made.map(Scratch).map_err(Scratch::failed)
    }

    /// [`Self::run`] for a step of a kernel's compilation, which a transcript records. It runs in
    /// `scratch`, unless `arguments` name another folder.
    pub(super) fn run_in(
        &self,
        tool: Tool,
        scratch: &Scratch,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Output, Error> {
        let stdin = File::open(scratch.path().join(STDIN)).map_or(Stdio::null(), Stdio::from);
        let mut command = Command::new(self.path(tool)?);
        arguments(command.current_dir(scratch.path()).stdin(stdin));
        let record = |command: &Command, output: Option<&Output>| match self.transcript {
            Some(_) => Invocation::record(tool, command, scratch, output),
            None => Ok(()),
        };
        record(&command, None)?;
        let output = finish(&mut command)?;
        record(&command, Some(&output))?;
        judge(self.path(tool)?, output)
    }

    /// Runs a tool to its end. A failure carries what it printed.
    pub(super) fn run(
        &self,
        tool: Tool,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Output, Error> {
        Self::run_program(self.path(tool)?, arguments)
    }

    /// Like [`Self::run`], for a program that comes with a tool.
    pub(super) fn run_program(
        path: &Path,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Output, Error> {
        judge(path, finish(arguments(Command::new(path).stdin(Stdio::null())))?)
    }
}

fn finish(command: &mut Command) -> Result<Output, Error> {
    command.output().map_err(|why| {
        Error::Toolchain(format!("cannot run {}: {why}", command.get_program().display()))
    })
}

fn judge(program: &Path, output: Output) -> Result<Output, Error> {
    let said = || String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    match output.status.code() {
        Some(0) => Ok(output),
        // Clang's driver survives a crash of the compiler proper, and exits with a code.
        Some(_) if !said().contains("PLEASE submit a bug report") => Err(Error::Refused(said())),
        _ => {
            let name = program.file_name().unwrap_or_default().to_string_lossy();
            let name = name.trim_end_matches(|last: char| last == '-' || last.is_numeric());
            Err(Error::Crashed(format!("{name} died ({})\n{}", output.status, said())))
        }
    }
}

/// A folder for a tool's input and output. It is removed on drop, unless it is part of a transcript.
pub(super) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(super) fn new() -> Result<Self, Error> {
        tempfile::Builder::new().prefix("wavecheck-").tempdir().map(Self).map_err(Self::failed)
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(self.path())).map_err(Self::failed)?;
        std::fs::write(&path, contents).map(|()| path).map_err(Self::failed)
    }

    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>, Error> {
        std::fs::read(self.path().join(name))
            .map_err(|why| Error::Crashed(format!("the tool wrote no {name}: {why}")))
    }

    fn failed(why: std::io::Error) -> Error {
        Error::Toolchain(format!(
            "cannot use the temporary folder {}: {why}",
            env::temp_dir().display()
        ))
    }
}
