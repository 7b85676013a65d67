//! A piece of global memory or an LDS variable, with what the checks keep about it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use results::{Cause, Finding};

use crate::check::MemoryId;
use crate::lock;
use crate::memory::{Object, UndoLog};

/// The most bytes of an allocation for which a note is kept.
const MAX_NOTES: usize = 1024;

/// Whose memory an allocation is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The caller has allocated it on the device.
    Device,
    /// It is the host's own memory, at the host's address.
    Host,
    /// It is a module's variable.
    Variable,
    /// It is a module's code, with any variables that the code object holds.
    Code,
    /// It lasts for one launch.
    Launch,
    /// It has been freed, and has no bytes.
    Nobody,
}

pub(crate) struct Allocation {
    pub object: Object,
    pub id: MemoryId,
    /// Why no access to it can be run.
    pub flaw: Option<String>,
    /// In a code object, the offset from which kernels may write.
    pub writable_from: u64,
    /// Whether it may lack what workgroups outside a sample would have written.
    pub is_uncertain: AtomicBool,
    /// By offset, how some of its undefined bytes came to be stored.
    notes: Mutex<BTreeMap<u64, String>>,
    pub(super) owner: Owner,
    /// Its address.
    pub(super) start: u64,
    pub(super) undo: UndoLog,
    /// Whether the current attempt has written it.
    pub(super) is_written: AtomicBool,
    /// Whether a kernel can have learnt its address. It is kept only for sampling.
    pub(super) is_reachable: bool,
    /// The bytes of each of a test's buffers in it, and whether a kernel has stored to them.
    pub(super) buffers: Vec<(Range<u64>, AtomicBool)>,
}

impl Allocation {
    pub(crate) fn new(object: Object, id: MemoryId) -> Self {
        Self {
            object,
            id,
            flaw: None,
            writable_from: 0,
            is_uncertain: false.into(),
            notes: Mutex::default(),
            owner: Owner::Launch,
            start: 0,
            undo: UndoLog::default(),
            is_written: false.into(),
            is_reachable: false,
            buffers: Vec::new(),
        }
    }

    /// Makes an LDS variable as a new workgroup finds it.
    pub(crate) fn reset(&mut self) {
        self.object.store.poison(0, self.object.len);
        *self.is_uncertain.get_mut() = false;
        lock(&self.notes).clear();
    }

    /// Makes some bytes defined or undefined, as a write by the host does.
    pub(super) fn set_defined(&mut self, bytes: Range<u64>, defined: bool) -> Result<(), Finding> {
        lock(&self.notes).retain(|offset, _| !bytes.contains(offset));
        if bytes != (0..self.object.len) {
            self.object.store.set_defined(bytes, defined);
            return Ok(());
        }
        *self.is_uncertain.get_mut() = false;
        self.object.store.set_all_defined(defined)
    }

    /// Notes how an undefined byte was stored, if it is among the lowest. `story` may read notes.
    pub(crate) fn add_note(&self, offset: u64, story: impl FnOnce() -> String) {
        let notes = lock(&self.notes);
        let is_lowest = notes.first_key_value().is_some_and(|(&lowest, _)| offset < lowest);
        if notes.contains_key(&offset) || (notes.len() == MAX_NOTES && !is_lowest) {
            return;
        }
        drop(notes);
        let story = story();
        let mut notes = lock(&self.notes);
        notes.insert(offset, story);
        if notes.len() > MAX_NOTES {
            notes.pop_last();
        }
    }

    /// How the undefined byte at `offset` got there, as the end of a sentence.
    pub(crate) fn note_at(&self, offset: u64) -> Option<String> {
        lock(&self.notes).get(&offset).cloned()
    }

    /// Fails if one of `bytes` is undefined, unless its entry in `padding` is true.
    pub(super) fn require_defined(
        &self,
        bytes: Range<u64>,
        sampled: bool,
        padding: &[bool],
    ) -> Result<(), Finding> {
        let store = &self.object.store;
        let first = if sampled {
            // A sample leaves most of a result unwritten, so only an undefined store counts.
            let notes = lock(&self.notes);
            notes.range(bytes).map(|(&at, _)| at).find(|&at| store.undefined(at, 1) != 0)
        } else {
            let is_padding = |at: u64| padding.get((at - bytes.start) as usize) == Some(&true);
            store.undefined_bytes(bytes.clone()).find(|&at| !is_padding(at))
        };
        let Some(offset) = first else { return Ok(()) };
        let story = self.note_at(offset);
        let (place, story) = (
            self.object.describe(offset as i64),
            story.as_deref().unwrap_or("no thread stored a defined value there"),
        );
        let message = format!("the result in {place} is undefined: {story}");
        Err(Cause::Uninitialized.because(message).about(place))
    }

    /// Records which buffers a store of `size` bytes at each of `offsets` reaches.
    #[inline]
    pub(super) fn note_store(&self, offsets: impl Iterator<Item = u64> + Clone, size: u32) {
        for (bytes, is_stored) in &self.buffers {
            let reaches = |offset| offset < bytes.end && offset + u64::from(size) > bytes.start;
            if !is_stored.load(Relaxed) && offsets.clone().any(reaches) {
                is_stored.store(true, Relaxed);
            }
        }
    }
}
