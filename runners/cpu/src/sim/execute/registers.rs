//! A wave's rows, and which of their lanes are tainted.

use super::register::{
    CLEAN, FITS, Form, NARROW, Register, Spares, UNIFORM, common_forms, compute_lanes,
    compute_uniform,
};
use crate::check::{Origin, Taint};
use crate::lanes::{HALF, MAX_LANES, first_lane, lanes, select, vectorised};
use crate::sim::formula::{Computation, Lanes};
use crate::sim::program::Row;
use crate::sim::spread;

/// Up to this many lanes are computed one by one.
const FEW_LANES: u32 = 2;

/// The lanes of a row whose values rise in equal steps.
#[derive(Clone, Copy)]
pub(super) struct Progression {
    /// The value in the first lane.
    pub first: u64,
    pub step: u64,
}

pub(super) struct Registers {
    /// The scratch rows, the constants, and then the absolute rows.
    rows: Vec<Register>,
    first_absolute: u32,
    /// By bank, what turns a [`Row`] into an index.
    offsets: [u32; Row::BANKS],
    /// By bank, the lanes whose values are still needed.
    needed: [u64; Row::BANKS],
    spares: Spares,
    /// Whether any row can be tainted.
    has_taint: bool,
}

impl Registers {
    pub(super) fn new(constants: &[u64]) -> Self {
        let values = [0; Row::SCRATCH_ROWS as usize].iter().chain(constants);
        let rows: Vec<_> = values.copied().map(Register::of).collect();
        let (first_absolute, spares) = (rows.len() as u32, Spares::default());
        let (offsets, needed) = Default::default();
        let mut registers =
            Self { rows, first_absolute, offsets, needed, spares, has_taint: false };
        registers.enter(0, u64::MAX, u64::MAX);
        registers
    }

    /// Makes room for that many absolute rows.
    pub(super) fn reserve(&mut self, rows: usize) {
        let len = self.rows.len().max(self.first_absolute as usize + rows);
        self.rows.resize_with(len, || Register::of(0));
    }

    /// Prepares for the `active` lanes to run in the frame that starts at `base`.
    #[inline(always)]
    pub(super) fn enter(&mut self, base: u32, active: u64, live: u64) {
        for (bank, start, needed) in [
            (Row::scratch(0), 0, active),
            (Row::constant(0), Row::SCRATCH_ROWS, live),
            (Row::absolute(0), self.first_absolute, live),
            (Row::in_frame(0), self.first_absolute + base, live),
        ] {
            self.offsets[bank.bank()] = start.wrapping_sub(bank.bits());
            self.needed[bank.bank()] = needed;
        }
    }

    #[inline(always)]
    fn index(&self, row: Row) -> usize {
        row.bits().wrapping_add(self.offsets[row.bank()]) as usize
    }

    #[inline(always)]
    pub(super) fn register(&self, row: Row) -> &Register {
        &self.rows[self.index(row)]
    }

    #[inline(always)]
    fn register_mut(&mut self, row: Row) -> &mut Register {
        let index = self.index(row);
        &mut self.rows[index]
    }

    /// Whether a write to these lanes may spoil the row's others.
    #[inline(always)]
    fn is_whole(&self, row: Row, mask: u64) -> bool {
        self.needed[row.bank()] & !mask == 0
    }

    #[inline(always)]
    pub(super) fn lane(&self, row: Row, lane: usize) -> u64 {
        self.register(row).lane(lane)
    }

    /// A copy of all the lanes. Ask once, outside any loop over them.
    pub(super) fn get(&self, row: Row) -> Lanes {
        vectorised(
            #[inline(always)]
            || {
                let mut all = [0; MAX_LANES];
                self.register(row).copy_to(0, &mut all);
                all
            },
        )
    }

    /// The value, if the row is known to be clean and the same in all lanes.
    #[inline(always)]
    pub(super) fn uniform(&self, row: Row) -> Option<u64> {
        self.register(row).as_uniform()
    }

    /// The lanes of `mask` that do not hold `value`.
    pub(super) fn lanes_other_than(&self, row: Row, mask: u64, value: u64) -> u64 {
        self.lanes_off(row, mask, Progression { first: value, step: 0 })
    }

