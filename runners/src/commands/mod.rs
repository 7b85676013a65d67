//! The commands, a file each, and what they share.

mod compare;
mod completions;
mod devices;
mod file;
mod fuzz;
mod init;
mod lds;
mod list;
mod lower;
mod report;
mod reports;
mod resume;
mod run;
mod session;

pub(crate) use compare::{CompareArguments, compare};
pub(crate) use completions::completions;
pub(crate) use devices::devices;
pub(crate) use fuzz::{FuzzArguments, fuzz};
pub(crate) use init::init;
pub(crate) use lds::lds;
pub(crate) use list::list;
pub(crate) use lower::lower;
pub(crate) use report::{ReportArguments, report};
pub(crate) use reports::Reports;
pub(crate) use run::run;
