//! Tests of the `emu` device, on code objects that LLVM compiles for each of its targets.

mod buffers;
mod damage;
mod faults;
mod instructions;
#[path = "../common/job.rs"]
mod job;
mod launches;
mod machine;
mod matrices;
mod races;
mod support;
mod waits;
