//! Everything on disk that a compilation depended on.
//!
//! That is the files that it read, and also those that it looked for and did not find: a new header
//! can hide an old one, or change what `__has_include` says. Clang lists only the first kind. So
//! every name that it may have looked up is tried here in every folder that it may have searched,
//! and what is at each of those places is remembered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use itertools::Itertools;
use lowering::{FrontEndOutput, Source};
use serde::{Deserialize, Serialize};

use super::contents::{Contents, last_change};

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
        let macros = macros.map(|text| Arc::new(Contents::of(text.as_bytes())));
        let mut names = BTreeSet::new();
        for text in texts.iter().cloned().chain(macros) {
            names.extend(text.names_asked_for.clone()?);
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
    read_all(folder, &own).is_none_or(|texts| texts.iter().any(|it| it.assembler_may_read_files))
}

fn read_all(folder: &Path, files: &[PathBuf]) -> Option<Vec<Arc<Contents>>> {
    files.iter().map(|file| Contents::read(&folder.join(file))).collect()
}

fn fingerprint(texts: &[Arc<Contents>], folder: &Path, places: &[PathBuf]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    for text in texts {
        hasher.update(text.hash.as_bytes());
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
