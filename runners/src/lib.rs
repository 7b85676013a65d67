//! wavecheck as a library: a [`Session`] runs suites, from files or built in memory.
//!
//! ```standalone_crate
//! use runners::spec::{Item, Launch, Matrix, SuiteSpec, Test, one};
//! use runners::{Environment, Session};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! runners::serve_if_worker();
//!
//! let folder = tempfile::tempdir()?;
//! let kernel = "__global__ void square(int* x) { x[threadIdx.x] *= x[threadIdx.x]; }";
//! std::fs::write(folder.path().join("square.hip"), kernel)?;
//!
//! let test = Test::new("square", "square.hip")
//!     .launch("square", Launch::new(&[1], &[64]))
//!     .arg(Item::buffer("x", "i32", 64).init(one("i")).expect(one("i * i")));
//! let suite = SuiteSpec::new(Matrix::new(["gfx942", "sm_90"], ["full"], ["O2"])).test(test);
//!
//! let session = Session::start(&Environment { no_cache: true, ..Environment::default() })?;
//! let cases = session.run(&suite, folder.path())?;
//! assert_eq!(cases.len(), 2);
//! assert!(cases.iter().all(|case| case.status == runners::Status::Pass));
//!
//! // The same suite as a file, for `wavecheck --suite`.
//! assert!(suite.to_yaml().contains("launch: {grid: 1, block: 64}"));
//! # Ok(())
//! # }
//! ```

mod cli;
mod commands;
mod devices;
mod outcome;
mod session;
mod workers;

pub use commands::command_line;
pub use harness::{Stopped, spec};
pub use results::{CaseResult, Cause, Finding, Status};
pub use session::{Environment, Session};
pub use workers::serve_if_worker;
