//! Floating-point numbers as operands.

use std::marker::PhantomData;

use num_traits::Float;

use super::formula::{Kind, Type, Value};
use crate::arith::float::{self, Format, OnNan};
use crate::arith::int;

/// The bits of a number in the format `F`.
pub(super) struct Real<F>(pub u64, PhantomData<fn(F)>);

impl<F> Clone for Real<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Real<F> {}

impl<F: Format + 'static> Value for Real<F> {
    const TYPE: Type = Type { kind: Kind::Float, bits: F::WIDTH };

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        Self(bits & int::ones::<u64>(F::WIDTH), PhantomData)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0
    }
}

impl<F: Format + 'static> Real<F> {
    pub(super) const SIGN: u64 = 1 << (F::WIDTH - 1);
    const QUIET: u64 = 1 << (F::FRACTION - 1);
    /// The exponent field of 1.0.
    pub(super) const BIAS: i64 = (1 << (F::WIDTH - F::FRACTION - 2)) - 1;

    #[inline(always)]
    pub(super) fn new(value: F::Host) -> Self {
        Self(F::encode(value), PhantomData)
    }

    #[inline(always)]
    pub(super) fn nearest(value: f64) -> Self {
        Self(F::round(value), PhantomData)
    }

    #[inline(always)]
    pub(super) fn host(self) -> F::Host {
        F::decode(self.0)
    }

    #[inline(always)]
    pub(super) fn wide(self) -> f64 {
        F::widen(self.0)
    }

    #[inline(always)]
    pub(super) fn is_nan(self) -> bool {
        self.host().is_nan()
    }

    #[inline(always)]
    pub(super) fn is_signalling(self) -> bool {
        self.is_nan() & (self.0 & Self::QUIET == 0)
    }

    #[inline(always)]
    pub(super) fn quieted(self) -> Self {
        if self.is_nan() { Self(self.0 | Self::QUIET, PhantomData) } else { self }
    }

    /// The exponent field, with its bias.
    #[inline(always)]
    pub(super) fn exponent(self) -> i64 {
        ((self.0 & !Self::SIGN) >> F::FRACTION) as i64
    }

    /// A denormal becomes the zero of its sign.
    #[inline(always)]
    pub(super) fn flushed(self) -> Self {
        if self.exponent() == 0 { Self(self.0 & Self::SIGN, PhantomData) } else { self }
    }

    pub(super) fn scaled(self, exponent: i64) -> Self {
        Self::from_bits(float::ldexp::<F>(self.0, exponent))
    }

    #[inline(always)]
    pub(super) fn fma(self, factor: Self, addend: Self) -> Self {
        Self::from_bits(float::fma::<F>(self.0, factor.0, addend.0))
    }

    /// Like [`Real::fma`], but it rounds twice and knows no denormals.
    #[inline(always)]
    pub(super) fn mad(self, factor: Self, addend: Self) -> Self {
        let product = Self::new(self.flushed().host() * factor.flushed().host()).flushed();
        Self::new(product.host() + addend.flushed().host()).flushed()
    }

    #[inline(always)]
    pub(super) fn min(self, other: Self, on_nan: OnNan) -> Self {
        Self::from_bits(float::min::<F>(self.0, other.0, on_nan)).quieted()
    }

    #[inline(always)]
    pub(super) fn max(self, other: Self, on_nan: OnNan) -> Self {
        Self::from_bits(float::max::<F>(self.0, other.0, on_nan)).quieted()
    }
}
