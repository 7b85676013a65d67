//! Turns a closure over one lane's operands into an operation on a wave.
//!
//! The closure's types say how wide each operand is and how constants and modifiers apply to it.
//! A `bool` is a bit of a lane mask on the vector unit, and SCC on the scalar unit.

use std::marker::PhantomData;

use crate::emu::row::{Row, join};
use crate::lanes::{MAX_LANES, for_widest_vectors};

/// The most operands that a formula reads.
pub(in crate::emu) const MAX_SOURCES: usize = 4;

/// How an operand's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::emu) enum Kind {
    Unsigned,
    Signed,
    Float,
    /// Two 16-bit floats.
    Halves,
    Flag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::emu) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub(in crate::emu) const WORD: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub(in crate::emu) const HALF: Self = Self { kind: Kind::Float, bits: 16 };
    pub(in crate::emu) const SINGLE: Self = Self { kind: Kind::Float, bits: 32 };

    /// The registers that a value takes.
    pub(in crate::emu) fn words(self) -> usize {
        self.bits.div_ceil(32) as usize
    }
}

/// What a formula can take and give.
pub(super) trait Value: Copy + 'static {
    const TYPE: Type;
    /// Ignores the bits above the type's own.
    fn from_bits(bits: u64) -> Self;
    /// Zero-extends.
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($type:ty: $kind:ident as $unsigned:ty),*) => {$(
        impl Value for $type {
            const TYPE: Type = Type { kind: Kind::$kind, bits: <$type>::BITS };

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                (self as $unsigned).into()
            }
        }
    )*};
}

integers!(u16: Unsigned as u16, u32: Unsigned as u32, u64: Unsigned as u64);
integers!(i16: Signed as u16, i32: Signed as u32, i64: Signed as u64);

impl Value for bool {
    const TYPE: Type = Type { kind: Kind::Flag, bits: 1 };

    #[inline(always)]
    fn from_bits(bits: u64) -> Self {
        bits as u32 != 0
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.into()
    }
}

/// A value, a flag, or both.
pub(super) trait Outcome {
    const VALUE: Option<Type>;
    const FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Outcome for T {
    const VALUE: Option<Type> = if Self::FLAG { None } else { Some(T::TYPE) };
    const FLAG: bool = matches!(T::TYPE.kind, Kind::Flag);

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.bits(), self.bits() != 0)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const VALUE: Option<Type> = Some(T::TYPE);
    const FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.bits(), self.1)
    }
}

/// A closure of one to four [`Value`]s.
pub(super) trait Closure<Sources>: Send + Sync + 'static {
    const SOURCES: &'static [Type];
    type Outcome: Outcome;
    fn call(&self, operand: impl Fn(usize) -> u64) -> Self::Outcome;
}

macro_rules! closure_of {
    ($($source:ident $position:literal),*) => {
        impl<F, O: Outcome, $($source: Value),*> Closure<fn($($source),*)> for F
        where
            F: Fn($($source),*) -> O + Send + Sync + 'static,
        {
            const SOURCES: &'static [Type] = &[$($source::TYPE),*];
            type Outcome = O;

            #[inline(always)]
            fn call(&self, operand: impl Fn(usize) -> u64) -> O {
                self($($source::from_bits(operand($position))),*)
            }
        }
    };
}

closure_of!(A 0);
closure_of!(A 0, B 1);
closure_of!(A 0, B 1, C 2);
closure_of!(A 0, B 1, C 2, D 3);

/// The low and the high words of each operand.
pub(in crate::emu) type Inputs<'a> = [[&'a Row; 2]; MAX_SOURCES];

/// The results of every lane, before any register is written.
pub(in crate::emu) struct Outputs {
    pub words: [Row; 2],
    pub flags: Row,
}

/// An operation, ready for either unit.
pub(in crate::emu) trait Operation: Send + Sync {
    fn sources(&self) -> &'static [Type];
    /// The type of the value that it gives, if it gives one.
    fn result(&self) -> Option<Type>;
    fn gives_flag(&self) -> bool;
    fn once(&self, operands: &[u64; MAX_SOURCES]) -> (u64, bool);
    /// Computes the lanes of `mask`, and perhaps others.
    fn each_lane(&self, inputs: &Inputs<'_>, mask: u64, outputs: &mut Outputs);
}

pub(in crate::emu) type Formula = Box<dyn Operation>;

struct Typed<F, Sources>(F, PhantomData<Sources>);

pub(super) fn formula<Sources: Send + Sync + 'static>(closure: impl Closure<Sources>) -> Formula {
    Box::new(Typed(closure, PhantomData))
}

impl<Sources: Send + Sync, F: Closure<Sources>> Operation for Typed<F, Sources> {
    fn sources(&self) -> &'static [Type] {
        F::SOURCES
    }

    fn result(&self) -> Option<Type> {
        F::Outcome::VALUE
    }

    fn gives_flag(&self) -> bool {
        F::Outcome::FLAG
    }

    fn once(&self, operands: &[u64; MAX_SOURCES]) -> (u64, bool) {
        self.0.call(|position| operands[position]).split()
    }

    fn each_lane(&self, inputs: &Inputs<'_>, mask: u64, outputs: &mut Outputs) {
        each_lane(&self.0, inputs, mask, outputs);
    }
}

for_widest_vectors! {
    fn each_lane<Sources, F: Closure<Sources>>(
        closure: &F,
        inputs: &Inputs<'_>,
        mask: u64,
        outputs: &mut Outputs,
    ) {
        // Whole groups of sixteen leave the vectorised loop no remainder.
        let first = mask.trailing_zeros() as usize & !15;
        let end = MAX_LANES - (mask.leading_zeros() as usize & !15);
        for lane in first..end {
            let read = |[low, high]: [&Row; 2]| join(low[lane], high[lane]);
            let (value, flag) = closure.call(|position| read(inputs[position])).split();
            if let Some(result) = F::Outcome::VALUE {
                outputs.words[0][lane] = value as u32;
                if result.bits > 32 {
                    outputs.words[1][lane] = (value >> 32) as u32;
                }
            }
            if F::Outcome::FLAG {
                outputs.flags[lane] = flag.into();
            }
        }
    }
}
