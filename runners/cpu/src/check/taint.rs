//! Bits that a kernel must not depend on.
//!
//! Optimisers load speculatively, so reading such bits is no finding. Using them is.

use super::access::{Kind, MemoryId, Race, Site};

/// Why bits are tainted.
#[derive(Clone, Copy, Default)]
pub(crate) enum Origin {
    /// An `undef` or `poison` operand.
    #[default]
    Literal,
    /// An operation whose result is poison, as messages call it.
    Poison(&'static str),
    /// A local variable that was never set.
    Variable,
    /// A shuffle from a lane that did not take part.
    InactiveLane,
    /// Memory that holds no defined value.
    Memory { memory: MemoryId, offset: u64 },
    /// A read that races with a write.
    Race(Race),
    /// Memory that a workgroup outside the sample may have been meant to write.
    Unsampled,
}

impl Origin {
    /// The origin with the higher rank explains a value that has several.
    fn rank(self) -> u8 {
        match self {
            Self::Literal => 0,
            Self::Variable | Self::Poison(_) | Self::InactiveLane | Self::Memory { .. } => 1,
            Self::Race(race) if race.other.kind != Kind::Write => 2,
            Self::Race(_) => 3,
            Self::Unsampled => 4,
        }
    }
}

/// Some bits of one lane's value, and the operation that spoilt them. No bits means clean.
#[derive(Clone, Copy, Default)]
pub(crate) struct Taint {
    pub bits: u64,
    pub site: Site,
    pub origin: Origin,
}

impl Taint {
    pub(crate) fn with_bits(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let is_worse =
            other.bits != 0 && (self.bits == 0 || other.origin.rank() > self.origin.rank());
        if is_worse { other } else { self }.with_bits(self.bits | other.bits)
    }
}
