//! The contents of one row, for `N` lanes.
//!
//! A row is kept in the cheapest form that fits what was last written to it: one number if all
//! lanes agree, else 32 or 64 bits for each lane. An operation works in the cheapest form that all
//! its inputs allow, and converts an input only when it needs another.

use std::iter::zip;

use crate::check::Taint;
use crate::lanes::{Lane, MAX_LANES, blend, vectorised};
use crate::sim::formula::{Computation, Formula, OverRows};

/// The bits of [`Register::forms`]. The first three say which copies of the value are valid.
pub(super) const UNIFORM: u8 = 1;
pub(super) const NARROW: u8 = 2;
pub(super) const WIDE: u8 = 4;
/// Every lane is below 2^32.
pub(super) const FITS: u8 = 8;
/// No lane is tainted.
pub(super) const CLEAN: u8 = 16;

#[repr(align(64))]
pub(super) struct Aligned<T, const N: usize>(pub [T; N]);

type Storage<T, const N: usize> = Option<Box<Aligned<T, N>>>;

#[derive(Default)]
pub(super) struct Register<const N: usize = MAX_LANES> {
    pub forms: u8,
    pub uniform: u64,
    narrow: Storage<u32, N>,
    wide: Storage<u64, N>,
    /// The lanes that have an entry in `taints`.
    pub tainted: u64,
    taints: Option<Box<[Taint; MAX_LANES]>>,
}

/// Results are made here, and then change places with their row's storage.
pub(super) struct Spares<const N: usize = MAX_LANES> {
    narrow: Box<Aligned<u32, N>>,
    wide: Box<Aligned<u64, N>>,
}

impl<const N: usize> Default for Spares<N> {
    fn default() -> Self {
        Self { narrow: allocate(), wide: allocate() }
    }
}

/// A width of lane that a register has room for.
pub(super) trait Form: Lane + 'static {
    const VALID: u8;

    fn zeros<const N: usize>() -> &'static [Self; N];
    fn storage<const N: usize>(register: &Register<N>) -> &Storage<Self, N>;
    fn storage_mut<const N: usize>(register: &mut Register<N>) -> &mut Storage<Self, N>;
    fn spare<const N: usize>(spares: &mut Spares<N>) -> &mut Box<Aligned<Self, N>>;
    fn kernel(formula: &Formula) -> OverRows<Self>;
}

