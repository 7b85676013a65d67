//! Result files on disk.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{CaseResult, FORMAT, Results, journal};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A file that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {why}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    why: String,
}

impl FileError {
    pub(crate) fn reading(path: &Path, why: impl ToString) -> Self {
        Self { action: "read", path: path.to_owned(), why: why.to_string() }
    }

    pub(crate) fn writing(path: &Path, why: io::Error) -> Self {
        Self { action: "write", path: path.to_owned(), why: why.to_string() }
    }
}

impl Results {
    /// The result file's text.
    pub fn to_json(&self) -> String {
        pretty(self)
    }

    /// Reads a result file, or the journal of a run that has not ended.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = fs::read(path).map_err(|why| FileError::reading(path, why))?;
        let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
        let parsed = if journal::is_journal(path) { journal::parse(text) } else { parse(text) };
        parsed.and_then(Self::validated).map_err(|why| FileError::reading(path, why))
    }

    fn validated(self) -> Result<Self, String> {
        if let Some((id, device)) = self.cases.iter().map(CaseResult::key).duplicates().next() {
            return Err(format!("it has two results for {id} on {device}"));
        }
        match self.run.shard {
            Some(shard) if !shard.exists() => Err(format!("there is no shard {shard}")),
            _ => Ok(self),
        }
    }
}

impl CaseResult {
    /// This result as the result file has it.
    pub fn to_json(&self) -> String {
        pretty(self)
    }
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("the model has only string keys") + "\n"
}

pub(crate) fn parse(text: &[u8]) -> Result<Results, String> {
    #[derive(Deserialize)]
    struct Version {
        format: u64,
    }
    let parsed = serde_json::from_slice::<Results>(text);
    // Another format may not fit the model at all, and its number is the better explanation.
    let format = match &parsed {
        Ok(results) => Some(results.format.into()),
        Err(_) => serde_json::from_slice(text).ok().map(|Version { format }| format),
    };
    match format.filter(|&format| format != u64::from(FORMAT)) {
        Some(0) => Err("there is no format 0".to_owned()),
        Some(newer) => Err(format!(
            "it has format {newer}, and this wavecheck reads format {FORMAT}: use a newer wavecheck"
        )),
        None => parsed.map_err(|why| format!("it is not a result file: {why}")),
    }
}

/// The files that a command is about to replace, known by what they are and not by their names.
pub struct Outputs(Vec<(PathBuf, (u64, u64))>);

impl Outputs {
    /// Those of `paths` that are there already.
    pub fn new(paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let existing = |path: &Path| Some((path.to_owned(), identity(path)?));
        Self(paths.into_iter().filter_map(|path| existing(path.as_ref())).collect())
    }

    /// Fails if `input` is one of them.
    pub fn spare(&self, input: &Path) -> Result<(), FileError> {
        match self.0.iter().find(|(_, output)| identity(input) == Some(*output)) {
            Some((path, _)) => Err(FileError::writing(path, io::Error::other("it is an input"))),
            None => Ok(()),
        }
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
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

/// Makes `folder` if it is not there, and fails if no file can be put into it.
pub fn prepare_folder(folder: &Path) -> Result<(), FileError> {
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe.map(drop).map_err(|why| FileError::writing(folder, why))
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
