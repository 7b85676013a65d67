//! When a compilation may be taken from the [`Cache`], and what its key has to cover.
//!
//! Only the installed toolchain's work is kept. A compiler in a folder of the user's, or a plugin, is
//! probably the thing under test, and may be rebuilt without any file that we know of changing.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fs};

use lowering::{
    Artifact, Error, FrontEndOutput, HeaderStore, Interface, Language, Memo, Source, Tool,
    Toolchain,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::Bytes;

use super::dependencies::{Dependencies, assembler_may_read_files};
use super::headers::{HeadersFor, OpenHeaders};
use super::store::{Cache, Key};
use crate::protocol::{FrontEnd, Input};

/// The variables that change what clang's driver does.
const VARIABLES: [&str; 5] =
    ["CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "SOURCE_DATE_EPOCH"];

pub(crate) struct Reuse {
    cache: Cache,
    /// Stands for this program, LLVM, the tools, the SDKs and the environment.
    identity: Option<[u8; 32]>,
    installed: Toolchain,
    open_headers: OpenHeaders,
}

/// What a front end made of a file, the kernels in it, and whether the back end needs nothing else.
type Compilation = (FrontEndOutput, Interface, bool);

/// What tells a file from one that has replaced it, without reading either.
type Stamp = Option<(u64, i64, i64)>;

impl Reuse {
    pub(crate) fn new(cache: Cache) -> Self {
        let installed = Toolchain::find(None);
        let mapped = fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let llvm = mapped
            .lines()
            .filter_map(|line| line.get(line.find('/')?..))
            .find(|path| path.contains("libLLVM"));
        let tools = Tool::ALL.into_iter().filter_map(|tool| installed.path(tool).ok());
        let stamps: Vec<_> =
            tools.chain(llvm.map(Path::new)).map(stamp).chain([own_stamp()]).collect();
        let identity = rmp_serde::to_vec(&(stamps, &installed, VARIABLES.map(env::var_os))).ok();
        Self {
            cache,
            identity: identity.map(|bytes| blake3::hash(&bytes).into()),
            installed,
            open_headers: OpenHeaders::default(),
        }
    }

    /// What `compile` gives for `request`, from the cache if nothing that it depended on has changed.
    pub(crate) fn front_end(
        &self,
        toolchain: &Toolchain,
        request: &FrontEnd,
        compile: impl FnOnce(Option<&dyn HeaderStore>) -> Result<(FrontEndOutput, Interface), Error>,
    ) -> Result<Compilation, Error> {
        let (source, folder) = (&request.source, request.source.folder());
        // As clang sees it from its folder, so that a suite can move, as a built-in one does on every run.
        let (path, include) = (source.file_name().into(), source.include_from_folder());
        let linked = source.linked.iter().map(|file| source.seen_from_folder(file)).collect();
        let moved = FrontEnd {
            source: Source { path, linked, include, ..source.clone() },
            ..request.clone()
        };
        // Assembly may include files, which nothing lists.
        let key = fs::read(&source.path)
            .ok()
            .filter(|_| !may_name_a_file(source) && source.language() != Ok(Language::Assembly))
            .and_then(|text| self.key(toolchain, &(Bytes::new(&text), moved)));
        let kept = key.and_then(|key| self.cache.get::<(Dependencies, Compilation)>(key));
        if let Some((_, compilation)) = kept.filter(|(then, _)| then.hold_in(folder)) {
            return Ok(compilation);
        }
        let headers = key.and(self.identity).map(|identity| HeadersFor {
            cache: &self.cache,
            open: &self.open_headers,
            identity,
        });
        let started = SystemTime::now();
        let (output, interface) = compile(headers.as_ref().map(|it| it as &dyn HeaderStore))?;
        let is_self_contained = !assembler_may_read_files(folder, &output.files);
        let dependencies = key.and_then(|_| Dependencies::of(source, &output, folder, started));
        let compilation = (output, interface, is_self_contained);
        if let Some((key, dependencies)) = key.zip(dependencies) {
            self.cache.put(key, &(dependencies, &compilation));
        }
        Ok(compilation)
    }

    /// The machine code, from the cache if this IR, or IR that lowers to the same, has been built.
    pub(crate) fn build(
        &self,
        toolchain: &Toolchain,
        ir: &[u8],
        Input { name, build, is_self_contained, .. }: &Input,
    ) -> Result<Artifact, Error> {
        let memo = Keyed { reuse: self, toolchain };
        let work = || toolchain.build_with(ir, name, build, &memo);
        match build.lowering.plugins().next() {
            _ if !is_self_contained => toolchain.build(ir, name, build),
            Some(_) => work(),
            None => memo.get_or(&(Bytes::new(ir), name, build), work),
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

/// Whether a flag may name a file that is in no list of headers, such as a plugin or a library.
fn may_name_a_file(source: &Source) -> bool {
    const OF_THE_PREPROCESSOR: [&str; 6] = ["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter"];
    let mut previous = "";
    source.flags.iter().any(|flag| {
        let is_tracked = OF_THE_PREPROCESSOR.contains(&std::mem::replace(&mut previous, flag))
            || OF_THE_PREPROCESSOR.iter().any(|option| flag.starts_with(option));
        let is_file = |word: &str| source.folder().join(word).is_file();
        !is_tracked && (flag.contains(['/', '.', '@']) || flag.split(['=', ',']).any(is_file))
    })
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|found| (found.len(), found.mtime(), found.mtime_nsec()))
}

/// Changes when wavecheck is rebuilt.
pub(crate) fn own_stamp() -> Stamp {
    stamp(Path::new("/proc/self/exe"))
}
