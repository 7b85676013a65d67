//! From suites to results. The modules are in the order in which a case passes through them:
//!
//! | module | does |
//! | --- | --- |
//! | [`spec`] | reads, builds and writes a suite as it is written |
//! | `suite` | checks it into tests: a [`Suite`] |
//! | `matrix` | expands those into [`Case`]s, each with its device |
//! | `schedule` | takes each case from source to verdict: [`run`] |
//! | `protocol` | carries its questions to the [`Workers`], and their answers back |
//! | `worker` | does whatever can crash or hang: [`Server`] |
//! | `cache` | spares a worker the compilations that have been done before |

mod cache;
mod data;
mod expr;
mod matrix;
mod mistake;
mod program;
mod protocol;
mod schedule;
pub mod spec;
mod suite;
mod worker;

pub use cache::Cache;
pub use matrix::{Case, Selection};
pub use mistake::Mistake;
pub use protocol::{Form, Loss, Request, Response, Workers, probe, version};
pub use schedule::{Compiler, Settings, Stopped, Transcript, rehearse, run, unchanged};
pub use suite::{Axes, Suite, TargetChoice, Usage};
pub use worker::Server;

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
