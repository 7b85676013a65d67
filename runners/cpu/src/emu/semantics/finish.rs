//! What the mode and the output modifiers do to floats on their way into and out of a formula.

use std::array;

use super::formula::{Formula, Inputs, MAX_SOURCES, Operation, Outputs, Type, Value};
use super::real::Real;
use crate::arith::dot::clamp_to_unit;
use crate::arith::float::{Double, Format, Half, Single};
use crate::emu::row::{self, Row, join, vectorised};
use crate::lanes::lanes;

/// The `clamp` modifier on a float, which gives the nearest number in [0, 1].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::emu) enum Clamp {
    ZeroingNan,
    KeepingNan,
}

/// Changes to a formula's floats. The default makes none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::emu) struct Finish {
    /// The width of each source that is read as zero if it is denormal.
    pub flushed_sources: [Option<u32>; MAX_SOURCES],
    pub flushes_result: bool,
    /// The power of two by which the result is multiplied.
    pub scale: i64,
    pub clamp: Option<Clamp>,
}

impl Finish {
    pub(in crate::emu) fn apply_to(self, formula: Formula) -> Formula {
        if self == Self::default() { formula } else { Box::new(Finished(formula, self)) }
    }

    fn result<F: Format + 'static>(self, bits: u64) -> u64 {
        let mut value = Real::<F>::from_bits(bits);
        if self.scale != 0 {
            // Adding zero makes -0 positive, as an output modifier does.
            value = Real::nearest(value.scaled(self.scale).flushed().wide() + 0.0);
        }
        if self.flushes_result {
            value = value.flushed();
        }
        match self.clamp {
            Some(clamp) if clamp == Clamp::ZeroingNan || !value.is_nan() => {
                F::round(clamp_to_unit(value.wide()))
            }
            _ => value.0,
        }
    }

    fn result_of_width(self, bits: u64, width: u32) -> u64 {
        match width {
            16 => self.result::<Half>(bits),
            32 => self.result::<Single>(bits),
            _ => self.result::<Double>(bits),
        }
    }
}

/// The lanes of `mask` that may hold a denormal of that width.
#[inline(always)]
fn tiny_lanes([low, high]: [&Row; 2], width: u32, mask: u64) -> u64 {
    let is_below = |word: u32, magnitude: u32, least_normal: u32| {
        (word & magnitude).wrapping_sub(1) < least_normal - 1
    };
    match width {
        16 => row::select(low, mask, |word| is_below(word, 0x7fff, 1 << Half::FRACTION)),
        32 => row::select(low, mask, |word| is_below(word, u32::MAX >> 1, 1 << Single::FRACTION)),
        _ => row::select(high, mask, |word| word & 0x7ff0_0000 == 0),
    }
}

struct Finished(Formula, Finish);

impl Operation for Finished {
    fn sources(&self) -> &'static [Type] {
        self.0.sources()
    }

    fn result(&self) -> Option<Type> {
        self.0.result()
    }

    fn gives_flag(&self) -> bool {
        self.0.gives_flag()
    }

    fn once(&self, operands: &[u64; MAX_SOURCES]) -> (u64, bool) {
        let flush = Finish { flushes_result: true, ..Finish::default() };
        let operand = |at: usize| match self.1.flushed_sources[at] {
            Some(width) => flush.result_of_width(operands[at], width),
            None => operands[at],
        };
        let (value, flag) = self.0.once(&array::from_fn(operand));
        (self.result().map_or(value, |of| self.1.result_of_width(value, of.bits)), flag)
    }

    /// Denormals are rare, so only the lanes that meet one are done again, one by one.
    fn each_lane(&self, inputs: &Inputs<'_>, mask: u64, outputs: &mut Outputs) {
        let Self(formula, finish) = self;
        formula.each_lane(inputs, mask, outputs);
        let affected = vectorised(
            #[inline(always)]
            || {
                let mut affected =
                    if finish.scale != 0 || finish.clamp.is_some() { mask } else { 0 };
                for (&rows, width) in inputs.iter().zip(finish.flushed_sources) {
                    if let Some(width) = width {
                        affected |= tiny_lanes(rows, width, mask);
                    }
                }
                if let Some(of) = formula.result().filter(|_| finish.flushes_result) {
                    affected |= tiny_lanes(outputs.words.each_ref(), of.bits, mask);
                }
                affected
            },
        );
        for lane in lanes(affected) {
            let (value, flag) = self.once(&inputs.map(|[low, high]| join(low[lane], high[lane])));
            (outputs.words[0][lane], outputs.words[1][lane]) = (value as u32, (value >> 32) as u32);
            outputs.flags[lane] = flag.into();
        }
    }
}
