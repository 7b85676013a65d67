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
mod tally;
pub mod terminal;

pub use bench::bench_table;
pub use compare::{Change, ChangeKind, Comparison, DEFAULT_SLOWDOWN_PERCENT};
pub use file::{FileError, check_writable, prepare_folder, write_atomically};
pub use finding::{Access, AccessKind, Finding, Location, Place, Thread};
pub use formats::{FORMATS, Format, comparison_markdown};
pub use history::History;
pub use journal::Journal;
pub use merge::{MergeError, merge};
pub use model::{
    CaseResult, Cause, DeviceRecord, FORMAT, Key, Lds, LdsVariable, Param, RaceCheck, Results, Run,
    Shard, Stage, Status, Timing,
};
