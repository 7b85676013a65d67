//! Follows taints through an instruction, without knowing what it computes.
//!
//! The instruction is run again with other values in the tainted bits of its registers, and a bit
//! of a result is tainted if it ever comes out differently. So nothing is tainted that does not
//! truly depend on a tainted bit, whatever masks, selects and shuffles it has gone through. The
//! values that are tried are enough for logic, shifts and comparisons to lose no taint.

use itertools::Itertools;

use super::vector::Staging;
use crate::check::Taint;
use crate::emu::instruction::{Place, Step};
use crate::emu::row::Row;
use crate::emu::taints::Marks;
use crate::emu::uses::{FIRST_VECTOR, Role, Slot, Span, Uses};
use crate::emu::wave::{Uniform, Wave};
use crate::lanes::{MAX_LANES, lanes};

/// What the tainted bits of the first tainted operand take, and what those of the others take.
const TRIALS: [[u32; 2]; 7] = [
    [0, 0],
    [u32::MAX, u32::MAX],
    [0, u32::MAX],
    [u32::MAX, 0],
    // The least and the greatest signed numbers, in 32 bits and in 16.
    [0x8000_8000, 0x7fff_7fff],
    [0x7f7f_7bff, 0x8000_8000],
    // Numbers near 1 in every floating-point format.
    [0x3fd5_3d55, 0xc02a_c0aa],
];

/// One register that the instruction uses.
struct Held {
    slot: Slot,
    is_written: bool,
    before: Row,
    after: Row,
    changed: Row,
}

fn copy_of(wave: &mut Wave, slot: Slot) -> Row {
    let (mut copy, words) = ([0; MAX_LANES], wave.words_mut(slot));
    copy[..words.len()].copy_from_slice(words);
    copy
}

fn set(wave: &mut Wave, slot: Slot, values: &Row) {
    let words = wave.words_mut(slot);
    words.copy_from_slice(&values[..words.len()]);
}

/// Gives the tainted bits of a register those of `values`.
fn vary(wave: &mut Wave, slot: Slot, values: &Row) {
    let Some(tainted) = wave.taints.get(slot).map(|marks| marks.bits) else { return };
    for ((word, tainted), value) in wave.words_mut(slot).iter_mut().zip(tainted).zip(values) {
        *word ^= (*word ^ value) & tainted;
    }
}

/// Makes the operands of a comparison equal, as far as their tainted bits can.
fn equalise(wave: &mut Wave, [a, b]: [Place; 2], words: usize) {
    let slot = |place| match place {
        Place::Vector(first) => Some(FIRST_VECTOR + first),
        Place::Uniform(Uniform::Register(first)) => Some(first.into()),
        _ => None,
    };
    for ((own, other), word) in [(a, b), (b, a)].into_iter().cartesian_product(0..words as u16) {
        let values = match other {
            Place::Vector(first) => *wave.row(first + word),
            Place::Uniform(operand) => [(wave.read(operand) >> (32 * word)) as u32; _],
            _ => continue,
        };
        slot(own).into_iter().for_each(|first| vary(wave, first + word, &values));
    }
}

/// Why a lane of a result is tainted: by that lane of an operand if possible, or else by any.
fn cause(sources: &[&Marks], lane: usize, any: Taint) -> Taint {
    let own = sources.iter().map(|marks| marks.causes[lane]).fold(Taint::default(), Taint::union);
    if own.bits == 0 { any } else { own }
}

impl Staging {
    /// Like [`Self::compute_seldom`], for a step whose `uses` may be tainted.
    pub(super) fn compute_with_taints(&mut self, step: &Step, uses: &Uses, wave: &mut Wave) {
        let with_lanes = |role| {
            let uses = uses.list.iter().filter(move |each| each.role == role);
            uses.map(|each| (each.registers, each.lanes(wave)))
        };
        let tainted: Vec<_> = with_lanes(Role::Read)
            .filter_map(|(span, mask)| Some((span, wave.taints.find(span, mask)?.1)))
            .collect();
        let Some(&(first, any)) = tainted.first() else {
            let written: Vec<_> = with_lanes(Role::Write).collect();
            written.into_iter().for_each(|(span, mask)| wave.taints.clear(span, mask));
            return self.compute_seldom(step, wave);
        };
        let held = self.try_other_values(step, uses, first, wave);

        let sources = tainted.iter().flat_map(|(span, _)| span.slots());
        let sources: Vec<_> = sources.filter_map(|slot| wave.taints.get(slot)).collect();
        let marks = |Held { slot, changed, .. }: &Held| {
            let mut marks = Marks { bits: *changed, ..Marks::default() };
            let tainted = marks.lanes(u64::MAX, u32::MAX);
            let sources = [&sources[..], wave.taints.get(*slot).as_slice()].concat();
            let explained = if *slot < FIRST_VECTOR { wave.all_lanes } else { tainted };
            lanes(explained).for_each(|lane| marks.causes[lane] = cause(&sources, lane, any));
            (*slot, (tainted != 0).then_some(marks))
        };
        let results: Vec<_> = held.iter().filter(|each| each.is_written).map(marks).collect();
        results.into_iter().for_each(|(slot, marks)| wave.taints.replace(slot, marks));
    }

    /// Executes the step, and finds the bits of its results that tainted bits can change.
    fn try_other_values(
        &mut self,
        step: &Step,
        uses: &Uses,
        first: Span,
        wave: &mut Wave,
    ) -> Vec<Held> {
        let is_written = |slot| {
            let mut written = uses.list.iter().filter(|each| each.role == Role::Write);
            written.any(|each| each.registers.slots().contains(&slot))
        };
        let slots = uses.list.iter().flat_map(|each| each.registers.slots()).sorted().dedup();
        let hold = |slot| {
            let before = copy_of(wave, slot);
            Held { slot, is_written: is_written(slot), before, after: before, changed: [0; _] }
        };
        let mut held: Vec<_> = slots.map(hold).collect();
        self.compute_seldom(step, wave);
        held.iter_mut().for_each(|each| each.after = copy_of(wave, each.slot));

        let trials = TRIALS.map(Ok).into_iter().chain(step.compared().map(Err));
        for trial in trials {
            held.iter().for_each(|each| set(wave, each.slot, &each.before));
            match trial {
                Ok(values) => held.iter().for_each(|&Held { slot, .. }| {
                    vary(wave, slot, &[values[usize::from(!first.slots().contains(&slot))]; _]);
                }),
                Err((places, words)) => equalise(wave, places, words),
            }
            self.compute_seldom(step, wave);
            for Held { slot, after, changed, .. } in held.iter_mut().filter(|it| it.is_written) {
                for ((changed, now), after) in
                    changed.iter_mut().zip(wave.words_mut(*slot)).zip(after)
                {
                    *changed |= *now ^ *after;
                }
            }
        }
        held.iter().for_each(|each| set(wave, each.slot, &each.after));
        held
    }
}
