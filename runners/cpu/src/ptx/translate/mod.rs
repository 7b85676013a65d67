//! From PTX statements to the executor's operations.
//!
//! An instruction's handler takes the modifiers that it knows from the opcode, and reads the
//! operands that it needs. If any of either is left over, the instruction is unsupported: one that
//! is only partly understood is never run.

mod atomics;
mod bits;
mod calls;
mod comparisons;
mod conversions;
mod copies;
mod floats;
mod integers;
mod matrices;
mod memory;
mod names;
mod operands;
mod special;
mod statements;
mod step;
mod video;
mod warpgroups;
mod warps;

pub(crate) use names::{Binding, Names};
pub(crate) use statements::{Passed, Problem, Surroundings, Translated, Translator};
