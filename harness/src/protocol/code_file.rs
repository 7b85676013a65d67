//! How code gets from the worker that made it to those that need it, without passing the scheduler.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use device::Code;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

/// A file for one [`Code`]. The scheduler makes it, and its last copy there deletes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CodeFile {
    path: PathBuf,
    #[serde(skip)]
    _owner: Option<Arc<TempPath>>,
}

impl CodeFile {
    pub(crate) fn new_in(folder: &Path) -> io::Result<Self> {
        let owner = NamedTempFile::new_in(folder)?.into_temp_path();
        Ok(Self { path: owner.to_path_buf(), _owner: Some(owner.into()) })
    }

    /// Returns a hash of the code.
    pub(crate) fn write(&self, code: &Code) -> Result<[u8; 32], String> {
        let bytes = rmp_serde::to_vec(code).map_err(|why| why.to_string())?;
        fs::write(&self.path, &bytes).map_err(|why| self.failed("write", why))?;
        Ok(blake3::hash(&bytes).into())
    }

    pub(crate) fn read(&self) -> Result<Code, String> {
        let bytes = fs::read(&self.path).map_err(|why| self.failed("read", why))?;
        rmp_serde::from_slice(&bytes).map_err(|why| self.failed("read", why))
    }

    fn failed(&self, action: &str, why: impl std::fmt::Display) -> String {
        format!("cannot {action} {}: {why}", self.path.display())
    }
}
