//! A named piece of memory with bounds.

use std::sync::{Mutex, MutexGuard, PoisonError};

use device::{Buffer, Start};
use results::{Finding, Location};

use super::Store;

/// A buffer, a variable, or anything else that an access must stay inside.
pub struct Object {
    /// What messages call it, with any quotes.
    pub name: String,
    /// Its size in bytes.
    pub len: u64,
    /// The bytes in one element; 0 if it is no array.
    pub element_size: u64,
    /// Whether kernels may not write it.
    pub read_only: bool,
    /// What it holds.
    pub store: Store,
    atomics: Mutex<()>,
}

impl Object {
    /// A writable object of defined zeros. `concurrent` says whether CPU threads share it.
    pub fn new(name: String, len: u64, concurrent: bool) -> Result<Self, Finding> {
        Ok(Self {
            name,
            len,
            element_size: 0,
            read_only: false,
            store: Store::new(len, concurrent)?,
            atomics: Mutex::default(),
        })
    }

    /// An object that kernels can only read.
    pub fn constant(name: String, bytes: &[u8]) -> Result<Self, Finding> {
        let mut object = Self { read_only: true, ..Self::new(name, bytes.len() as u64, false)? };
        object.store.copy_in(bytes, true);
        Ok(object)
    }

    /// Gives the object a buffer's name, and what the buffer starts with. The buffer must fit.
    pub(crate) fn adopt(&mut self, buffer: &Buffer) {
        self.name = format!("`{}`", buffer.name);
        self.element_size = buffer.element_size as u64;
        if buffer.start != Start::Initializer {
            self.store.copy_in(&buffer.bytes, buffer.start == Start::Given);
        }
    }

    /// Whether `size` bytes at `offset` are all inside.
    #[inline]
    pub fn contains(&self, offset: i64, size: u32) -> bool {
        offset >= 0 && offset as u64 + u64::from(size) <= self.len
    }

    /// Keeps other CPU threads' atomic operations out while the guard lives.
    pub(crate) fn lock_atomics(&self) -> MutexGuard<'_, ()> {
        self.atomics.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A place in or near the object.
    pub(crate) fn describe(&self, offset: i64) -> Location {
        let element = offset.checked_div_euclid(self.element_size as i64);
        Location { name: self.name.clone(), offset, element }
    }
}