macro_rules! form {
    ($lane:ty, $valid:ident, $field:ident) => {
        impl Form for $lane {
            const VALID: u8 = $valid;

            #[inline(always)]
            fn zeros<const N: usize>() -> &'static [Self; N] {
                &[0; N]
            }

            #[inline(always)]
            fn storage<const N: usize>(register: &Register<N>) -> &Storage<Self, N> {
                &register.$field
            }

            #[inline(always)]
            fn storage_mut<const N: usize>(register: &mut Register<N>) -> &mut Storage<Self, N> {
                &mut register.$field
            }

            #[inline(always)]
            fn spare<const N: usize>(spares: &mut Spares<N>) -> &mut Box<Aligned<Self, N>> {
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
fn allocate<T: Form, const N: usize>() -> Box<Aligned<T, N>> {
    Box::new(Aligned(*T::zeros()))
}

impl<const N: usize> Register<N> {
    pub(super) fn of(value: u64) -> Self {
        let mut register = Self::default();
        register.set_uniform(value);
        register
    }

    /// The value, if it is known to be clean and the same in all lanes.
    #[inline(always)]
    pub(super) fn as_uniform(&self) -> Option<u64> {
        (!self.forms & (UNIFORM | CLEAN) == 0).then_some(self.uniform)
    }

    #[inline(always)]
    pub(super) fn set_uniform(&mut self, value: u64) {
        let fits = if value >> 32 == 0 { FITS } else { 0 };
        (self.uniform, self.forms, self.tainted) = (value, UNIFORM | CLEAN | fits, 0);
    }

    /// Takes the clean values of `width` bits that have been made in a spare.
    #[inline(always)]
    pub(super) fn take_spare<T: Form>(&mut self, spares: &mut Spares<N>, width: u32) {
        let fits = if T::VALID == NARROW || width <= 32 { FITS } else { 0 };
        (self.forms, self.tainted) = (T::VALID | CLEAN | fits, 0);
        std::mem::swap(T::storage_mut(self).get_or_insert_with(allocate), T::spare(spares));
    }

    /// The lanes, in a form that is valid.
    #[inline(always)]
    pub(super) fn lanes<T: Form>(&self) -> &[T; N] {
        T::storage(self).as_ref().map_or(T::zeros(), |aligned| &aligned.0)
    }

    #[inline(always)]
    pub(super) fn lane(&self, lane: usize) -> u64 {
        if self.forms & UNIFORM != 0 {
            self.uniform
        } else if self.forms & NARROW != 0 {
            self.lanes::<u32>()[lane].into()
        } else {
            self.lanes::<u64>()[lane]
        }
    }

    /// Fills `to` with the lanes from `first` on.
    #[inline(always)]
    pub(super) fn copy_to<T: Lane>(&self, first: usize, to: &mut [T]) {
        if self.forms & UNIFORM != 0 {
            to.fill(T::truncate(self.uniform));
        } else if self.forms & NARROW != 0 {
            zip(to, &self.lanes::<u32>()[first..])
                .for_each(|(to, &from)| *to = T::truncate(from.into()));
        } else {
            zip(to, &self.lanes::<u64>()[first..]).for_each(|(to, &from)| *to = T::truncate(from));
        }
    }

    /// Makes a form valid. The narrow one is only for a value that fits.
    #[inline(always)]
    pub(super) fn convert<T: Form>(&mut self) {
        if self.forms & T::VALID == 0 {
            if self.forms & UNIFORM != 0 {
                let value = T::truncate(self.uniform);
                T::storage_mut(self).get_or_insert_with(allocate).0.fill(value);
            } else {
                self.change_width::<T>();
            }
            self.forms |= T::VALID;
        }
    }

    #[inline(never)]
    fn change_width<T: Form>(&mut self) {
        let mut converted = T::storage_mut(self).take().unwrap_or_else(allocate);
        vectorised(
            #[inline(always)]
            || self.copy_to(0, &mut converted.0),
        );
        *T::storage_mut(self) = Some(converted);
    }
}

impl Register {
    /// The lanes, for a caller that will put clean values in those of `mask`.
    #[inline(always)]
    pub(super) fn open<T: Form>(&mut self, mask: u64, fits: bool) -> &mut [T; MAX_LANES] {
        self.convert::<T>();
        self.forms = T::VALID | self.forms & if fits { FITS } else { 0 };
        self.untaint(mask);
        &mut T::storage_mut(self).get_or_insert_with(allocate).0
    }

    /// Overwrites the lanes of `mask` and keeps the others.
    #[inline(never)]
    pub(super) fn merge<T: Form>(&mut self, new: &[T; MAX_LANES], mask: u64, fits: bool) {
        vectorised(
            #[inline(always)]
            || match T::VALID == WIDE || self.forms & FITS != 0 {
                true => blend(self.open(mask, fits), mask, new),
                false => blend(self.open::<u64>(mask, false), mask, &new.map(T::into)),
            },
        );
    }

    pub(super) fn taint(&self, lane: usize) -> Taint {
        let taints = self.taints.as_ref().filter(|_| self.tainted >> lane & 1 != 0);
        taints.map_or_else(Taint::default, |taints| taints[lane])
    }

    pub(super) fn add_taint(&mut self, lane: usize, taint: Taint) {
        let all = self.taint(lane).union(taint);
        self.taints.get_or_insert_with(|| Box::new([all; MAX_LANES]))[lane] = all;
        self.tainted |= 1 << lane;
        self.forms &= !CLEAN;
    }

    #[inline(always)]
    pub(super) fn untaint(&mut self, mask: u64) {
        self.tainted &= !mask;
        self.forms |= if self.tainted == 0 { CLEAN } else { 0 };
    }
}

/// The bits of [`Register::forms`] that all the inputs have.
#[inline(always)]
pub(super) fn common_forms<const N: usize, const INPUTS: usize>(
    rows: &[Register<N>],
    inputs: [usize; INPUTS],
) -> u8 {
    let mut forms = u8::MAX;
    for index in inputs {
        forms &= rows[index].forms;
    }
    forms
}

/// The result for inputs that are all uniform. Those that are not given are 0.
#[inline(always)]
pub(super) fn compute_uniform<const N: usize, const INPUTS: usize>(
    rows: &[Register<N>],
    what: &Computation,
    inputs: [usize; INPUTS],
) -> u64 {
    let mut values = [0; 4];
    for at in 0..INPUTS {
        values[at] = rows[inputs[at]].uniform;
    }
    what.evaluate(values)
}

/// Makes the result in a spare, for a set of [halves](crate::lanes::HALF).
#[inline(always)]
pub(super) fn compute_lanes<T: Form, const N: usize, const INPUTS: usize>(
    (rows, spares): (&mut [Register<N>], &mut Spares<N>),
    what: &Computation,
    inputs: [usize; INPUTS],
    halves: u64,
) {
    for index in inputs {
        rows[index].convert::<T>();
    }
    let mut lanes = [T::zeros::<N>().as_chunks().0; 4];
    for at in 0..INPUTS {
        lanes[at] = rows[inputs[at]].lanes().as_chunks().0;
    }
    T::kernel(&what.formula)(T::spare(spares).0.as_chunks_mut().0, &lanes, halves, what.immediate);
}
