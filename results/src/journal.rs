//! Results on disk while a run lasts, so that a killed run loses only the cases under way.
//!
//! Rewriting the result file after every case would take quadratic time. So a journal lies beside
//! it: one line with the result file so far, then a line for each case that ends.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::{CaseResult, FileError, Results, file, write_atomically};

const EXTENSION: &str = "partial";

/// The journal of one result file.
pub struct Journal {
    path: PathBuf,
    /// Opened by the first result, so that a run that never starts leaves an older journal alone.
    file: Option<File>,
}

impl Journal {
    /// The journal of `result_file`; `None` for a pipe or a device, which has no place beside it.
    pub fn of(result_file: &Path) -> Option<Self> {
        let is_special = result_file.metadata().is_ok_and(|found| !found.is_file());
        // Through links, because `/dev/stdout` may be one to a file.
        let mut path =
            result_file.canonicalize().unwrap_or_else(|_| result_file.to_owned()).into_os_string();
        path.push(format!(".{EXTENSION}"));
        (!is_special).then(|| Self { path: path.into(), file: None })
    }

    /// Where it is, or will be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Records `case`, which comes after everything in `so_far`.
    pub fn append(&mut self, so_far: &Results, case: &CaseResult) -> Result<(), FileError> {
        let failed = |why| FileError::writing(&self.path, why);
        let file = match &mut self.file {
            Some(file) => file,
            closed => {
                write_atomically(&self.path, &line(so_far))?;
                closed.insert(File::options().append(true).open(&self.path).map_err(failed)?)
            }
        };
        file.write_all(&line(case)).map_err(failed)
    }

    /// Deletes it, once the result file holds all that it does.
    pub fn remove(self) {
        _ = fs::remove_file(self.path);
    }
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("the model has only string keys");
    line.push(b'\n');
    line
}

pub(crate) fn is_journal(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// A crash can tear the last line. That case has no result, and a resumed run repeats it.
pub(crate) fn parse(text: &[u8]) -> Result<Results, String> {
    let mut lines = text.split(|&byte| byte == b'\n');
    let mut results = file::parse(lines.next().unwrap_or_default())?;
    results.cases.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()));
    Ok(results)
}
