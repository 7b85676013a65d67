//! The word of an NVIDIA `mbarrier`. Its layout is opaque to kernels, so this one is ours.

use crate::arith::int::ones;

const COUNT_BITS: u32 = 20;
const BYTE_BITS: u32 = 23;

/// A phase ends when it has had all its arrivals, and all the bytes that it was told to expect.
#[derive(Clone, Copy)]
pub(crate) struct Mbarrier {
    /// Of the phase that is in progress.
    pub parity: u64,
    /// The arrivals that this phase still needs, and that each later one will.
    pub pending: u64,
    pub expected: u64,
    /// Wraps below zero when a copy ends before it has been announced.
    pub bytes: u64,
}

impl Mbarrier {
    #[inline]
    pub(crate) fn of(word: u64) -> Self {
        Self {
            parity: word >> 63,
            pending: word & ones::<u64>(COUNT_BITS),
            expected: word >> COUNT_BITS & ones::<u64>(COUNT_BITS),
            bytes: word >> (2 * COUNT_BITS) & ones::<u64>(BYTE_BITS),
        }
    }

    /// The word after that many arrivals and bytes have come. Either may be negative.
    #[inline]
    pub(crate) fn after(self, arrivals: u64, bytes: u64) -> u64 {
        let pending = self.pending.wrapping_sub(arrivals) & ones::<u64>(COUNT_BITS);
        let bytes = self.bytes.wrapping_sub(bytes) & ones::<u64>(BYTE_BITS);
        let (expected, ends) = (self.expected & ones::<u64>(COUNT_BITS), pending | bytes == 0);
        (self.parity ^ u64::from(ends)) << 63
            | bytes << (2 * COUNT_BITS)
            | expected << COUNT_BITS
            | if ends { expected } else { pending }
    }
}
