//! Conversions and dot products of 8-bit floats, which mnemonics call `fp8` and `bf8`.

use super::formula::{Formula, formula};
use super::real::Real;
use crate::arith::encoding::{Encoding, Rounding};
use crate::arith::float::Single;
use crate::emu::row::join;

/// One of the formats, as a target and its mode have it.
#[derive(Clone, Copy)]
pub(in crate::emu) struct Float8 {
    pub encoding: Encoding,
    /// Whether a finite number that is too large becomes the largest.
    pub saturates: bool,
}

impl Float8 {
    fn byte_of(self, word: u32, byte: u32) -> f64 {
        self.encoding.widen((word >> (8 * byte)).into())
    }

    fn narrow(self, value: f64) -> u8 {
        (match self.saturates && value.is_finite() {
            true => self.encoding.round_finite(value, Rounding::Nearest),
            false => self.encoding.round(value, Rounding::Nearest),
        }) as u8
    }

    /// Widens that byte of a word.
    pub(in crate::emu) fn widening(self, byte: u32) -> Formula {
        formula(move |a: u32| Real::<Single>::nearest(self.byte_of(a, byte)))
    }

    /// Widens the two bytes from `first` on.
    pub(in crate::emu) fn widening_pair(self, first: u32) -> Formula {
        formula(move |a: u32| {
            let single = |byte| Real::<Single>::nearest(self.byte_of(a, byte)).0 as u32;
            join(single(first), single(first + 1))
        })
    }

    pub(in crate::emu) fn narrowing_pair(self) -> Formula {
        formula(move |a: Real<Single>, b: Real<Single>| {
            u16::from_le_bytes([a, b].map(|one| self.narrow(one.wide())))
        })
    }

    /// Adds random bits below the last place, cuts them off, and replaces that byte of a word.
    pub(in crate::emu) fn stochastic_narrowing(self, byte: usize) -> Formula {
        formula(move |a: Real<Single>, random: u32, word: u32| {
            let cut = |value: f64| self.encoding.round(value, Rounding::Zero);
            let below = cut(a.wide().abs());
            let unit = self.encoding.widen(below | 1) - self.encoding.widen(below & !1);
            let raised = a.wide() + (unit * f64::from(random) / 2f64.powi(32)).copysign(a.wide());
            let is_in_range = self.encoding.widen(below + 1) > a.wide().abs();
            let mut bytes = word.to_le_bytes();
            bytes[byte] = if is_in_range { cut(raised) as u8 } else { self.narrow(a.wide()) };
            u32::from_le_bytes(bytes)
        })
    }

    pub(in crate::emu) fn dot_product(self, other: Self) -> Formula {
        formula(move |a: u32, b: u32, sum: Real<Single>| {
            let products = (0..4).map(|byte| self.byte_of(a, byte) * other.byte_of(b, byte));
            Real::<Single>::nearest(products.sum::<f64>() + sum.wide())
        })
    }
}
