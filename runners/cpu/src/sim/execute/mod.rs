//! Runs a [`Program`](super::program::Program) over a grid.

mod access;
mod atomics;
mod barriers;
mod collective;
mod copies;
mod excuses;
mod gang;
mod grid;
mod hot;
mod locals;
mod matrix;
mod overlays;
mod races;
mod register;
mod registers;
mod regular;
mod report;
mod stack;
mod step;
mod strands;
mod system_calls;
mod wave;
mod workgroup;

pub(crate) use grid::Grid;
