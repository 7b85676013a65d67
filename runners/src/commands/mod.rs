//! The commands, a file each, and what they share.

mod compare;
mod completions;
mod devices;
mod dispatch;
mod file;
mod fuzz;
mod init;
mod lds;
mod list;
mod lower;
mod progress;
mod report;
mod reports;
mod resume;
mod run;

pub(crate) use compare::CompareArguments;
pub use dispatch::command_line;
use dispatch::start_session;
pub(crate) use fuzz::FuzzArguments;
pub(crate) use report::ReportArguments;
pub(crate) use reports::Reports;
