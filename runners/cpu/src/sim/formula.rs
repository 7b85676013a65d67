//! Pure functions of up to four rows, each compiled to a loop over lanes.

use crate::lanes::{MAX_LANES, for_lanes};

/// One number for each lane.
pub(crate) type Lanes = [u64; MAX_LANES];

/// A function of four inputs and an immediate, for one lane and for a set of lanes.
#[derive(Clone, Copy)]
pub(crate) struct Formula {
    pub one: fn([u64; 4], u64) -> u64,
    pub rows: fn(&mut Lanes, &[&Lanes; 4], u64, u64),
}

/// Makes a [`Formula`] of `|[inputs], immediate| result`.
macro_rules! formula {
    (|$inputs:pat_param, $immediate:pat_param| $result:expr) => {
        $crate::sim::formula::Formula {
            one: |$inputs, $immediate| $result,
            rows: |out, inputs, mask, $immediate| {
                $crate::sim::formula::map_lanes(out, inputs, mask, |$inputs| $result)
            },
        }
    };
}
pub(crate) use formula;

#[inline(always)]
pub(crate) fn map_lanes(
    out: &mut Lanes,
    &[a, b, c, d]: &[&Lanes; 4],
    mask: u64,
    result: impl Fn([u64; 4]) -> u64,
) {
    for_lanes(mask, |lane| out[lane] = result([a[lane], b[lane], c[lane], d[lane]]));
}

/// How undefined bits in a formula's inputs reach its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spread {
    /// The result is the first input.
    Copy,
    /// Any undefined bit spoils the whole result.
    Everywhere,
    /// The formula only moves the bits of the first two inputs, by as much as the third says.
    Moved,
    /// The formula only moves the bits of the first input, by as much as the second says.
    Shifted,
    /// Each bit depends on the same bit of the inputs.
    Bitwise,
    /// Each bit depends on the same and the lower bits.
    Upward,
    /// A defined 0 hides an undefined bit.
    And,
    /// A defined 1 hides an undefined bit.
    Or,
    /// The first input chooses between the next two.
    Select,
    /// A difference in the defined bits decides.
    Equality,
    /// Compares after flipping the immediate's bits; decided if the ranges do not overlap.
    Order,
    /// The result is defined.
    Frozen,
}

/// A formula, with all that it needs but its inputs.
#[derive(Clone, Copy)]
pub(crate) struct Computation {
    pub formula: Formula,
    pub immediate: u64,
    pub spread: Spread,
    /// The bits in the result.
    pub width: u32,
}

impl Formula {
    /// For a result of `width` bits, with the width as the immediate.
    pub(crate) fn giving(self, width: u32) -> Computation {
        Computation { formula: self, immediate: width.into(), spread: Spread::Everywhere, width }
    }
}

impl Computation {
    pub(crate) fn copy(width: u32) -> Self {
        formula!(|[a, ..], _| a).giving(width).spreading(Spread::Copy)
    }

    pub(crate) fn with(self, immediate: impl Into<u64>) -> Self {
        Self { immediate: immediate.into(), ..self }
    }

    pub(crate) fn spreading(self, spread: Spread) -> Self {
        Self { spread, ..self }
    }

    pub(crate) fn evaluate(&self, inputs: [u64; 4]) -> u64 {
        (self.formula.one)(inputs, self.immediate)
    }
}
