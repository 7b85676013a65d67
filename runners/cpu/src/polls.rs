//! Notices that a wave keeps reading the same values, and so waits for another.

/// A wave's latest volatile and atomic reads.
#[derive(Default)]
pub(crate) struct Polls {
    recent: [u64; 4],
    repeats: u32,
}

impl Polls {
    /// Notes a read, by a fingerprint of where it read and what it found.
    pub(crate) fn note(&mut self, fingerprint: u64) {
        if self.recent.contains(&fingerprint) {
            self.repeats = self.repeats.saturating_add(1);
        } else {
            self.recent.rotate_right(1);
            (self.recent[0], self.repeats) = (fingerprint, 0);
        }
    }

    /// Whether the last `times` reads have all found nothing new.
    #[inline]
    pub(crate) fn has_repeated(&self, times: u32) -> bool {
        self.repeats >= times
    }

    /// Like [`Self::has_repeated`], and starts the count again if so.
    #[inline]
    pub(crate) fn take_repeated(&mut self, times: u32) -> bool {
        let has_repeated = self.has_repeated(times);
        if has_repeated {
            self.repeats = 0;
        }
        has_repeated
    }
}
