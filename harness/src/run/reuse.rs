//! When a compilation may be taken from the [`Cache`], and what its key has to cover.
//!
//! Only the installed toolchain's work is kept. A compiler in a folder of the user's, or a plugin, is
//! probably the thing under test, and may be rebuilt without any file that we know of changing.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use lowering::{Artifact, Error, Memo, Source, Tool, Toolchain};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::cache::{Cache, Key};
use super::protocol::{Compiled, FrontEnd, Input};

/// The variables that change what clang's driver does.
const VARIABLES: [&str; 5] =
    ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"];

pub(super) struct Reuse {
    cache: Cache,
    /// Stands for this program, LLVM, the tools, the SDKs and the environment.
    identity: Option<[u8; 32]>,
    installed: Toolchain,
}

/// A front end's output, with what has to be unchanged for it to hold.
#[derive(Serialize, Deserialize)]
struct Entry<C> {
    /// The files that were read, from the source's folder if they are under it.
    files: Vec<PathBuf>,
    fingerprint: [u8; 32],
    compiled: C,
}

impl Reuse {
    pub(super) fn new(cache: Cache) -> Self {
        let installed = Toolchain::find(None);
        let mapped = fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let llvm = mapped
            .lines()
            .filter_map(|line| line.get(line.find('/')?..))
            .find(|path| path.contains("libLLVM"));
        let tools = Tool::ALL.into_iter().filter_map(|tool| installed.path(tool).ok());
        let programs = tools.chain(llvm.map(Path::new)).chain([Path::new("/proc/self/exe")]);
        let stamps: Vec<_> = programs
            .map(|path| path.metadata().and_then(|found| Ok((found.len(), found.modified()?))).ok())
            .collect();
        let identity = rmp_serde::to_vec(&(stamps, &installed, VARIABLES.map(env::var_os))).ok();
        Self { cache, identity: identity.map(|bytes| blake3::hash(&bytes).into()), installed }
    }

    /// What `compile` gives for `request`, from the cache if no file that it read has changed.
    pub(super) fn front_end(
        &self,
        toolchain: &Toolchain,
        request: &FrontEnd,
        compile: impl FnOnce() -> Result<Compiled, Error>,
    ) -> Result<Compiled, Error> {
        let source = &request.source;
        let folder = std::path::absolute(&source.path)
            .ok()
            .and_then(|path| Some(path.parent()?.to_owned()))
            .unwrap_or_default();
        // A flag may name a file that is in no list of headers, such as a bitcode library.
        let may_name_a_file = source.flags.iter().any(|flag| flag.contains(['/', '.', '@']));
        // Without its folder, so that a suite can move, as a built-in one does on every run.
        let located_nowhere = FrontEnd {
            source: Source { path: source.file_name().into(), ..source.clone() },
            ..request.clone()
        };
        let key = fs::read(&source.path)
            .ok()
            .and_then(|text| self.key(toolchain, &(Bytes::new(&text), located_nowhere)));
        let Some(key) = key.filter(|_| !may_name_a_file) else { return compile() };

        if let Some(Entry::<Compiled> { files, fingerprint: then, mut compiled }) =
            self.cache.get(key)
            && fingerprint(source, &folder, &files, None) == Some(then)
        {
            compiled.ir.files = files.iter().map(|file| folder.join(file)).collect();
            return Ok(compiled);
        }
        let (started, compiled) = (SystemTime::now(), compile()?);
        let files: Vec<_> = compiled
            .ir
            .files
            .iter()
            .map(|file| file.strip_prefix(&folder).unwrap_or(file).to_owned())
            .collect();
        if let Some(fingerprint) = fingerprint(source, &folder, &files, Some(started)) {
            self.cache.put(key, &Entry { files, fingerprint, compiled: &compiled });
        }
        Ok(compiled)
    }

    /// The machine code, from the cache if this IR, or IR that lowers to the same, has been built.
    pub(super) fn build(
        &self,
        toolchain: &Toolchain,
        Input { name, ir, build, .. }: &Input,
    ) -> Result<Artifact, Error> {
        let memo = Keyed { reuse: self, toolchain };
        let work = || toolchain.build_with(&ir.ir, name, build, &memo);
        match build.lowering.plugins().next() {
            Some(_) => work(),
            None => memo.get_or(&(Bytes::new(&ir.ir), name, build), work),
        }
    }

    fn key(&self, toolchain: &Toolchain, inputs: &impl Serialize) -> Option<Key> {
        Key::of(&(self.identity.filter(|_| *toolchain == self.installed)?, inputs))
    }
}

/// The cache, as one toolchain sees it.
struct Keyed<'a> {
    reuse: &'a Reuse,
    toolchain: &'a Toolchain,
}

impl Memo for Keyed<'_> {
    fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Serialize,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.reuse.cache.get_or(self.reuse.key(self.toolchain, inputs), work)
    }
}

/// A hash of the contents of `files`, and of the names in the search path that could hide one.
/// `None` if a file is unreadable, or was changed after `unchanged_since`.
fn fingerprint(
    source: &Source,
    folder: &Path,
    files: &[PathBuf],
    unchanged_since: Option<SystemTime>,
) -> Option<[u8; 32]> {
    let mut hasher = blake3::Hasher::new();
    for file in files.iter().map(|file| folder.join(file)) {
        let modified = file.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
        if unchanged_since.is_some_and(|since| modified >= since) {
            return None;
        }
        hasher.update(blake3::hash(&fs::read(file).ok()?).as_bytes());
    }
    let names: BTreeSet<_> = files.iter().flat_map(|file| file.iter()).collect();
    for searched in source.include.iter().map(PathBuf::as_path).chain([folder]) {
        let present =
            searched.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let rivals: BTreeSet<OsString> =
            present.filter(|name| names.contains(name.as_os_str())).collect();
        hasher.update(format!("{rivals:?}").as_bytes());
    }
    Some(hasher.finalize().into())
}
