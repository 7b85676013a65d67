//! What a file that a compilation has read means for the cache.
//!
//! An SDK has hundreds of headers, which every source reads. So a process looks into each only
//! once, for as long as the file system shows no change to it.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use memchr::memmem;

/// The macros that give another result every time.
const CLOCKS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
/// The assembler's directives that read a file, which nothing lists.
const ASSEMBLER_READS: [&str; 4] = [".incbin", ".include \\\"", ".include \"", ".include \\22"];
/// Parts of the names of the operators that ask for a file, and of the macros that wrap them.
const QUERIES: [&str; 4] = ["has_include", "HAS_INCLUDE", "has_embed", "HAS_EMBED"];
/// A file system's clock may tick this slowly, so a younger file could change again unseen.
const SETTLED: Duration = Duration::from_secs(3);

pub(super) struct Contents {
    pub hash: blake3::Hash,
    /// The files that it asks about. `None` if it hides one in a macro, or reads the clock.
    pub names_asked_for: Option<Vec<PathBuf>>,
    pub assembler_may_read_files: bool,
}

/// By device, inode and last change.
type Known = HashMap<(u64, u64, SystemTime), Arc<Contents>>;

impl Contents {
    pub(super) fn of(text: &[u8]) -> Self {
        Self {
            hash: blake3::hash(text),
            names_asked_for: names_asked_for(text).filter(|_| !mentions(text, &CLOCKS)),
            assembler_may_read_files: mentions(text, &ASSEMBLER_READS),
        }
    }

    /// `None` if it is not a regular file. Reading a pipe would wait, or take another reader's bytes.
    pub(super) fn read(path: &Path) -> Option<Arc<Self>> {
        static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        let (changed, mut known) = (last_change(&file), KNOWN.lock().ok()?);
        let identity = (file.dev(), file.ino(), changed);
        if let Some(contents) = known.get(&identity) {
            return Some(Arc::clone(contents));
        }
        let is_settled = changed.elapsed().is_ok_and(|age| age > SETTLED);
        let contents = Arc::new(Self::of(&fs::read(path).ok()?));
        if is_settled {
            known.insert(identity, Arc::clone(&contents));
        }
        Some(contents)
    }
}

fn mentions(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(text, word.as_bytes()).is_some())
}

/// Unlike the time of modification, this is one that a move or `cp -p` cannot set back.
pub(super) fn last_change(file: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32)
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
