//! `wavecheck exec`

mod record;
mod run;

pub(crate) use run::{ExecArguments, exec};