    fn lanes_off(&self, row: Row, mask: u64, Progression { first, step }: Progression) -> u64 {
        let register = self.register(row);
        if register.forms & UNIFORM != 0 {
            return if register.uniform == first { 0 } else { mask };
        }
        let zero = first.wrapping_sub(step * first_lane(mask) as u64);
        vectorised(
            #[inline(always)]
            move || match register.forms & NARROW != 0 && (first + step * 64) >> 32 == 0 {
                true => select(register.lanes::<u32>(), mask, |lane, value| {
                    value != (zero as u32).wrapping_add(step as u32 * lane as u32)
                }),
                false => {
                    let mut all = [0; MAX_LANES];
                    register.copy_to::<u64>(0, &mut all);
                    select(&all, mask, |lane, value| value != zero.wrapping_add(step * lane as u64))
                }
            },
        )
    }

    /// Whether the lanes of `mask` are clean and either all equal, or neighbours that rise by `step`.
    #[inline(always)]
    pub(super) fn progression(&self, row: Row, mask: u64, step: u64) -> Option<Progression> {
        if let Some(first) = self.uniform(row) {
            return Some(Progression { first, step: 0 });
        }
        let (register, low, high) = (self.register(row), first_lane(mask), mask.ilog2() as usize);
        let (first, count) = (register.lane(low), u64::from(mask.count_ones()));
        let step = match register.lane(high).wrapping_sub(first) {
            _ if register.tainted & mask != 0 => return None,
            0 => 0,
            rise if rise == step * (count - 1) && count == (high - low + 1) as u64 => step,
            _ => return None,
        };
        Some(Progression { first, step }).filter(|&steps| self.lanes_off(row, mask, steps) == 0)
    }

    /// A row whose `mask` lanes are about to be overwritten with clean values.
    #[inline]
    pub(super) fn overwrite(&mut self, row: Row, mask: u64) -> &mut Lanes {
        self.register_mut(row).open(mask, false)
    }

    #[inline(always)]
    pub(super) fn set_uniform(&mut self, row: Row, mask: u64, value: u64) {
        if self.is_whole(row, mask) {
            self.register_mut(row).set_uniform(value);
        } else {
            self.merge_uniform(row, mask, value);
        }
    }

    #[inline(never)]
    fn merge_uniform(&mut self, row: Row, mask: u64, value: u64) {
        match (self.uniform(row), u32::try_from(value)) {
            (Some(old), _) if old == value => {}
            (_, Ok(value)) => self.register_mut(row).merge(&[value; MAX_LANES], mask, true),
            _ => self.register_mut(row).merge(&[value; MAX_LANES], mask, false),
        }
    }

    /// Gives the lanes of `mask` the clean values of `width` bits that `fill` makes for them.
    #[inline(always)]
    pub(super) fn set<T: Form, R>(
        &mut self,
        row: Row,
        mask: u64,
        width: u32,
        fill: impl FnOnce(&mut [T; MAX_LANES]) -> R,
    ) -> R {
        let result = fill(&mut T::spare(&mut self.spares).0);
        self.take_spare::<T>(row, mask, width);
        result
    }

    #[inline(always)]
    fn take_spare<T: Form>(&mut self, row: Row, mask: u64, width: u32) {
        let (is_whole, index) = (self.is_whole(row, mask), self.index(row));
        match is_whole {
            true => self.rows[index].take_spare::<T>(&mut self.spares, width),
            false => self.rows[index].merge(&T::spare(&mut self.spares).0, mask, width <= 32),
        }
    }

    /// A row's lanes, which have to fit.
    #[inline(always)]
    pub(super) fn view<T: Form>(&mut self, row: Row) -> &[T; MAX_LANES] {
        if self.register(row).forms & T::VALID == 0 {
            self.convert::<T>(row);
        }
        self.register(row).lanes()
    }

    fn convert<T: Form>(&mut self, row: Row) {
        let register = self.register_mut(row);
        vectorised(
            #[inline(always)]
            || register.convert::<T>(),
        );
    }

    /// Whether no lane has more than 32 bits.
    #[inline(always)]
    pub(super) fn fits(&self, row: Row) -> bool {
        self.register(row).forms & FITS != 0
    }

    #[inline(always)]
    pub(super) fn compute(&mut self, what: &Computation, out: Row, inputs: &[Row; 4], mask: u64) {
        let [a, b] = [self.index(inputs[0]), self.index(inputs[1])];
        let is_done = match inputs[2..] == [Row::ZERO; 2] {
            true => self.compute_clean(what, out, [a, b], mask),
            false => self.compute_clean(
                what,
                out,
                [a, b, self.index(inputs[2]), self.index(inputs[3])],
                mask,
            ),
        };
        if !is_done {
            self.compute_rare(what, out, *inputs, mask);
        }
    }

