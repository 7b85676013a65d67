//! From suite files to results: the suite model, the matrix, buffers, checks and scheduling.
//!
//! [`Suite::load`] reads a file, [`Selection::cases`] expands it, and [`run`] has [`Workers`]
//! compile each case and run it on a [`Device`](device::Device). A worker answers with [`Server::serve`].

mod data;
mod expr;
mod matrix;
mod program;
mod run;
mod suite;

pub use matrix::{Case, Selection, TargetChoice};
pub use run::{
    Cache, Compiler, Form, Loss, Request, Response, Server, Settings, Stopped, Workers, run,
    unchanged,
};
pub use suite::{Axes, Mistake, Suite};

/// The same cases on every run, so that CI cannot fail by chance.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
