//! The bits of a wave's registers and stacks that came from undefined memory or from a racy read.

use rustc_hash::FxHashMap;

use super::row::{self, Row};
use super::uses::{FIRST_VECTOR, Filter, Slot, Span, filter_bit};
use crate::check::Taint;
use crate::lanes::{MAX_LANES, lanes};

/// The taints of one register, or of one word of every lane's stack.
#[derive(Clone)]
pub(super) struct Marks {
    /// A scalar register has only the first.
    pub bits: Row,
    /// Why, for each lane. A scalar register may be a mask, so it too has a cause for each lane.
    pub causes: [Taint; MAX_LANES],
}

impl Default for Marks {
    fn default() -> Self {
        Self { bits: [0; _], causes: [Taint::default(); _] }
    }
}

impl Marks {
    /// The lanes of `mask` in which one of `bits` is tainted.
    #[inline]
    pub(super) fn lanes(&self, mask: u64, bits: u32) -> u64 {
        row::select(&self.bits, mask, |word| word & bits != 0)
    }

    /// The lane's own cause, or else another lane's.
    pub(super) fn cause(&self, lane: usize) -> Taint {
        let causes = [self.causes[lane]].into_iter().chain(self.causes);
        causes.into_iter().find(|cause| cause.bits != 0).unwrap_or_default()
    }

    /// Makes `bits` the taints among `field` in one lane.
    pub(super) fn set(&mut self, lane: usize, field: u32, bits: u32, cause: Taint) {
        let kept = self.bits[lane] & !field;
        self.bits[lane] = kept | bits;
        self.causes[lane] =
            self.causes[lane].with_bits(kept.into()).union(cause.with_bits(bits.into()));
    }
}

/// Registers and words that have no taint have no entry.
pub(super) struct Taints {
    registers: FxHashMap<Slot, Box<Marks>>,
    /// Covers the tainted registers.
    pub filter: Filter,
    /// How many of them each bit of the filter stands for.
    counts: [u8; Filter::BITS as usize],
    /// By the index of the word.
    pub stack: FxHashMap<u32, Box<Marks>>,
}

impl Default for Taints {
    fn default() -> Self {
        Self { registers: <_>::default(), filter: 0, counts: [0; _], stack: <_>::default() }
    }
}

impl Taints {
    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&Marks> {
        (self.filter != 0).then(|| self.registers.get(&slot).map(Box::as_ref)).flatten()
    }

    fn entry(&mut self, slot: Slot) -> &mut Marks {
        self.registers.entry(slot).or_insert_with(|| {
            self.counts[filter_bit(slot)] += 1;
            self.filter |= 1 << filter_bit(slot);
            Box::default()
        })
    }

    fn remove(&mut self, slot: Slot) {
        let bit = filter_bit(slot);
        if self.registers.remove(&slot).is_some() {
            self.counts[bit] -= 1;
            self.filter &= !(Filter::from(self.counts[bit] == 0) << bit);
        }
    }

    /// Taints `bits` of a register, in one lane if it is a vector register.
    pub(super) fn add(&mut self, slot: Slot, lane: usize, bits: u32, cause: Taint) {
        if bits == 0 {
            return;
        }
        let (marks, lane) = (self.entry(slot), if slot < FIRST_VECTOR { 0 } else { lane });
        marks.set(lane, 0, bits, cause);
    }

    pub(super) fn replace(&mut self, slot: Slot, marks: Option<Marks>) {
        match marks {
            Some(marks) => *self.entry(slot) = marks,
            None => self.remove(slot),
        }
    }

    /// Notes that clean values have been written to those lanes of the registers.
    #[inline]
    pub(super) fn clear(&mut self, registers: Span, mask: u64) {
        if self.filter == 0 {
            return;
        }
        for slot in registers.slots() {
            let Some(marks) = self.registers.get_mut(&slot) else { continue };
            for lane in lanes(marks.lanes(mask, registers.bits)) {
                marks.set(lane, registers.bits, 0, Taint::default());
            }
            if marks.lanes(u64::MAX, u32::MAX) == 0 {
                self.remove(slot);
            }
        }
    }

    /// The first lane of `mask` in which the registers are tainted, and why.
    #[inline]
    pub(super) fn find(&self, registers: Span, mask: u64) -> Option<(usize, Taint)> {
        registers.slots().find_map(|slot| {
            let marks = self.get(slot)?;
            let lane = lanes(marks.lanes(mask, registers.bits)).next()?;
            Some((lane, marks.cause(lane)))
        })
    }
}
