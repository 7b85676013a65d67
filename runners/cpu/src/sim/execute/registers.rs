//! A wave's rows, and which of their lanes are tainted.
//!
//! A row is kept in the cheapest form that fits what was last written to it: one number if all
//! lanes agree, else 32 or 64 bits for each lane. An operation works in the cheapest form that all
//! its inputs allow, and converts an input only when it needs another.

use std::iter::zip;

use crate::check::{Origin, Taint};
use crate::lanes::{Lane, MAX_LANES, blend, first_lane, lanes, select, vectorised};
use crate::sim::formula::{Computation, Formula, Lanes, OverRows};
use crate::sim::program::Row;
use crate::sim::spread;

/// The bits of [`Register::forms`]. The first three say which copies of the value are valid.
const UNIFORM: u8 = 1;
const NARROW: u8 = 2;
const WIDE: u8 = 4;
/// Every lane is below 2^32.
const FITS: u8 = 8;
/// No lane is tainted.
const CLEAN: u8 = 16;

/// Up to this many lanes are computed one by one.
const FEW_LANES: u32 = 2;

#[repr(align(64))]
pub(super) struct Aligned<T>([T; MAX_LANES]);

type Storage<T> = Option<Box<Aligned<T>>>;

#[derive(Default)]
pub(super) struct Register {
    forms: u8,
    uniform: u64,
    narrow: Storage<u32>,
    wide: Storage<u64>,
    /// The lanes that have an entry in `taints`.
    tainted: u64,
    taints: Option<Box<[Taint; MAX_LANES]>>,
}

/// Results are made here, and then change places with their row's storage.
pub(super) struct Spares {
    narrow: Box<Aligned<u32>>,
    wide: Box<Aligned<u64>>,
}

/// A width of lane that a register has room for.
pub(super) trait Form: Lane + 'static {
    const VALID: u8;
    const ZEROS: &[Self; MAX_LANES];

    fn storage(register: &Register) -> &Storage<Self>;
    fn storage_mut(register: &mut Register) -> &mut Storage<Self>;
    fn spare(spares: &mut Spares) -> &mut Box<Aligned<Self>>;
    fn kernel(formula: &Formula) -> OverRows<Self>;
}

macro_rules! form {
    ($lane:ty, $valid:ident, $field:ident) => {
        impl Form for $lane {
            const VALID: u8 = $valid;
            const ZEROS: &[Self; MAX_LANES] = &[0; MAX_LANES];

            #[inline(always)]
            fn storage(register: &Register) -> &Storage<Self> {
                &register.$field
            }

            #[inline(always)]
            fn storage_mut(register: &mut Register) -> &mut Storage<Self> {
                &mut register.$field
            }

            #[inline(always)]
            fn spare(spares: &mut Spares) -> &mut Box<Aligned<Self>> {
                &mut spares.$field
            }

            #[inline(always)]
            fn kernel(formula: &Formula) -> OverRows<Self> {
                formula.$field
            }
        }
    };
}
form!(u32, NARROW, narrow);
form!(u64, WIDE, wide);

#[cold]
#[inline(never)]
fn allocate<T: Form>() -> Box<Aligned<T>> {
    Box::new(Aligned(*T::ZEROS))
}

impl Register {
    fn of(value: u64) -> Self {
        let mut register = Self::default();
        register.set_uniform(value);
        register
    }

    #[inline(always)]
    fn set_uniform(&mut self, value: u64) {
        let fits = if value >> 32 == 0 { FITS } else { 0 };
        (self.uniform, self.forms, self.tainted) = (value, UNIFORM | CLEAN | fits, 0);
    }

