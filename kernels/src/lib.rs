//! The built-in suites. Each is a folder under `suites`, with a suite file of the same name.
#![warn(missing_docs)]

pub mod fuzz;

use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, include_dir};

static SUITES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");

/// The names of the built-in suites.
pub fn names() -> impl Iterator<Item = &'static str> + Clone {
    SUITES.entries().iter().filter_map(|entry| entry.as_dir()?.path().to_str())
}

/// Writes a built-in suite's folder under `parent`, and returns the path of its suite file.
pub fn unpack(name: &str, parent: &Path) -> io::Result<PathBuf> {
    let suite = SUITES.get_dir(name).ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(parent.join(name))?;
    suite.extract(parent)?;
    Ok(parent.join(name).join(name).with_extension("yaml"))
}
