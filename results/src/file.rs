//! Result files on disk.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Results;

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {why}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    why: String,
}

impl FileError {
    fn writing(path: &Path, why: io::Error) -> Self {
        Self { action: "write", path: path.to_owned(), why: why.to_string() }
    }
}

impl Results {
    /// The result file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the model has only string keys") + "\n"
    }
}

/// Replaces `path` in one step, so that a reader or a crash never sees half a file.
pub fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), FileError> {
    let write = || match staging_file(path)? {
        Some((mut staged, destination)) => {
            staged.write_all(contents)?;
            staged.as_file().sync_all()?;
            staged.persist(destination).map(drop).map_err(|failed| failed.error)
        }
        None => fs::write(path, contents),
    };
    write().map_err(|why| FileError::writing(path, why))
}

/// Fails now if [`write_atomically`] would fail later for want of a folder or of permission.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    staging_file(path).map(drop).map_err(|why| FileError::writing(path, why))
}

/// A file beside the one that `path` leads to, or `None` for a pipe or a device, which a rename
/// would destroy.
fn staging_file(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        _ => {}
    }
    let destination = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = destination.parent().unwrap_or(&destination);
    folder.metadata()?;
    let staged = tempfile::Builder::new()
        .prefix(".wavecheck-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    Ok(Some((staged, destination)))
}
