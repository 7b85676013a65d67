//! A file to compile.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A `.hip`, `.cu`, `.ll` or `.bc` file, and how to compile it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// The file.
    pub path: PathBuf,
    /// Macros, as name and value.
    pub defines: Vec<(String, String)>,
    /// Folders to search for headers.
    pub include: Vec<PathBuf>,
    /// More arguments for the compiler, which runs in the file's folder.
    pub flags: Vec<String>,
    /// Kernel templates to instantiate, such as `sum<float, 256>`.
    pub instances: Vec<String>,
    /// Whether the built-in prelude stands in for the SDK even where one is installed.
    pub ignore_sdk: bool,
    /// Whether the IR should keep the names of local variables and the line of each instruction.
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
