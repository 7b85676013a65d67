//! Compiled artefacts on disk, each under a hash of everything that went into it.
//!
//! An entry is written under another name and renamed, so runs can share the folder without locks.
//! It starts with a checksum, so a damaged one is a miss. The cache is only ever a shortcut: when it
//! cannot be read or written, the work is done again.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The folder is trimmed about this many times while as many bytes as it may hold are written.
const TRIMS_PER_FILL: u64 = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key(blake3::Hash);

impl Key {
    /// The key of anything that can be serialised. `None` for a path that is not UTF-8.
    pub(super) fn of(inputs: &impl Serialize) -> Option<Self> {
        rmp_serde::to_vec(inputs).ok().map(|bytes| Self(blake3::hash(&bytes)))
    }
}

impl Cache {
    /// A cache in `folder`, which is made when it is first written to.
    pub fn new(folder: PathBuf, most_bytes: u64) -> Self {
        Self { folder, most_bytes }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let (mut file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, contents) = bytes.split_first_chunk()?;
        // The time of the last use decides what is evicted.
        _ = file.set_modified(SystemTime::now());
        (Self::checksum(key, contents) == *checksum)
            .then(|| rmp_serde::from_slice(contents).ok())?
    }

    pub(super) fn put(&self, key: Key, value: &impl Serialize) {
        let Ok(contents) = rmp_serde::to_vec(value) else { return };
        _ = self.write(key, &contents);
        // Processes share no count of the bytes written. So each write trims with a probability
        // that grows with its size, and the key serves as the random number.
        let random =
            key.0.as_bytes().iter().take(8).fold(0, |random, &byte| random << 8 | u64::from(byte));
        if random % (self.most_bytes / TRIMS_PER_FILL).max(1) < contents.len() as u64 {
            self.trim();
        }
    }

    /// What is kept under `key`, or else what `work` gives, which is then kept.
    pub(super) fn get_or<T: Serialize + DeserializeOwned, E>(
        &self,
        key: Option<Key>,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(key) = key else { return work() };
        self.get(key).map_or_else(|| work().inspect(|value| self.put(key, value)), Ok)
    }

    fn write(&self, key: Key, contents: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        staged.write_all(&[&Self::checksum(key, contents), contents].concat())?;
        staged.persist(self.path(key)).map(drop).map_err(|failed| failed.error)
    }

    /// Removes the entries that have gone unused longest, leaving room for what comes before the next trim.
    fn trim(&self) {
        let entries = self.folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        });
        let mut kept = 0;
        for (_, size, path) in entries.sorted().rev() {
            kept += size;
            if kept > self.most_bytes / 2 {
                _ = fs::remove_file(path);
            }
        }
    }

    /// The key is in the checksum, so an entry under another's name is damaged too.
    fn checksum(key: Key, contents: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(key.0.as_bytes(), contents).into()
    }

    fn path(&self, key: Key) -> PathBuf {
        self.folder.join(Path::new(&*key.0.to_hex()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tempfile::TempDir;

    use super::*;

    fn key(number: u32) -> Key {
        Key::of(&number).unwrap()
    }

    #[test]
    fn the_size_stays_bounded_under_concurrent_use() {
        let folder = TempDir::new().unwrap();
        let cache = Cache::new(folder.path().to_owned(), 100_000);
        let value = |number: u32| format!("{number:1000}");
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    (0..500).for_each(|number| {
                        assert_eq!(
                            cache.get_or(Some(key(number)), || Ok::<_, ()>(value(number))),
                            Ok(value(number))
                        )
                    })
                });
            }
        });
        let sizes =
            folder.path().read_dir().unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
        assert!((1..=100_000).contains(&sizes.sum::<u64>()));
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn a_damaged_entry_is_a_miss(text in ".{1,40}", at in any::<prop::sample::Index>(), truncate in any::<bool>()) {
            let folder = TempDir::new().unwrap();
            let cache = Cache::new(folder.path().to_owned(), 1 << 30);
            cache.put(key(1), &text);
            prop_assert_eq!(cache.get(key(1)), Some(text));

            let mut bytes = fs::read(cache.path(key(1))).unwrap();
            let at = at.index(bytes.len());
            if truncate { bytes.truncate(at) } else { bytes[at] ^= 1 }
            fs::write(cache.path(key(1)), bytes).unwrap();
            prop_assert_eq!(cache.get::<String>(key(1)), None);
        }
    }
}
