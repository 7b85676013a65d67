//! A named piece of memory with bounds.

use std::sync::{Mutex, MutexGuard};

use results::{Finding, Location};

use super::store::Store;
use crate::lock;

/// A buffer, a variable, or anything else that an access must stay inside.
pub(crate) struct Object {
    /// What messages call it, with any quotes.
    pub name: String,
    /// Its size in bytes.
    pub len: u64,
    /// The bytes in one element; 0 if it is no array.
    pub element_size: u64,
    /// Whether kernels may not write it.
    pub read_only: bool,
    pub store: Store,
    atomics: Mutex<()>,
}

impl Object {
    /// A writable object of defined zeros. `concurrent` says whether CPU threads share it.
    pub(crate) fn new(name: String, len: u64, concurrent: bool) -> Result<Self, Finding> {
        let mut store = Store::new(len)?;
        store.concurrent = concurrent;
        Ok(Self::over(name, len, store))
    }

    /// A writable object over the first `len` bytes of `store`.
    pub(crate) fn over(name: String, len: u64, store: Store) -> Self {
        Self { name, len, element_size: 0, read_only: false, store, atomics: Mutex::default() }
    }

    /// An object that kernels can only read.
    pub(crate) fn constant(name: String, bytes: &[u8]) -> Result<Self, Finding> {
        let mut object = Self { read_only: true, ..Self::new(name, bytes.len() as u64, false)? };
        object.store.copy_in(0, bytes);
        Ok(object)
    }

    /// Whether `size` bytes at `offset` are all inside.
    #[inline]
    pub(crate) fn contains(&self, offset: i64, size: u32) -> bool {
        offset >= 0 && offset as u64 + u64::from(size) <= self.len
    }

    /// Keeps other CPU threads' atomic operations out while the guard lives.
    pub(crate) fn lock_atomics(&self) -> MutexGuard<'_, ()> {
        lock(&self.atomics)
    }

    /// A place in or near the object.
    pub(crate) fn describe(&self, offset: i64) -> Location {
        let element = offset.checked_div_euclid(self.element_size as i64);
        Location { name: self.name.clone(), offset, element }
    }
}
