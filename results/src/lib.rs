//! The result model, and every view of it.
#![warn(missing_docs)]

mod file;
mod model;
pub mod terminal;

pub use file::{FileError, check_writable, write_atomically};
pub use model::{
    CaseResult, Cause, DeviceRecord, FORMAT, Lds, LdsVariable, Param, RaceCheck, Results, Run,
    Shard, Status, Timing,
};
