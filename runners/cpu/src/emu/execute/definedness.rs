//! Carries taints between registers and memory.
//!
//! LDS and global memory keep which of their bits are undefined, and a racy value must not be stored
//! there. The stack keeps taints whole, since registers are spilt to it.

use super::executor::{Executed, Executor};
use super::transfer::Part;
use crate::check::{Kind, Origin, Taint};
use crate::emu::instruction::{Atomic, Element, Transfer, Update};
use crate::emu::row::{self, join};
use crate::emu::uses::{FIRST_VECTOR, Span};
use crate::emu::wave::Vgpr;
use crate::lanes::{first_lane, lanes};
use crate::machine::Allocation;

/// Registers, and the element that is loaded into them.
type Loaded = (Span, Element);

impl Executor<'_, '_> {
    /// Taints `bits` of the word with that index in a loaded element.
    fn taint_word(
        &mut self,
        (registers, element): Loaded,
        lane: usize,
        word: u32,
        bits: u32,
        cause: Taint,
    ) {
        let bits = element.field.insert(0, element.extend(bits));
        self.wave.taints.add(registers.first + word as u16, lane, bits, cause);
    }

    /// Bit `n` of `bytes` stands for byte `n` of the element.
    pub(super) fn taint_bytes(&mut self, loaded: Loaded, lane: usize, bytes: u64, origin: Origin) {
        let cause = Taint { bits: 1, site: self.site, origin };
        for byte in lanes(bytes).map(|byte| byte as u32) {
            self.taint_word(loaded, lane, byte / 4, 0xff << (byte % 4 * 8), cause);
        }
    }

    /// Taints what a lane has loaded from the undefined among `size` bytes at `offset`.
    pub(super) fn taint_undefined(
        &mut self,
        loaded: Loaded,
        lane: usize,
        memory: &Allocation,
        offset: u64,
        size: u32,
    ) {
        let store = &memory.object.store;
        if !store.may_be_undefined() || !self.dispatch.checks_races {
            return;
        }
        for skipped in (0..size).step_by(4) {
            let offset = offset + u64::from(skipped);
            if let bits @ 1.. = store.undefined(offset, (size - skipped).min(4)) as u32 {
                let offset = offset + u64::from(bits.trailing_zeros() / 8);
                let origin = Origin::Memory { memory: memory.id, offset };
                self.taint_word(
                    loaded,
                    lane,
                    skipped / 4,
                    bits,
                    Taint { bits: 1, site: self.site, origin },
                );
            }
        }
    }

