//! The scheduler's side of a run. It decides and judges, and asks workers for everything else.
//!
//! `run` takes the cases in turn, once `plan` has found what they share and `preflight` what is wrong
//! with them. `case` then takes each through its `steps`, `sanitize`, `inspect` and `verdict`.

mod artifacts;
mod case;
mod compiler;
mod inspect;
mod plan;
mod preflight;
mod resume;
mod run;
mod sanitize;
mod settings;
mod shared;
mod steps;
mod stop;
mod transcript;
mod verdict;
mod whole_program;

pub use compiler::Compiler;
pub use resume::unchanged;
pub use run::run;
pub use sanitize::rehearse;
pub use settings::Settings;
pub use stop::Stopped;
pub use transcript::Transcript;
