//! Parsing an SDK's headers once, and not for each source: they are most of a small one's time.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::directives::Text;
use super::{FrontEndOutput, Source};
use crate::Error;

/// Somewhere to keep precompiled headers.
pub trait HeaderStore {
    /// What `make` gives, or gave before for an equal `recipe` from files that have not changed.
    /// `make` compiles as for `source`. `None` has the headers parsed as usual.
    fn get_or(
        &self,
        source: &Source,
        recipe: &[u8],
        make: &dyn Fn() -> Result<FrontEndOutput, Error>,
    ) -> Option<Rc<Precompiled>>;
}

/// Precompiled headers, in a file that ends with this process.
pub struct Precompiled {
    file: File,
    pub(super) read: Vec<PathBuf>,
    sensitive_names: OnceCell<FxHashSet<String>>,
}

impl Precompiled {
    /// `None` if one of the user's own headers is among them, since IR would name it differently.
    pub fn new(made: FrontEndOutput) -> Option<Self> {
        let mut file = tempfile::tempfile().ok()?;
        file.write_all(&made.bytes).ok()?;
        let is_usable = made.files.iter().all(|file| file.is_absolute());
        is_usable.then_some(Self { file, read: made.files, sensitive_names: OnceCell::new() })
    }

    pub(super) fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }

    /// Whether the macro `name` has to be defined before these headers, and not only after.
    pub(super) fn depends_on(&self, name: &str) -> bool {
        let names = self.sensitive_names.get_or_init(|| {
            let mut names = FxHashSet::default();
            for text in self.read.iter().flat_map(fs::read).map(|bytes| Text::of(&bytes)) {
                let own: FxHashSet<_> = text.sensitive_names().collect();
                names.extend(own.into_iter().map(str::to_owned));
            }
            names
        });
        name.starts_with('_') || names.contains(name.split('(').next().unwrap_or(name))
    }

    /// Whether clang's complaint is about these headers having been precompiled.
    pub(super) fn is_blamed_by(&self, said: &str) -> bool {
        [&self.path(), "precompiled", "PCH", "AST file"].iter().any(|sign| said.contains(sign))
    }
}
