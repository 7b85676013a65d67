//! What each operation computes: one table for every generation, and for the scalar unit, the
//! vector unit and atomics alike.

mod division;
mod finish;
mod float;
mod float8;
mod formula;
mod integer;
mod media;
mod mixed;
mod real;
mod reduction;
mod rounded;
mod table;

pub(super) use finish::{Clamp, Finish};
pub(super) use float8::Float8;
pub(super) use formula::{Formula, Inputs, Kind, MAX_SOURCES, Outputs, Type};
pub(super) use mixed::{dot_product, mixed_fma, truth_table};
pub(super) use rounded::{ignores_rounding, look_up_rounded};
pub(super) use table::{look_up, split_types};
