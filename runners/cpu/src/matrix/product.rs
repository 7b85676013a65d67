//! `D = A × B + C`, wherever the elements are.

use itertools::{Itertools, iproduct};

use crate::arith::encoding::{Encoding, Rounding};
use crate::arith::float::{BFloat, Double, Format, Half, Single};
use crate::arith::int::{ones, sign_extend};
use crate::lanes::MAX_LANES;

/// One 32-bit register of every lane.
pub(crate) type Word = [u32; MAX_LANES];

/// The type of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Integer {
        bits: u32,
        signed: bool,
    },
    /// A float that takes a byte.
    Float8(Encoding),
    Half,
    BFloat,
    /// A single whose lowest 13 bits are ignored.
    Tf32,
    Single,
    Double,
}

impl Number {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Float8(_) => 8,
            Self::Half | Self::BFloat => 16,
            Self::Tf32 | Self::Single => 32,
            Self::Double => 64,
        }
    }

    #[inline]
    fn widen(self, bits: u64) -> f64 {
        match self {
            Self::Integer { bits: width, signed: true } => sign_extend(bits, width) as i64 as f64,
            Self::Integer { .. } => bits as f64,
            Self::Float8(encoding) => encoding.widen(bits),
            Self::Half => Half::widen(bits),
            Self::BFloat => BFloat::widen(bits),
            Self::Tf32 => Single::widen(bits & !0x1fff),
            Self::Single => Single::widen(bits),
            Self::Double => Double::widen(bits),
        }
    }

    #[inline]
    fn narrow(self, value: f64, saturates: bool) -> u64 {
        match self {
            Self::Integer { .. } if saturates => value as i32 as u64,
            Self::Integer { .. } => value as i64 as u64,
            Self::Float8(encoding) => encoding.round(value, Rounding::Nearest),
            Self::Half => Half::round(value),
            Self::BFloat => BFloat::round(value),
            Self::Tf32 | Self::Single => Single::round(value),
            Self::Double => Double::round(value),
        }
    }
}

/// `blocks` independent products of an `m × k` and a `k × n` matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub blocks: usize,
}

/// Where the elements of one operand are.
#[derive(Clone, Debug)]
pub(crate) struct Fragment {
    pub number: Number,
    /// Whether each element is read without its sign, and whether it is then negated.
    pub is_absolute: bool,
    pub is_negated: bool,
    /// Each element's lane, and its first bit in that lane's words, by block, row and column.
    places: Vec<(u8, u16)>,
    words: usize,
}

impl Fragment {
    /// `place` takes a block, a row and a column. It gives the element's lane, and its position
    /// among that lane's elements, which are packed from the lowest bit of the first word up.
    pub(crate) fn new(
        number: Number,
        [blocks, rows, columns]: [usize; 3],
        place: impl Fn(usize, usize, usize) -> (usize, usize),
    ) -> Self {
        let places = iproduct!(0..blocks, 0..rows, 0..columns).map(|(block, row, column)| {
            let (lane, position) = place(block, row, column);
            ((lane % MAX_LANES) as u8, position as u16 * number.bits() as u16)
        });
        let places: Vec<_> = places.collect();
        let last = places.iter().map(|&(_, bit)| u32::from(bit)).max().unwrap_or(0);
        let words = (last + number.bits()).div_ceil(32) as usize;
        Self { number, is_absolute: false, is_negated: false, places, words }
    }

    /// The words that each lane has.
    pub(crate) fn words(&self) -> usize {
        self.words
    }

    /// Each element's bits.
    #[inline(always)]
    fn elements(&self, words: &[Word]) -> impl Iterator<Item = u64> {
        let bits = self.number.bits();
        self.places.iter().map(move |&(lane, bit)| {
            let word = |next: usize| u64::from(words[usize::from(bit / 32) + next][lane as usize]);
            let raw = if bits == 64 { word(0) | word(1) << 32 } else { word(0) >> (bit % 32) };
            raw & ones::<u64>(bits)
        })
    }

    #[inline(always)]
    fn read(&self, words: &[Word]) -> Vec<f64> {
        let mut values = vec![0.0; self.places.len()];
        for (value, bits) in values.iter_mut().zip(self.elements(words)) {
            let plain = self.number.widen(bits);
            let plain = if self.is_absolute { plain.abs() } else { plain };
            *value = if self.is_negated { -plain } else { plain };
        }
        values
    }

    #[inline(always)]
    fn write(&self, words: &mut [Word], elements: impl Iterator<Item = u64>) {
        let bits = self.number.bits();
        for (&(lane, bit), element) in self.places.iter().zip(elements) {
            let (first, lane, shift) = (usize::from(bit / 32), usize::from(lane), bit % 32);
            let field = (ones::<u64>(bits) as u32) << shift;
            words[first][lane] = words[first][lane] & !field | (element as u32) << shift & field;
            if bits == 64 {
                words[first + 1][lane] = (element >> 32) as u32;
            }
        }
    }
}

/// One matrix instruction.
#[derive(Clone, Debug)]
pub(crate) struct Product {
    pub shape: Shape,
    /// A, B and C.
    pub sources: [Fragment; 3],
    pub result: Fragment,
    /// Whether an integer result is clamped to 32 bits. Otherwise it wraps.
    pub saturates: bool,
}

impl Product {
    /// Each operand must have its fragment's [`words`](Fragment::words). Bits of `result` that
    /// hold no element are kept.
    ///
    /// Neither vendor says in what order or width the sums are made. Here they are made in double
    /// precision, which is exact for integers, and rounded once.
    #[inline]
    pub(crate) fn multiply(&self, sources: [&[Word]; 3], result: &mut [Word]) {
        let Shape { m, n, k, .. } = self.shape;
        let [a, b, mut sums] = [0, 1, 2].map(|at| self.sources[at].read(sources[at]));
        let is_fused = self.result.number == Number::Double;
        for (row, (sums, factors)) in sums.chunks_exact_mut(n).zip(a.chunks_exact(k)).enumerate() {
            for (factor, others) in factors.iter().zip(b[row / m * k * n..].chunks_exact(n)) {
                for (sum, other) in sums.iter_mut().zip(others) {
                    // The product of two narrower numbers is exact, so fusing would only be slower.
                    *sum =
                        if is_fused { factor.mul_add(*other, *sum) } else { factor * other + *sum };
                }
            }
        }
        let number = self.result.number;
        self.result.write(result, sums.into_iter().map(|sum| number.narrow(sum, self.saturates)));
    }

    /// The bits of the result whose element is made from one that has a bit set in `marked`.
    pub(crate) fn dependents(&self, marked: [&[Word]; 3]) -> Vec<Word> {
        let Shape { m, n, k, .. } = self.shape;
        let [a, b, c] = [0, 1, 2].map(|at| self.sources[at].elements(marked[at]).collect_vec());
        let elements = c.iter().enumerate().map(|(at, own)| {
            let (row, column) = (at / n, at % n);
            let factors =
                (0..k).map(|inner| a[row * k + inner] | b[(row / m * k + inner) * n + column]);
            if factors.fold(*own, |all, bits| all | bits) == 0 { 0 } else { u64::MAX }
        });
        let mut result = vec![[0; MAX_LANES]; self.result.words];
        self.result.write(&mut result, elements);
        result
    }
}
