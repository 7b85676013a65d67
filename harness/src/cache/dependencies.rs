//! Everything on disk that a compilation depended on.
//!
//! That is the files that it read, and also those that it looked for and did not find: a new header
//! can hide an old one, or change what `__has_include` says. Clang lists only the first kind. So
//! every name that it may have looked up is tried here in every folder that it may have searched,
//! and what is at each of those places is remembered.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use lowering::{FrontEndOutput, Source};
use memchr::memmem;
use serde::{Deserialize, Serialize};

/// The macros that give another result every time.
const CLOCKS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
/// The assembler's directives that read a file, which nothing lists.
const ASSEMBLER_READS: [&str; 4] = [".incbin", ".include \\\"", ".include \"", ".include \\22"];
/// Parts of the names of the operators that ask for a file, and of the macros that wrap them.
const QUERIES: [&str; 4] = ["has_include", "HAS_INCLUDE", "has_embed", "HAS_EMBED"];

/// A relative path starts from the source's folder, so that a suite can move with its headers.
#[derive(Serialize, Deserialize)]
pub(super) struct Dependencies {
    files: Vec<PathBuf>,
    /// The places at which a file or a folder could change the outcome by coming or going.
    places: Vec<PathBuf>,
    fingerprint: [u8; 32],
}

impl Dependencies {
    /// Those of a compilation in `folder`, or `None` if they cannot all be known: if a file says
    /// nothing of what it asks for, reads the clock, or has changed since the compilation `started`.
    pub(super) fn of(
        source: &Source,
        output: &FrontEndOutput,
        folder: &Path,
        started: SystemTime,
    ) -> Option<Self> {
        let texts = read_all(folder, &output.files)?;
        let macros = source.defines.iter().map(|(_, value)| value).chain(&source.flags);
        let mut names = BTreeSet::new();
        for text in texts.iter().map(Vec::as_slice).chain(macros.map(String::as_bytes)) {
            if mentions(text, &CLOCKS) {
                return None;
            }
            names.extend(names_asked_for(text)?);
        }
        // A name in quotes is first looked for beside the file that includes it.
        let beside = output.files.iter().filter_map(|file| file.parent());
        let searched: BTreeSet<_> =
            output.searched.iter().map(PathBuf::as_path).chain(beside).collect();
        for (file, searched) in output.files.iter().cartesian_product(&searched) {
            let name = file.strip_prefix(searched.strip_prefix(".").unwrap_or(searched));
            names.extend(name.ok().filter(|name| name.is_relative()).map(Path::to_owned));
        }
        let names = names.iter().map(PathBuf::as_path).collect_vec();
        let mut places = BTreeSet::new();
        searched.iter().for_each(|searched| explore(folder, searched, &names, &mut places));

        let (files, places) = (output.files.clone(), Vec::from_iter(places));
        let fingerprint = fingerprint(&texts, folder, &places);
        let is_new = |path: &PathBuf| {
            let found = folder.join(path).metadata();
            found.is_ok_and(|found| found.is_file() && last_change(&found) >= started)
        };
        (!files.iter().chain(&places).any(is_new)).then_some(Self { files, places, fingerprint })
    }

    /// Whether a compilation in `folder` would find what this one did.
    pub(super) fn hold_in(&self, folder: &Path) -> bool {
        read_all(folder, &self.files)
            .is_some_and(|texts| fingerprint(&texts, folder, &self.places) == self.fingerprint)
    }
}

/// Whether assembly in these files may read others, once the back end gets to it.
pub(super) fn assembler_may_read_files(folder: &Path, files: &[PathBuf]) -> bool {
    let own = files.iter().filter(|file| file.is_relative()).cloned().collect_vec();
    read_all(folder, &own).is_none_or(|texts| texts.iter().any(|it| mentions(it, &ASSEMBLER_READS)))
}

/// `None` if one is not a regular file. Reading a pipe would wait, or take another reader's bytes.
fn read_all(folder: &Path, files: &[PathBuf]) -> Option<Vec<Vec<u8>>> {
    let read = |path: PathBuf| path.is_file().then(|| fs::read(path).ok())?;
    files.iter().map(|file| read(folder.join(file))).collect()
}

fn mentions(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(text, word.as_bytes()).is_some())
}

/// Unlike the time of modification, this is one that a move or `cp -p` cannot set back.
fn last_change(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
}

fn fingerprint(texts: &[Vec<u8>], folder: &Path, places: &[PathBuf]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    for text in texts {
        hasher.update(&text.len().to_le_bytes()).update(text);
    }
    for place in places {
        let found = folder.join(place).metadata();
        hasher.update(&[found.map_or(0, |found| 1 + u8::from(found.is_dir()))]);
    }
    hasher.finalize().into()
}

/// Adds where each of the sorted `names` leads from `start`. Nothing can appear below a folder that
/// is missing, so that folder stands for all of it.
fn explore(folder: &Path, start: &Path, names: &[&Path], places: &mut BTreeSet<PathBuf>) {
    if !folder.join(start).is_dir() {
        places.insert(start.to_owned());
        return;
    }
    for (first, group) in &names.iter().chunk_by(|name| name.components().next()) {
        let Some(first) = first else { continue };
        let rests = group.filter_map(|name| name.strip_prefix(first).ok()).collect_vec();
        if rests.contains(&Path::new("")) {
            places.insert(start.join(first));
        }
        explore(folder, &start.join(first), &rests, places);
    }
}

/// The names in `__has_include(<name>)` and its like. `None` if one is hidden in a macro.
fn names_asked_for(text: &[u8]) -> Option<Vec<PathBuf>> {
    let mut names = Vec::new();
    for at in QUERIES.iter().flat_map(|query| memmem::find_iter(text, query.as_bytes())) {
        let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
        let [line, rest] = [start, at].map(|from| String::from_utf8_lossy(&text[from..end]));
        let rest = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').trim();
        let is_comment = ["//", "/*", "*"].iter().any(|mark| line.trim_start().starts_with(mark));
        let argument = match rest.strip_prefix('(') {
            Some(argument) if !is_comment => argument.trim_start(),
            _ if rest == "\\" => return None,
            _ => continue,
        };
        match argument.strip_prefix(['<', '"']).and_then(|it| it.split_once(['>', '"'])) {
            Some((name, _)) => names.push(name.into()),
            None if defines_a_query(&line) => {}
            None => return None,
        }
    }
    Some(names)
}

/// Whether `line` defines a macro whose own uses will be taken for queries.
fn defines_a_query(line: &str) -> bool {
    let definition = line.trim_start_matches(['#', ' ', '\t']).strip_prefix("define");
    let name = definition.and_then(|rest| rest.trim_start().split_once('('));
    name.is_some_and(|(name, _)| !name.contains([' ', '\t']) && mentions(name.as_bytes(), &QUERIES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_gives_its_name_or_forbids_caching() {
        let asked = |text: &str| names_asked_for(text.as_bytes());
        let both = "#if __has_include (<a/b.h>) || MY_HAS_INCLUDE(\"c.h\")";
        assert_eq!(asked(both), Some(vec!["a/b.h".into(), "c.h".into()]));
        for harmless in ["#ifdef __has_include", "# define MY_HAS_INCLUDE(x) __has_include(x)"] {
            assert_eq!(asked(harmless), Some(Vec::new()), "{harmless}");
        }
        for hidden in ["#if __has_include(NAME)", "#define HAVE(x) __has_include(x)"] {
            assert_eq!(asked(hidden), None, "{hidden}");
        }
    }
}