    #[inline(always)]
    fn lanes<T: Form>(&self) -> &[T; MAX_LANES] {
        T::storage(self).as_ref().map_or(T::ZEROS, |aligned| &aligned.0)
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> u64 {
        if self.forms & UNIFORM != 0 {
            self.uniform
        } else if self.forms & NARROW != 0 {
            self.lanes::<u32>()[lane].into()
        } else {
            self.lanes::<u64>()[lane]
        }
    }

    #[inline(always)]
    fn copy_to<T: Lane>(&self, to: &mut [T; MAX_LANES]) {
        if self.forms & UNIFORM != 0 {
            *to = [T::truncate(self.uniform); MAX_LANES];
        } else if self.forms & NARROW != 0 {
            zip(to, self.lanes::<u32>()).for_each(|(to, &from)| *to = T::truncate(from.into()));
        } else {
            zip(to, self.lanes::<u64>()).for_each(|(to, &from)| *to = T::truncate(from));
        }
    }

    /// Makes a form valid, and gives it. The narrow one is only for a value that fits.
    #[inline(always)]
    fn convert<T: Form>(&mut self) -> &mut [T; MAX_LANES] {
        if self.forms & T::VALID == 0 {
            if self.forms & UNIFORM != 0 {
                let value = T::truncate(self.uniform);
                T::storage_mut(self).get_or_insert_with(allocate).0.fill(value);
            } else {
                self.change_width::<T>();
            }
            self.forms |= T::VALID;
        }
        &mut T::storage_mut(self).get_or_insert_with(allocate).0
    }

    #[inline(never)]
    fn change_width<T: Form>(&mut self) {
        let mut converted = T::storage_mut(self).take().unwrap_or_else(allocate);
        vectorised(
            #[inline(always)]
            || self.copy_to(&mut converted.0),
        );
        *T::storage_mut(self) = Some(converted);
    }

    /// Like [`Self::convert`], for a caller that will put clean values in the lanes of `mask`.
    #[inline(always)]
    fn open<T: Form>(&mut self, mask: u64, fits: bool) -> &mut [T; MAX_LANES] {
        self.convert::<T>();
        self.forms = T::VALID | self.forms & if fits { FITS } else { 0 };
        self.untaint(mask);
        self.convert()
    }

    #[inline(always)]
    fn untaint(&mut self, mask: u64) {
        self.tainted &= !mask;
        self.forms |= if self.tainted == 0 { CLEAN } else { 0 };
    }

    fn taint(&self, lane: usize) -> Taint {
        let taints = self.taints.as_ref().filter(|_| self.tainted >> lane & 1 != 0);
        taints.map_or_else(Taint::default, |taints| taints[lane])
    }

    /// Overwrites the lanes of `mask` and keeps the others.
    #[inline(never)]
    fn merge<T: Form>(&mut self, new: &[T; MAX_LANES], mask: u64, fits: bool) {
        vectorised(
            #[inline(always)]
            || match T::VALID == WIDE || self.forms & FITS != 0 {
                true => blend(self.open(mask, fits), mask, new),
                false => blend(self.open::<u64>(mask, false), mask, &new.map(T::into)),
            },
        );
    }
}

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
        let (first_absolute, spares) =
            (rows.len() as u32, Spares { narrow: allocate(), wide: allocate() });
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
    fn register(&self, row: Row) -> &Register {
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
                self.register(row).copy_to(&mut all);
                all
            },
        )
    }

    /// The value, if the row is known to be clean and the same in all lanes.
    #[inline(always)]
    pub(super) fn uniform(&self, row: Row) -> Option<u64> {
        let register = self.register(row);
        (!register.forms & (UNIFORM | CLEAN) == 0).then_some(register.uniform)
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
                    register.copy_to::<u64>(&mut all);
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
        let (register, new) = (&mut self.rows[index], T::spare(&mut self.spares));
        if !is_whole {
            return register.merge(&new.0, mask, width <= 32);
        }
        let fits = if T::VALID == NARROW || width <= 32 { FITS } else { 0 };
        (register.forms, register.tainted) = (T::VALID | CLEAN | fits, 0);
        std::mem::swap(T::storage_mut(register).get_or_insert_with(allocate), new);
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
            || _ = register.convert::<T>(),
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
        let mut forms = u8::MAX;
        for index in inputs {
            forms &= self.rows[index].forms;
        }
        if !forms & (UNIFORM | CLEAN) == 0 {
            let mut values = [0; 4];
            for at in 0..N {
                values[at] = self.rows[inputs[at]].uniform;
            }
            self.set_uniform(out, mask, what.evaluate(values));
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
        for index in inputs {
            if self.rows[index].forms & T::VALID == 0 {
                self.rows[index].convert::<T>();
            }
        }
        let mut rows = [T::ZEROS; 4];
        for at in 0..N {
            rows[at] = self.rows[inputs[at]].lanes();
        }
        T::kernel(&what.formula)(&mut T::spare(&mut self.spares).0, &rows, mask, what.immediate);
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
            let register = self.register_mut(row);
            let all = register.taint(lane).union(taint);
            register.taints.get_or_insert_with(|| Box::new([all; MAX_LANES]))[lane] = all;
            register.tainted |= 1 << lane;
            register.forms &= !CLEAN;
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
