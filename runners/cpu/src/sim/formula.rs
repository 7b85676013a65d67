//! Pure functions of up to four rows, each compiled to a loop over lanes.

use crate::lanes::{HALF, Lane, MAX_LANES, for_widest_vectors, lanes};

/// One number for each lane.
pub(crate) type Lanes = [u64; MAX_LANES];

/// Computes a set of a row's halves, given as bits, from four rows and an immediate.
pub(crate) type OverRows<T> = fn(&mut [[T; HALF]], &[&[[T; HALF]]; 4], u64, u64);

/// A function of four inputs and an immediate: for one lane, for rows whose inputs and results all
/// fit in 32 bits, and for any rows.
#[derive(Clone, Copy)]
pub(crate) struct Formula {
    pub one: fn([u64; 4], u64) -> u64,
    pub narrow: OverRows<u32>,
    pub wide: OverRows<u64>,
}

/// Makes a [`Formula`] of `|[inputs], immediate| result`. Lanes that are not active may be computed
/// too, so it has to end without a panic on any inputs.
macro_rules! formula {
    (|$inputs:pat_param, $immediate:pat_param| $result:expr) => {
        $crate::sim::formula::Formula {
            one: |$inputs, $immediate| $result,
            narrow: $crate::sim::formula::formula!(@rows $inputs, $immediate, $result),
            wide: $crate::sim::formula::formula!(@rows $inputs, $immediate, $result),
        }
    };
    (@rows $inputs:pat_param, $immediate:pat_param, $result:expr) => {
        |out, inputs, halves, immediate| {
            $crate::sim::formula::map_lanes(
                out,
                inputs,
                halves,
                immediate,
                #[inline(always)]
                |$inputs: [u64; 4], $immediate: u64| $result,
            )
        }
    };
}
pub(crate) use formula;

for_widest_vectors! {
    pub(crate) fn map_lanes<T: Lane, Result: Fn([u64; 4], u64) -> u64>(
        out: &mut [[T; HALF]],
        inputs: &[&[[T; HALF]]; 4],
        halves: u64,
        immediate: u64,
        result: Result,
    ) {
        let [a, b, c, d] = *inputs;
        let len = out.len();
        let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
        for half in lanes(halves) {
            let (out, a, b, c, d) = (&mut out[half], &a[half], &b[half], &c[half], &d[half]);
            for lane in 0..HALF {
                let inputs = [a[lane].into(), b[lane].into(), c[lane].into(), d[lane].into()];
                out[lane] = T::truncate(result(inputs, immediate));
            }
        }
    }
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

    #[inline(always)]
    pub(crate) fn evaluate(&self, inputs: [u64; 4]) -> u64 {
        (self.formula.one)(inputs, self.immediate)
    }
}
