//! Finding and running the external programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::{Deserialize, Serialize};

use crate::Error;

/// An external program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// Compiles HIP and CUDA source to IR.
    Clang,
    /// Links AMD code objects.
    Linker,
    /// Assembles PTX, and says how much shared memory it takes.
    Ptxas,
}

impl Tool {
    /// Every tool.
    pub const ALL: [Self; 3] = [Self::Clang, Self::Linker, Self::Ptxas];

    /// The program's name.
    pub fn name(self) -> &'static str {
        ["clang", "ld.lld", "ptxas"][self as usize]
    }

    fn find(self, preferred: Option<&Path>) -> Option<PathBuf> {
        let name = self.name();
        let within = |root: &Path| {
            [root.join("bin"), root.to_owned()]
                .into_iter()
                .find_map(|dir| which::which(dir.join(name)).ok())
        };
        let installed = || {
            let data =
                env::var_os("XDG_DATA_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
            let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
            within(&data.join("wavecheck").join(if self == Self::Ptxas { "cuda" } else { "llvm" }))
        };
        preferred.and_then(within).or_else(|| match self {
            Self::Ptxas => which::which(name)
                .ok()
                .or_else(installed)
                .or_else(|| within(Path::new("/usr/local/cuda"))),
            _ => which::which(format!("{name}-22"))
                .ok()
                .or_else(installed)
                .or_else(|| which::which(name).ok()),
        })
    }
}

/// Where each [`Tool`] is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    paths: [Option<PathBuf>; 3],
}

impl Toolchain {
    /// Looks in `preferred` and its `bin`, then on `PATH` and where the set-up script installs.
    pub fn find(preferred: Option<&Path>) -> Self {
        Self { paths: Tool::ALL.map(|tool| std::path::absolute(tool.find(preferred)?).ok()) }
    }

    /// The tool's path, or advice on getting it.
    pub fn path(&self, tool: Tool) -> Result<&Path, Error> {
        let missing = || {
            Error::Toolchain(format!("{} was not found: `scripts/setup` installs it", tool.name()))
        };
        self.paths[tool as usize].as_deref().ok_or_else(missing)
    }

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

    /// Runs a tool to its end. A failure carries what it printed.
    pub(super) fn run(
        &self,
        tool: Tool,
        arguments: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Output, Error> {
        let path = self.path(tool)?;
        let output = arguments(Command::new(path).stdin(Stdio::null()))
            .output()
            .map_err(|why| Error::Toolchain(format!("cannot run {}: {why}", path.display())))?;
        let said = || String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        match output.status.code() {
            Some(0) => Ok(output),
            // Clang's driver survives a crash of the compiler proper, and exits with a code.
            Some(_) if !said().contains("PLEASE submit a bug report") => {
                Err(Error::Refused(said()))
            }
            _ => {
                Err(Error::Crashed(format!("{} died ({})\n{}", tool.name(), output.status, said())))
            }
        }
    }
}

/// A folder for a tool's input and output, removed on drop.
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
        std::fs::write(&path, contents).map(|()| path).map_err(Self::failed)
    }

    fn failed(why: std::io::Error) -> Error {
        Error::Toolchain(format!(
            "cannot use the temporary folder {}: {why}",
            env::temp_dir().display()
        ))
    }
}
