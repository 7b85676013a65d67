//! Bits that a kernel must not depend on, and how they spread through computations.
//!
//! Optimisers load speculatively, so reading such bits is no finding. Using them is.

use crate::arith::int::ones;
use crate::sim::formula::{Computation, Spread};
use crate::sim::program::Pc;

/// A piece of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Global(u32),
    /// An LDS slot.
    Lds(u32),
    /// The stack slot that this operation allocates.
    Stack(Pc),
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Origin {
    /// An `undef` or `poison` operand.
    #[default]
    Literal,
    /// A local variable that was never set.
    Variable,
    /// A shuffle from a lane that did not take part.
    InactiveLane,
    /// Memory that holds no defined value.
    Memory { holder: Holder, offset: u64 },
    /// A read, `own`, that races with the write `other`.
    Race { holder: Holder, offset: u64, own: u64, other: u64 },
    /// Memory that a workgroup outside the sample may have been meant to write.
    Unsampled,
}

impl Origin {
    /// The cause with the higher rank explains a value that has several.
    fn rank(self) -> u8 {
        match self {
            Self::Literal => 0,
            Self::Variable | Self::InactiveLane | Self::Memory { .. } => 1,
            Self::Race { .. } => 2,
            Self::Unsampled => 3,
        }
    }
}

/// Some bits of one lane's value, and the operation that spoilt them. No bits means clean.
#[derive(Clone, Copy, Default)]
pub(crate) struct Taint {
    pub bits: u64,
    pub pc: Pc,
    pub cause: Origin,
}

impl Taint {
    pub(crate) fn with_bits(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let is_worse =
            other.bits != 0 && (self.bits == 0 || other.cause.rank() > self.cause.rank());
        if is_worse { other } else { self }.with_bits(self.bits | other.bits)
    }
}

/// The taint of a computation's result.
pub(crate) fn propagate(computation: &Computation, values: [u64; 4], taints: [Taint; 4]) -> Taint {
    let all = taints.into_iter().fold(Taint::default(), Taint::union);
    let ([a, b, c, _], [x, y, z, _]) = (values, taints.map(|taint| taint.bits));
    let everything_if = |is_spoilt: bool| if is_spoilt { u64::MAX } else { 0 };
    let bits = match computation.spread {
        Spread::Copy | Spread::Bitwise => all.bits,
        Spread::Everywhere => everything_if(all.bits != 0),
        Spread::Moved => computation.evaluate([x, y, c, 0]) | everything_if(z != 0),
        Spread::Shifted => computation.evaluate([x, b, 0, 0]) | everything_if(y != 0),
        Spread::Upward => all.bits | all.bits.wrapping_neg(),
        Spread::And => (x & y) | (x & b) | (a & y),
        Spread::Or => (x & y) | (x & !b) | (!a & y),
        Spread::Select if x == 0 => return taints[if a != 0 { 1 } else { 2 }],
        Spread::Select => (b ^ c) | y | z,
        Spread::Equality => everything_if(x | y != 0 && (a ^ b) & !(x | y) == 0),
        Spread::Order => {
            let flip = computation.immediate;
            let (least, most) = (
                |value: u64, bits: u64| ((value ^ flip) & !bits) ^ flip,
                |value: u64, bits: u64| ((value ^ flip) | bits) ^ flip,
            );
            computation.evaluate([least(a, x), most(b, y), 0, 0])
                ^ computation.evaluate([most(a, x), least(b, y), 0, 0])
        }
        Spread::Frozen if matches!(all.cause, Origin::Unsampled) => all.bits,
        Spread::Frozen => 0,
    };
    all.with_bits(bits & ones::<u64>(computation.width))
}
