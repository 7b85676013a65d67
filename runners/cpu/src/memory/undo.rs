//! Keeps the pages that a launch overwrites, so that it can be replayed from the same memory.

use std::hint::black_box;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use super::store::Store;
use crate::lanes::{first_lane, for_lanes, lanes};
use crate::lock;

const PAGE_BYTES: u64 = 4096;
const PAGE_WORDS: usize = PAGE_BYTES as usize / 4;

/// The earlier contents of the pages of one [`Store`] that have been written.
#[derive(Default)]
pub(crate) struct UndoLog {
    /// By page.
    is_saved: OnceLock<Vec<AtomicBool>>,
    pages: Mutex<Vec<SavedPage>>,
}

struct SavedPage {
    number: usize,
    values: SavedWords,
    marks: SavedWords,
}

enum SavedWords {
    /// An output is usually all filler, which needs no copy.
    Repeated(u32),
    Copied(Box<[u32]>),
}

impl SavedWords {
    fn of(words: &[AtomicU32]) -> Self {
        // The operating system would map an untouched page twice: to be read, and to be written.
        let last = words[words.len() - 1].fetch_or(black_box(0), Relaxed);
        let words = words.iter().map(|word| word.load(Relaxed));
        if words.clone().fold(0, |differences, word| differences | word ^ last) == 0 {
            Self::Repeated(last)
        } else {
            Self::Copied(words.collect())
        }
    }

    fn restore(&self, words: &[AtomicU32]) {
        match self {
            Self::Repeated(old) => words.iter().for_each(|word| word.store(*old, Relaxed)),
            Self::Copied(old) => {
                words.iter().zip(old).for_each(|(word, &old)| word.store(old, Relaxed))
            }
        }
    }
}

fn words_of_page(store: &Store, number: usize) -> Range<usize> {
    number * PAGE_WORDS..((number + 1) * PAGE_WORDS).min(store.values().len())
}

impl UndoLog {
    /// Saves the pages in which the lanes of `mask` are about to write `size` bytes each.
    #[inline(always)]
    pub(crate) fn save(&self, store: &Store, mask: u64, offset: impl Fn(usize) -> u64, size: u32) {
        let is_saved = self
            .is_saved
            .get_or_init(|| bytemuck::zeroed_vec(store.values().len().div_ceil(PAGE_WORDS)));
        let save = |offset: u64| {
            let number = (offset / PAGE_BYTES) as usize;
            if !is_saved[number].load(Acquire) {
                self.save_page(store, number, &is_saved[number]);
            }
        };
        let (first, to_last_byte) = (offset(first_lane(mask)), u64::from(size) - 1);
        let mut differences = 0;
        for_lanes(mask, |lane| {
            differences |= (offset(lane) ^ first) | (offset(lane) + to_last_byte) ^ first
        });
        if differences < PAGE_BYTES {
            return save(first);
        }
        for offset in lanes(mask).map(offset) {
            save(offset);
            save(offset + to_last_byte);
        }
    }

    #[cold]
    fn save_page(&self, store: &Store, number: usize, is_saved: &AtomicBool) {
        let mut pages = lock(&self.pages);
        if is_saved.load(Relaxed) {
            return;
        }
        let words = words_of_page(store, number);
        let marks = store.marks().map(|marks| SavedWords::of(&marks[words.clone()]));
        pages.push(SavedPage {
            number,
            values: SavedWords::of(&store.values()[words]),
            marks: marks.unwrap_or(SavedWords::Repeated(0)),
        });
        is_saved.store(true, Release);
    }

    /// Puts the saved pages back.
    pub(crate) fn restore(&self, store: &Store) {
        for page in lock(&self.pages).iter() {
            let words = words_of_page(store, page.number);
            page.values.restore(&store.values()[words.clone()]);
            if let Some(marks) = store.marks() {
                page.marks.restore(&marks[words]);
            }
        }
    }

    /// Forgets the saved pages.
    pub(crate) fn clear(&mut self) {
        let Some(is_saved) = self.is_saved.get_mut() else { return };
        for page in std::mem::take(&mut *lock(&self.pages)) {
            *is_saved[page.number].get_mut() = false;
        }
    }
}