    /// Does nothing and gives false if an input is tainted, or if only a few lanes are active.
    #[inline(always)]
    fn compute_clean<const N: usize>(
        &mut self,
        what: &Computation,
        out: Row,
        inputs: [usize; N],
        mask: u64,
    ) -> bool {
        let forms = common_forms(&self.rows, inputs);
        if !forms & (UNIFORM | CLEAN) == 0 {
            self.set_uniform(out, mask, compute_uniform(&self.rows, what, inputs));
        } else if forms & CLEAN == 0 || mask.count_ones() <= FEW_LANES {
            return false;
        } else if forms & FITS != 0 && what.width <= 32 {
            self.compute_rows::<u32, N>(what, out, inputs, mask);
        } else {
            self.compute_rows::<u64, N>(what, out, inputs, mask);
        }
        true
    }

    #[inline(always)]
    fn compute_rows<T: Form, const N: usize>(
        &mut self,
        what: &Computation,
        out: Row,
        inputs: [usize; N],
        mask: u64,
    ) {
        let halves = u64::from(mask as u32 != 0) | u64::from(mask >> HALF != 0) << 1;
        compute_lanes::<T, _, _>((&mut self.rows, &mut self.spares), what, inputs, halves);
        self.take_spare::<T>(out, mask, what.width);
    }

    #[inline(never)]
    fn compute_rare(&mut self, what: &Computation, out: Row, inputs: [Row; 4], mask: u64) {
        if mask.count_ones() <= FEW_LANES {
            self.compute_few(what, out, inputs, mask);
        } else {
            let indices = inputs.map(|row| self.index(row));
            vectorised(
                #[inline(always)]
                || self.compute_rows::<u64, 4>(what, out, indices, mask),
            );
        }
        self.propagate(what, out, inputs, mask);
    }

    fn compute_few(&mut self, what: &Computation, out: Row, inputs: [Row; 4], mask: u64) {
        let result = |this: &Self, lane| what.evaluate(inputs.map(|row| this.lane(row, lane)));
        if mask.is_power_of_two() && self.is_whole(out, mask) {
            return self.set_uniform(out, mask, result(self, first_lane(mask)));
        }
        for lane in lanes(mask) {
            self.set_lane(out, lane, result(self, lane));
        }
    }

    /// Gives one lane a clean value, and keeps all others.
    #[inline]
    pub(super) fn set_lane(&mut self, row: Row, lane: usize, value: u64) {
        let register = self.register_mut(row);
        match u32::try_from(value) {
            Ok(value) if register.forms & FITS != 0 => register.open(1 << lane, true)[lane] = value,
            _ => register.open(1 << lane, false)[lane] = value,
        }
    }

    fn propagate(&mut self, computation: &Computation, out: Row, inputs: [Row; 4], mask: u64) {
        for lane in lanes(inputs.iter().fold(0, |all, &row| all | self.tainted_lanes(row, mask))) {
            let (values, taints) =
                (inputs.map(|row| self.lane(row, lane)), inputs.map(|row| self.taint(row, lane)));
            self.add_taint(out, lane, spread::propagate(computation, values, taints));
        }
    }

    #[inline(always)]
    pub(super) fn tainted_lanes(&self, row: Row, mask: u64) -> u64 {
        self.register(row).tainted & mask
    }

    pub(super) fn taint(&self, row: Row, lane: usize) -> Taint {
        self.register(row).taint(lane)
    }

    /// The lowest tainted lane of `mask`.
    #[inline(always)]
    pub(super) fn first_taint(&self, row: Row, mask: u64) -> Option<(usize, Taint)> {
        let lane =
            Some(self.tainted_lanes(row, mask)).filter(|&tainted| tainted != 0).map(first_lane)?;
        Some((lane, self.taint(row, lane)))
    }

    pub(super) fn add_taint(&mut self, row: Row, lane: usize, taint: Taint) {
        if taint.bits != 0 {
            self.has_taint = true;
            self.register_mut(row).add_taint(lane, taint);
        }
    }

    /// Makes the lanes of `mask` clean, in every row whose taint has one of these origins.
    pub(super) fn forgive(&mut self, mask: u64, is_forgiven: impl Fn(Origin) -> bool) {
        for register in self.rows.iter_mut().filter(|register| register.tainted & mask != 0) {
            for lane in lanes(register.tainted & mask) {
                if is_forgiven(register.taint(lane).origin) {
                    register.untaint(1 << lane);
                }
            }
        }
    }

    pub(super) fn clear_taints(&mut self) {
        if std::mem::take(&mut self.has_taint) {
            self.rows.iter_mut().for_each(|register| register.untaint(u64::MAX));
        }
    }
}
