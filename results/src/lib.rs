//! The result model, and every view of it.
#![warn(missing_docs)]

mod bench;
mod compare;
mod file;
mod finding;
mod formats;
mod history;
mod journal;
mod merge;
mod model;
mod printed;
mod tally;
pub mod terminal;
mod words;

pub use bench::bench_table;
pub use compare::{Change, ChangeKind, Comparison, DEFAULT_SLOWDOWN_PERCENT};
pub use file::{FileError, Outputs, check_writable, prepare_folder, write_atomically};
pub use finding::{Access, AccessKind, Finding, Location, Place, Thread};
pub use formats::{FORMATS, Format, comparison_markdown};
pub use history::History;
pub use journal::Journal;
pub use merge::{MergeError, merge};
pub use model::{
    CaseResult, DeviceRecord, FORMAT, Key, Lds, LdsVariable, NO_DEVICE, Param, Resources, Results,
    Run, Shard, Timing,
};
pub use printed::shorten_printed;
pub use words::{Cause, Executed, RaceCheck, Stage, Status};
