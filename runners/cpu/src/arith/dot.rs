//! Dot products of the fields of two words.

use super::float::Format;
use super::int::{ones, sign_extend};

/// A kind of dot product of integers.
#[derive(Clone, Copy)]
pub(crate) struct IntegerDot {
    /// The fields in a word: 2, 4 or 8.
    pub count: u32,
    /// Whether each word's fields have a sign.
    pub signed: [bool; 2],
    /// If the sum saturates, whether it has a sign.
    pub saturates_signed: Option<bool>,
}

impl IntegerDot {
    /// The sum of the fields' products and of `addend`.
    #[inline]
    pub(crate) fn of(self, a: u32, b: u32, addend: u32) -> u32 {
        let width = 32 / self.count;
        let field = |word: u32, signed: bool, at: u32| {
            let bits = u64::from(word >> (at * width)) & ones::<u64>(width);
            (if signed { sign_extend(bits, width) } else { bits }) as i64
        };
        let product = |at| field(a, self.signed[0], at) * field(b, self.signed[1], at);
        let sum: i64 = (0..self.count).map(product).sum();
        match self.saturates_signed {
            Some(true) => {
                (sum + i64::from(addend as i32)).clamp(i32::MIN.into(), i32::MAX.into()) as u32
            }
            Some(false) => (sum + i64::from(addend)).clamp(0, u32::MAX.into()) as u32,
            None => addend.wrapping_add(sum as u32),
        }
    }
}

/// The sum of `addend` and of the products of two pairs of 16-bit floats, before rounding.
#[inline]
pub(crate) fn of_halves<F: Format>(a: u32, b: u32, addend: f64) -> f64 {
    let half = |word: u32, shift: u32| F::widen((word >> shift & 0xffff).into());
    half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16) + addend
}

/// What AMD's `clamp` makes of a float. NaN gives 0.
#[inline]
pub(crate) fn clamp_to_unit(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}
