//! `wavecheck init`

mod command;
mod draft;
mod search;

pub(crate) use command::init;
