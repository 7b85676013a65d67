//! Precompiled headers: in the [`Cache`] for every worker, and the last few open in this one.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::SystemTime;

use lowering::{Error, FrontEndOutput, HeaderStore, Precompiled, Source};

use super::dependencies::Dependencies;
use super::store::{Cache, Key};

/// Each is a temporary file of 10 to 50 MB.
const MOST_OPEN: usize = 12;

/// Headers that could not be precompiled are remembered too, so that they are tried only once.
type Opened = Option<(Dependencies, Option<Rc<Precompiled>>)>;

/// The most recently used comes first.
#[derive(Default)]
pub(super) struct OpenHeaders(RefCell<VecDeque<(Key, Opened)>>);

/// The store, as one toolchain sees it.
pub(super) struct HeadersFor<'a> {
    pub cache: &'a Cache,
    pub open: &'a OpenHeaders,
    /// Stands for the toolchain.
    pub identity: [u8; 32],
}

impl HeaderStore for HeadersFor<'_> {
    fn get_or(
        &self,
        source: &Source,
        recipe: &[u8],
        make: &dyn Fn() -> Result<FrontEndOutput, Error>,
    ) -> Option<Rc<Precompiled>> {
        let key = Key::of(&("headers", self.identity, recipe))?;
        let mut open = self.open.0.borrow_mut();
        let found = open.iter().position(|(known, _)| *known == key).and_then(|at| open.remove(at));
        let opened = match found {
            Some((_, None)) => None,
            Some((_, Some(opened))) if opened.0.hold_in(source.folder()) => Some(opened),
            _ => self
                .load(source, key, make)
                .map(|(then, made)| (then, Precompiled::new(made).map(Rc::new))),
        };
        let precompiled = opened.as_ref().and_then(|(_, precompiled)| precompiled.clone());
        open.push_front((key, opened));
        open.truncate(MOST_OPEN);
        precompiled
    }
}

impl HeadersFor<'_> {
    fn load(
        &self,
        source: &Source,
        key: Key,
        make: &dyn Fn() -> Result<FrontEndOutput, Error>,
    ) -> Option<(Dependencies, FrontEndOutput)> {
        let folder = source.folder();
        let kept = self.cache.get::<(Dependencies, FrontEndOutput)>(key);
        kept.filter(|(then, _)| then.hold_in(folder)).or_else(|| {
            let (started, made) = (SystemTime::now(), make().ok()?);
            let entry = (Dependencies::of(source, &made, folder, started)?, made);
            self.cache.put(key, &entry);
            Some(entry)
        })
    }
}
