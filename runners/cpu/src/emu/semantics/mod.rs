//! What each operation computes: one table for every generation, and for the scalar unit, the
//! vector unit and atomics alike.

mod division;
mod finish;
mod float;
mod formula;
mod integer;
mod media;
mod mixed;
mod real;
mod reduction;
mod table;

pub(super) use finish::{Clamp, Finish};
pub(super) use formula::{Formula, Inputs, Kind, MAX_SOURCES, Outputs, Type};
pub(super) use mixed::{dot_product, mixed_fma, truth_table};
pub(super) use table::{is_exact, look_up, split_types};
