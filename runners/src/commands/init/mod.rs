//! `wavecheck init`

mod command;
mod draft;

pub(crate) use command::init;
