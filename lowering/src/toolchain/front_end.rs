//! From a file on disk to IR.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::tool::Scratch;
use super::{Tool, Toolchain};
use crate::{Error, OptLevel, Target, Vendor};

const PRELUDE: &str = include_str!("prelude.h");

/// A `.hip`, `.cu`, `.ll` or `.bc` file, and how to compile it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// The file.
    pub path: PathBuf,
    /// Macros, as name and value.
    pub defines: Vec<(String, String)>,
    /// Whether the IR should say which line each instruction came from.
    pub line_tables: bool,
}

impl Source {
    /// A file, with no macros.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// The file's name without its folder.
    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether the file is IR already. Fails on an extension that is neither IR's nor source's.
    pub fn is_ir(&self) -> Result<bool, Error> {
        let extension = self.path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("ll" | "bc") => Ok(true),
            Some("hip" | "cu") => Ok(false),
            _ => Err(Error::Invalid(format!(
                "{} is not a .hip, .cu, .ll or .bc file",
                self.path.display()
            ))),
        }
    }
}

impl Toolchain {
    /// The file as IR: source compiled by clang at `opt`, and IR as it was written.
    ///
    /// `code_object` is the AMD code object version, where LLVM's default will not do.
    pub fn front_end(
        &self,
        source: &Source,
        target: Target,
        opt: OptLevel,
        code_object: Option<u32>,
    ) -> Result<Vec<u8>, Error> {
        let is_ir = source.is_ir()?;
        let contents = fs::read(&source.path).map_err(|why| {
            Error::Invalid(format!("cannot read {}: {why}", source.path.display()))
        })?;
        if is_ir {
            return Ok(contents);
        }
        let scratch = Scratch::new()?;
        let prelude = scratch.write("wavecheck_prelude.h", PRELUDE.as_bytes())?;
        let output = self.run(Tool::Clang, |clang| {
            match target.vendor() {
                Vendor::Amd => clang
                    .args(["-x", "hip", "--no-gpu-bundle-output"])
                    .args(code_object.map(|version| format!("-mcode-object-version={version}"))),
                Vendor::Nvidia => clang
                    .args(["-x", "cuda", "--cuda-path-ignore-env", "-Wno-unknown-cuda-version"])
                    .args(target.ptx_feature().map(|feature| format!("--cuda-feature={feature}"))),
            };
            clang
                .args(["--offload-device-only", "-nogpulib", "-nogpuinc", "-fuse-cuid=none"])
                .args([format!("--offload-arch={target}"), format!("-{opt}")])
                .args(["-fno-crash-diagnostics", "-c", "-emit-llvm", "-o", "-"])
                .args(source.line_tables.then_some("-gline-tables-only"))
                .args(source.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
                .arg("-include")
                .arg(&prelude)
                // From the file's own folder, so that the IR and the messages name no other.
                .current_dir(Path::new(".").join(source.path.parent().unwrap_or(Path::new(""))))
                .arg("-fdebug-compilation-dir=.")
                .arg(as_operand(Path::new(&source.file_name())))
        })?;
        Ok(output.stdout)
    }
}

/// A path that no tool can take for an option or a response file.
fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) {
        Path::new(".").join(path)
    } else {
        path.to_owned()
    }
}
