//! The commands, a file each, and what they share.

mod cc;
mod compare;
mod completions;
mod culprit;
mod devices;
mod dispatch;
mod exec;
mod file;
mod fuzz;
mod init;
mod lds;
mod list;
mod lower;
mod progress;
mod reduce;
mod report;
mod reports;
mod resume;
mod run;
mod runner;

pub(crate) use cc::CcArguments;
pub(crate) use compare::CompareArguments;
pub use dispatch::command_line;
use dispatch::start_session;
pub(crate) use exec::ExecArguments;
pub(crate) use fuzz::FuzzArguments;
pub(crate) use reduce::ReduceArguments;
pub(crate) use report::ReportArguments;
pub(crate) use reports::Reports;
