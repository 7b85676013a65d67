//! Tests of the `sim` device, on kernels that clang compiles for both vendors.

mod everyday;
mod faults;
#[path = "../common/job.rs"]
mod job;
mod placed;
mod programs;
mod ptx;
mod races;
mod sampling;
mod semantics;
mod support;
mod undefined;
mod waits;
mod waves;