    /// Loads, and taints what was undefined.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        part: &Part<'_>,
        (registers, element): Loaded,
        memory: &Allocation,
    ) {
        self.wave.taints.clear(registers, part.mask);
        if part.load_from(&memory.object.store, self.wave) {
            for lane in lanes(part.mask) {
                self.taint_undefined(
                    (registers, element),
                    lane,
                    memory,
                    part.offset()(lane),
                    element.bytes,
                );
            }
        }
    }

    /// Marks what a lane has stored as undefined in `bits`, unless a race has tainted it.
    fn store_taint(
        &self,
        memory: &Allocation,
        lane: usize,
        (offset, size): (u64, u32),
        bits: u64,
        cause: Taint,
    ) -> Executed {
        if bits != 0 && matches!(cause.origin, Origin::Race(_)) {
            return Err(self.misuse(lane, cause, "stores"));
        }
        memory.object.store.set_undefined(offset, size, bits);
        if bits != 0 {
            let first = offset + u64::from(bits.trailing_zeros() / 8);
            memory.add_note(first, || self.undefined_store(lane, cause));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_taints(
        &self,
        part: &Part<'_>,
        (first, element): (Vgpr, Element),
        memory: &Allocation,
    ) -> Executed {
        if self.wave.taints.filter == 0 {
            return Ok(());
        }
        let (size, shift) = (element.bytes.min(4), element.field.offset);
        let stored = u32::MAX >> (32 - 8 * size) << shift;
        for (slot, skipped) in Span::element(first, element).slots().zip((0..).step_by(4)) {
            let Some(marks) = self.wave.taints.get(slot) else { continue };
            for lane in lanes(marks.lanes(part.mask, stored)) {
                let (offset, bits) =
                    (part.offset()(lane) + skipped, (marks.bits[lane] & stored) >> shift);
                self.store_taint(memory, lane, (offset, size), bits.into(), marks.cause(lane))?;
            }
        }
        Ok(())
    }

    /// The tainted bits of one lane's operand of one or two words.
    fn operand_taint(&self, first: Vgpr, words: usize, lane: usize) -> Taint {
        let word = |at: usize| match self.wave.taints.get(FIRST_VECTOR + first + at as u16) {
            Some(marks) => marks.causes[lane].with_bits(u64::from(marks.bits[lane]) << (32 * at)),
            None => Taint::default(),
        };
        (0..words).map(word).fold(Taint::default(), Taint::union)
    }

    /// A compare-and-swap stores only if the read that seeds it was right. So a new value that is
    /// made from that read is sound, even if the read raced with other atomics.
    fn forget_seeds(&mut self, part: &Part<'_>, atomic: &Atomic, memory: &Allocation) {
        if self.wave.taints.filter == 0 {
            return;
        }
        for lane in lanes(part.mask) {
            let [new, seed] =
                atomic.operands.map(|at| self.operand_taint(at, atomic.words(), lane));
            let (start, Origin::Race(race)) = (part.offset()(lane), seed.origin) else { continue };
            let is_here = race.memory == memory.id
                && (start..start + u64::from(atomic.bytes)).contains(&race.offset);
            if is_here && race.other.kind != Kind::Write && seed.bits != 0 && new.site == seed.site
            {
                self.wave.taints.clear(Span::vector(atomic.operands[0], atomic.words()), 1 << lane);
            }
        }
    }

    pub(super) fn update(
        &mut self,
        part: &Part<'_>,
        atomic: &Atomic,
        memory: &Allocation,
    ) -> Executed {
        let (store, bytes, last) = (&memory.object.store, atomic.bytes, atomic.words() as Vgpr - 1);
        let is_watched = store.may_be_undefined() || self.wave.taints.filter != 0;
        let element = Element::whole(bytes);
        // A sub-word atomic compares and swaps the whole word, whose other bytes may be undefined.
        let is_compared = atomic.update == Update::CompareSwap;
        if is_compared {
            self.forget_seeds(part, atomic, memory);
            self.wave.taints.clear(Span::vector(atomic.operands[1], atomic.words()), part.mask);
        }
        for lane in lanes(part.mask) {
            let (wave, offset) = (&*self.wave, part.offset()(lane));
            let [first, second] =
                atomic.operands.map(|at| join(wave.row(at)[lane], wave.row(at + last)[lane]));
            let compute = |old: u64, first: u64| atomic.formula.once(&[old, first, second, 0]).0;
            let old = store.read(offset, bytes);
            let new = compute(old, first);
            // Writing the same value back could undo another CPU thread's plain store.
            if new != old {
                store.write(offset, bytes, new);
            }
            let operand =
                is_watched.then(|| self.operand_taint(atomic.operands[0], atomic.words(), lane));
            if let Some(register) = atomic.old_value {
                self.wave.row_mut(register + last)[lane] = (old >> 32) as u32;
                self.wave.row_mut(register)[lane] = old as u32;
                if is_watched {
                    let registers = Span::element(register, element);
                    self.wave.taints.clear(registers, 1 << lane);
                    self.taint_undefined(
                        (registers, element),
                        lane,
                        memory,
                        offset,
                        if is_compared { 0 } else { bytes },
                    );
                }
            }
            let Some(operand) = operand else { continue };
            let undefined =
                if store.may_be_undefined() { store.undefined(offset, bytes) } else { 0 };
            if undefined | operand.bits != 0 {
                let varied = |value: u64, bits: u64| [value & !bits, value | bits];
                let results = varied(old, undefined)
                    .map(|old| varied(first, operand.bits).map(|first| compute(old, first)));
                let bits = match is_compared {
                    true if new != old => operand.bits,
                    true => undefined,
                    false => {
                        results.as_flattened().iter().fold(0, |bits, other| bits | other ^ new)
                    }
                };
                let origin = Origin::Memory { memory: memory.id, offset };
                let cause = operand.union(Taint { bits: undefined, site: self.site, origin });
                self.store_taint(memory, lane, (offset, bytes), bits, cause)?;
            }
        }
        Ok(())
    }

    /// Copies the taints of what has been loaded from the stack, or stored to it.
    #[inline(never)]
    pub(super) fn move_stack_taints(&mut self, part: &Part<'_>) {
        let (Transfer::Load(first, element) | Transfer::Store(first, element)) = *part.transfer
        else {
            return;
        };
        let (registers, loads) = (Span::element(first, element), part.transfer.loaded().is_some());
        if loads {
            self.wave.taints.clear(registers, part.mask);
        }
        let (taints, start) = (&self.wave.taints, part.offsets[first_lane(part.mask)]);
        let is_uniform = row::select(part.offsets, part.mask, |other| other != start) == 0;
        let is_marked = (start / 4..(start + element.bytes).div_ceil(4))
            .any(|word| taints.stack.contains_key(&word));
        let is_clean = if is_uniform { !is_marked } else { taints.stack.is_empty() };
        if is_clean && taints.find(registers, part.mask).is_none() {
            return;
        }
        for (lane, byte) in itertools::iproduct!(lanes(part.mask), 0..element.bytes) {
            let (at, taints) = (part.offsets[lane] + byte, &mut self.wave.taints);
            let (on_stack, in_word) = (at % 4 * 8, byte % 4 * 8);
            if loads {
                let Some(marks) = taints.stack.get(&(at / 4)) else { continue };
                let (bits, cause) = (marks.bits[lane] >> on_stack & 0xff, marks.causes[lane]);
                self.taint_word((registers, element), lane, byte / 4, bits << in_word, cause);
                continue;
            }
            let (bits, cause) = taints.get(registers.first + byte as u16 / 4).map_or_else(
                Default::default,
                |marks| {
                    (marks.bits[lane] >> element.field.offset >> in_word & 0xff, marks.causes[lane])
                },
            );
            if bits != 0 || taints.stack.contains_key(&(at / 4)) {
                let marks = taints.stack.entry(at / 4).or_default();
                marks.set(lane, 0xff << on_stack, bits << on_stack, cause);
                if bits == 0 && marks.bits[lane] == 0 && marks.lanes(u64::MAX, u32::MAX) == 0 {
                    taints.stack.remove(&(at / 4));
                }
            }
        }
    }
}
